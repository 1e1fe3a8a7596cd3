"""A camera's pose, from views of a target.

Both mountings are one problem, `X_AB @ X_BC @ X_CT = X_AT`: the camera C is fixed in B, and the
target T in A. For a wrist camera B is the flange and A the base; for a fixed one, the reverse.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from forca_core.calibration import samples
from forca_core.errors import BadInput
from forca_core.pose import Array, Pose

Mounting = Literal["fixed", "wrist"]
MIN_POSES = 5
FIRST_LEVER = 0.2
"""Metres that count as much as a radian, until the residuals have said how noisy each is."""


class HandEyeFit(NamedTuple):
    """In metres and radians. Residuals are the target's scatter, as root mean squares."""

    camera: Pose
    """The optical frame: in the base if it is fixed, in the flange if it is on the wrist."""
    target: Pose
    """In the other of the two."""
    residual: float
    angle_residual: float
    uncertainty: float
    """One standard deviation of the camera's position, along its worst direction."""
    angle_uncertainty: float
    worst_pose: int


def fit_hand_eye(
    flanges: Sequence[Pose],
    targets: Sequence[Pose],
    mounting: Mounting,
    *,
    max_residual: float = 0.01,
    max_angle_residual: float = np.radians(3),
    max_uncertainty: float = 0.005,
) -> HandEyeFit:
    """`flanges` are in the base, and `targets` in the camera's optical frame at the same moments."""
    if mounting not in ("fixed", "wrist"):
        raise BadInput(f"A camera's mounting is fixed or wrist, not {mounting!r}.")
    if len(flanges) != len(targets):
        raise BadInput(f"{len(flanges)} flange poses do not pair with {len(targets)} views.")
    samples.require_count(
        len(flanges), MIN_POSES, "Add views with the flange turned about different axes."
    )
    X_WF, X_CT = samples.transforms(flanges), samples.transforms(targets)
    samples.require_two_axes(X_WF[:, :3, :3])
    X_AB = X_WF if mounting == "wrist" else np.linalg.inv(X_WF)

    def agrees(fit: HandEyeFit) -> bool:
        return fit.residual <= max_residual and fit.angle_residual <= max_angle_residual

    if not agrees(fit := _solve(X_AB, X_CT)):
        other = _solve(np.linalg.inv(X_AB), X_CT)
        remedy = (
            f"They fit a {'fixed' if mounting == 'wrist' else 'wrist'} camera to "
            f"{other.residual * 1000:.1f} mm: choose that mounting, unless the poses are inverted."
            if agrees(other)
            else "Check the target's size, that it and the camera are rigid, and that the arm is at "
            f"rest for each view. Repeat pose {fit.worst_pose}, which is the worst."
        )
        raise BadInput(
            f"The poses do not fit a {mounting} camera: the target strays by "
            f"{fit.residual * 1000:.1f} mm and {np.degrees(fit.angle_residual):.1f}°, and "
            f"{max_residual * 1000:g} mm and {np.degrees(max_angle_residual):g}° are allowed. {remedy}"
        )
    if not fit.uncertainty <= max_uncertainty:
        raise BadInput(
            f"The poses fix the camera only to {fit.uncertainty * 1000:.1f} mm, and "
            f"{max_uncertainty * 1000:g} mm is needed. Add poses that are turned further, "
            "with the target nearer and in other parts of the image."
        )
    return fit


def _solve(X_AB: Array, X_CT: Array) -> HandEyeFit:
    R_AB, p_AB, R_CT, p_CT = (
        list(part.copy()) for X in (X_AB, X_CT) for part in (X[:, :3, :3], X[:, :3, 3])
    )
    R_BC, p_BC = cv2.calibrateHandEye(R_AB, p_AB, R_CT, p_CT, method=cv2.CALIB_HAND_EYE_PARK)
    X_BC = np.eye(4)
    if np.isfinite(p_BC).all() and np.linalg.det(R_BC) > 0:  # It fails on poses that fit nothing.
        X_BC[:3, :3], X_BC[:3, 3] = R_BC, p_BC.ravel()
    seen = X_AB @ X_BC @ X_CT
    X_AT = np.eye(4)
    X_AT[:3, :3] = Rotation.from_matrix(seen[:, :3, :3]).mean().as_matrix()
    X_AT[:3, 3] = seen[:, :3, 3].mean(axis=0)

    def misses(steps: Array) -> tuple[Array, Array]:
        error = np.linalg.inv(_moved(X_AT, steps[6:])) @ X_AB @ _moved(X_BC, steps[:6]) @ X_CT
        return error[:, :3, 3], Rotation.from_matrix(error[:, :3, :3]).as_rotvec()

    def weighted(steps: Array, lever: float) -> Array:
        shifts, turns = misses(steps)
        return np.concatenate([shifts, lever * turns]).ravel()

    steps, lever = np.zeros(12), FIRST_LEVER
    for _ in range(2):
        solution = least_squares(weighted, steps, args=[lever], max_nfev=30)
        shifts, turns = misses(steps := solution.x)
        used, lever = lever, np.clip(samples.rms(shifts) / (samples.rms(turns) + 1e-12), 0.02, 2)
    noise = 2 * solution.cost / (solution.fun.size - steps.size)
    covariance = noise * np.linalg.pinv(solution.jac.T @ solution.jac)
    return HandEyeFit(
        camera=_pose(_moved(X_BC, steps[:6])),
        target=_pose(_moved(X_AT, steps[6:])),
        residual=samples.rms(shifts),
        angle_residual=samples.rms(turns),
        uncertainty=float(np.linalg.norm(covariance[:3, :3], 2) ** 0.5),
        angle_uncertainty=float(np.linalg.norm(covariance[3:6, 3:6], 2) ** 0.5),
        worst_pose=samples.worst(np.hstack([shifts, used * turns])),
    )


def _moved(X: Array, step: Array) -> Array:
    change = np.eye(4)
    change[:3, 3], change[:3, :3] = step[:3], Rotation.from_rotvec(step[3:]).as_matrix()
    return X @ change


def _pose(X: Array) -> Pose:
    return Pose(X[:3, 3], Rotation.from_matrix(X[:3, :3]).as_quat())
