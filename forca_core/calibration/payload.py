"""The tool's mass and centre, and the sensor's bias, from wrenches at rest."""

from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from forca_core import vec
from forca_core.calibration import samples
from forca_core.errors import BadInput
from forca_core.monitor import GRAVITY
from forca_core.pose import Array
from forca_core.vec import ZERO, Vec

MIN_POSES = 5
MIN_TILT = 0.15
MIN_DEPTH = 0.02
"""Gravity's directions in the flange must leave every plane by this, or a wrong frame can hide."""
LIGHTEST = 0.03
MAX_FRAME_ANGLE = np.radians(5)
CLEARLY_BETTER = 0.4
NOISE_FLOOR = 0.2
"""A force residual under this needs no explanation."""
ADVICE = "Add poses with the tool upright, and tilted by 45° or more to each of four sides."


class PayloadFit(NamedTuple):
    """In SI units and the flange's frame. Residuals are root mean squares."""

    mass: float
    centre_of_mass: Vec
    mass_error: float
    """What the sensor still reads: `mass` less the payload that the robot subtracts."""
    mass_uncertainty: float
    """One standard deviation."""
    force_bias: Vec
    torque_bias: Vec
    force_residual: float
    torque_residual: float


def fit_payload(
    rotations: ArrayLike,
    wrenches: ArrayLike,
    *,
    times: ArrayLike | None = None,
    subtracted_mass: float | None = None,
    subtracted_centre: Vec = ZERO,
    max_force_residual: float = 1.0,
    max_torque_residual: float = 0.1,
) -> PayloadFit:
    """`rotations` are the flange's 3x3 matrices in a frame with z up, as `Pose.rotation` gives them.

    Each wrench is the driver's, averaged at rest: on the tool, about the flange and in its axes.
    Give `subtracted_mass` for a robot that takes a configured payload out, as a UR does. There a
    wrong sign looks like an error of the other sign: only a push by hand tells them apart.
    With `times`, and two poses more than the least, a steady drift of the sensor is left out.
    """
    R_WF, readings = _checked(rotations, wrenches)
    down = -R_WF[:, 2]
    trends = np.ones((len(down), 1))
    if times is not None and len(down) >= MIN_POSES + 2:
        trends = np.column_stack([trends, np.subtract(times, np.mean(np.asarray(times)))])
    varying = np.eye(len(down)) - trends @ np.linalg.pinv(trends)
    _require_tilts(varying @ down)
    g_F, forces, torques = GRAVITY * down, readings[:, :3], readings[:, 3:]
    g, f, t = (varying @ values for values in (g_F, forces, torques))

    read_mass = float((g * f).sum() / (g * g).sum())
    force_misses = f - read_mass * g
    force_residual = samples.rms(force_misses)
    freedom = f.size - 3 * trends.shape[1] - 1
    uncertainty = float(np.sqrt((force_misses**2).sum() / freedom / (g * g).sum()))
    mass = read_mass + (subtracted_mass or 0.0)
    if force_residual > NOISE_FLOOR:
        _require_flange_axes(np.tensordot(varying, R_WF, 1), g, f, force_residual)
    if force_residual > max_force_residual:
        _refuse("forces", force_misses, max_force_residual, "N")
    if mass < -LIGHTEST - 3 * uncertainty:
        raise BadInput(
            f"The wrench has the wrong sign: the tool would weigh {mass:.2f} kg. It must be what the "
            "surroundings apply to the tool, so that the tool's weight points down."
        )
    if subtracted_mass is None and mass < LIGHTEST + 3 * uncertainty:
        raise BadInput(
            "The wrench holds no weight that turns with the tool. Either the robot subtracts a "
            "payload, which must then be given, or the wrench is in the base's frame."
        )

    levers = np.cross(np.eye(3), g[:, None]).transpose(0, 2, 1)
    read_moment = np.linalg.lstsq(levers.reshape(-1, 3), t.ravel(), rcond=None)[0]
    torque_misses = t - np.cross(read_moment, g)
    if (torque_residual := samples.rms(torque_misses)) > max_torque_residual:
        _refuse("torques", torque_misses, max_torque_residual, "N·m")
    moment = read_moment + np.multiply(subtracted_mass or 0.0, subtracted_centre)
    return PayloadFit(
        mass=max(mass, 0.0),
        centre_of_mass=vec.vec(moment / mass) if mass > LIGHTEST else ZERO,
        mass_error=read_mass,
        mass_uncertainty=uncertainty,
        force_bias=vec.vec((forces - read_mass * g_F).mean(axis=0)),
        torque_bias=vec.vec((torques - np.cross(read_moment, g_F)).mean(axis=0)),
        force_residual=force_residual,
        torque_residual=torque_residual,
    )


def _checked(rotations: ArrayLike, wrenches: ArrayLike) -> tuple[Array, Array]:
    R, readings = np.asarray(rotations, float), np.asarray(wrenches, float)
    samples.require_count(len(R), MIN_POSES, ADVICE)
    if R.shape[1:] != (3, 3) or readings.shape != (len(R), 6):
        raise BadInput("Each pose needs one 3x3 rotation, and one wrench of six numbers.")
    upright = np.isclose(R @ R.transpose(0, 2, 1), np.eye(3), atol=1e-3).all(axis=(1, 2))
    if not (sound := upright & np.isfinite(readings).all(axis=1)).all():
        raise BadInput(f"Pose {1 + sound.argmin()} holds NaN, infinity or no rotation. Repeat it.")
    return R, readings


def _require_tilts(down: Array) -> None:
    (most, second, least), _ = samples.spread(down, len(down))
    if most < MIN_TILT:
        raise BadInput(
            f"The poses tilt too little: turning about the vertical is no help. {ADVICE}"
        )
    if second < MIN_TILT or least < MIN_DEPTH:
        raise BadInput(f"The poses tilt about one axis only, or all by the same angle. {ADVICE}")


def _require_flange_axes(turns: Array, g: Array, f: Array, residual: float) -> None:
    """Refuse forces that another frame explains far better. The arguments have no mean."""
    for flip in (1, -1):  # `base` is `base_link` with x and y negated.
        # In fixed axes the weight stands still, and it is the bias that turns.
        design = (turns * np.array([[flip], [flip], [1]])).reshape(-1, 3)
        bias = np.linalg.lstsq(design, f.ravel(), rcond=None)[0]
        if samples.rms(f - (design @ bias).reshape(-1, 3)) < CLEARLY_BETTER * residual:
            raise BadInput(
                "The wrench is in the base's frame, and must be in the flange's (tool0)."
            )
    fits = []
    for sign in (1, -1):
        turn = Rotation.align_vectors(sign * f, g)[0]
        turned = turn.apply(g)
        fits.append((samples.rms(f - (turned * f).sum() / (g * g).sum() * turned), sign, turn))
    best, sign, turn = min(fits, key=lambda fit: fit[0])
    if best < CLEARLY_BETTER * residual and (angle := turn.magnitude()) > MAX_FRAME_ANGLE:
        raise BadInput(
            f"The wrench is in the wrong frame: its axes are turned from the flange's (tool0) by "
            f"{np.degrees(angle):.0f}° about {samples.show_axis(turn.as_rotvec() / angle)}"
            f"{'' if sign > 0 else ', and its sign may be wrong too'}. "
            "Check how the sensor is mounted, and that the pendant's TCP is zero."
        )


def _refuse(what: str, misses: Array, allowed: float, unit: str) -> NoReturn:
    raise BadInput(
        f"No rigid payload explains the {what}: they stray by {samples.rms(misses):.2f} {unit}, and "
        f"{allowed:g} {unit} is allowed. Check that the tool touches nothing, that no cable pulls and "
        f"that the arm is at rest. Repeat pose {samples.worst(misses)}, which is the worst."
    )
