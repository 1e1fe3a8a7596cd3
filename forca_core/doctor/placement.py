"""Whether a camera is where the cell's file says, by the table, the arm and the other camera."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from forca_core import vec
from forca_core.config import CameraPose, CellConfig
from forca_core.doctor.findings import Finding, fail, ok, skip, warn
from forca_core.doctor.samples import Shot
from forca_core.kinematics import BASE, TABLE_HEIGHT, Frame, chained, inverted
from forca_core.pose import Array, Pose
from forca_core.state import Joints
from forca_core.vision.fits import principal_axes
from forca_core.vision.observation import deproject, project

STRIDE = 8
FARTHEST = 1.8
PLANES, TRIES, BAND, LEAST_PLANE = 4, 64, 0.006, 0.04
DEPTH_ERROR = 0.005
"""Of the distance."""
NEAR_TABLE, LEVEL = 0.1, math.cos(math.radians(15))
SLIGHT = 0.03
SKIN = 0.025
"""How far a link's surface may lie from its capsule's."""
LEAST_OF_ARM, LEAST_SHARED = 8, 150
BLUR = 5
"""Pixels by which a sound calibration may miss. At an edge or a grazing face, that is much depth."""
CONFLICT = 0.2
"""The share of points that may lie where a camera sees empty space."""


def judge_fixed(config: CellConfig, shot: Shot, joints: Joints) -> Finding:
    check, points = "fixed calibration", _points(shot)
    planes, arm = _planes(points), _arm(config, joints)
    allowed = _allowed(config.camera, points)

    def fit(X_WC: Frame) -> tuple[float, _Sight]:
        return _table_error(planes, X_WC), _sight(shot, X_WC, arm[:, :3], arm[:, 3] + SKIN, 0.0)

    def fits(X_WC: Frame) -> bool:
        table, sight = fit(X_WC)
        return table <= allowed and sight.confirmed

    table, sight = fit(X_WC := _frame(config.camera))
    missing = sight.visible >= LEAST_OF_ARM and sight.conflict > CONFLICT
    told = (
        f"the table up to {table * 1e3:.0f} mm off z = {TABLE_HEIGHT:g}"
        if table < math.inf
        else f"no table near z = {TABLE_HEIGHT:g}"
    )
    if table <= allowed and sight.confirmed:
        return ok(check, f"it sees the arm where it is, and {told}")
    cause = _misreading(X_WC, "world", fits)
    if table <= allowed and not (missing or cause):
        return ok(check, f"it sees {told}, but not the arm: a slide along the table would not show")
    # A table may be covered, or a little higher or lower than the arm's base.
    if not (missing or cause) and (table < SLIGHT or (sight.confirmed and table == math.inf)):
        return warn(
            check,
            f"The camera sees {told}. Clear the table, check its height and that the base is "
            "level, and run `forca calibrate hand-eye --camera fixed`.",
        )
    seen = f"{told}, and empty space where the arm is" if missing else told
    return fail(check, f"By the cell's file, the camera sees {seen}. {cause or _redo('fixed')}")


def judge_wrist(config: CellConfig, shot: Shot, joints: Joints, fixed: Shot | None) -> Finding:
    """Neither camera may find a surface where the other sees past it."""
    check, mount = "wrist calibration", config.wrist_camera
    if mount is None or fixed is None:
        return skip(check, "this needs a fixed camera that has passed")
    X_WF, X_WO = config.chain.frames(joints)[-2], _frame(config.camera)
    own, other = _points(shot), _points(fixed)
    margin = _allowed(mount, own) + _allowed(config.camera, other)

    def sights(X_FC: Frame) -> list[_Sight]:
        X_WC = chained(X_WF, X_FC)
        both = (
            _sight(fixed, X_WO, _placed(own, X_WC), margin, margin),
            _sight(shot, X_WC, _placed(other, X_WO), margin, margin),
        )
        return [sight for sight in both if sight.visible >= LEAST_SHARED]

    def fits(X_FC: Frame) -> bool:
        return bool(found := sights(X_FC)) and all(sight.confirmed for sight in found)

    if not (found := sights(X_FC := _frame(mount))):
        return skip(check, "the two cameras see too little in common. Point this one at the table")
    if (conflict := max(sight.conflict for sight in found)) <= CONFLICT:
        return ok(check, f"it agrees with the fixed camera, to {margin * 1e3:.0f} mm")
    either = f"{_redo('wrist')} If that changes little, it is the fixed one that has slid."
    return fail(
        check,
        f"The two cameras disagree by over {margin * 1e3:.0f} mm on {conflict:.0%} of what both "
        f"see. {_misreading(X_FC, 'tool0', fits) or either}",
    )


class _Sight(NamedTuple):
    """Of the points that a camera has in plain view, the share that it sees past."""

    visible: int
    conflict: float

    @property
    def confirmed(self) -> bool:
        return self.visible >= LEAST_OF_ARM and self.conflict <= CONFLICT


def _sight(shot: Shot, X_WC: Frame, points: Array, before: Array | float, behind: float) -> _Sight:
    """A surface is expected from `before` each point to `behind` it. A nearer one hides the point."""
    assert shot.intrinsics
    depth_mm = shot.depth.values
    with np.errstate(divide="ignore", invalid="ignore"):
        u, v, expected = project(points, shot.intrinsics, Pose(X_WC[0], vec.to_quaternion(X_WC[1])))
    rows, columns = depth_mm.shape
    inside = (expected > 0) & (np.minimum(u, v) >= BLUR)
    inside &= (u <= columns - 1 - BLUR) & (v <= rows - 1 - BLUR)
    row, column = (w[inside].round().astype(int) for w in (v, u))
    around = np.zeros((9, len(points)))
    for values, (down, right) in zip(around, product((0, -BLUR, BLUR), repeat=2), strict=True):
        values[inside] = 1e-3 * depth_mm[row + down, column + right]
    visible = (around[0] > 0) & (around[0] > expected - before)
    past = visible & (around.min(axis=0, initial=math.inf, where=around > 0) > expected + behind)
    return _Sight(int(visible.sum()), float(past.sum() / max(1, visible.sum())))


def _misreading(given: Frame, parent: str, fits: Callable[[Frame], bool]) -> str:
    return next((cause for meant, cause in _readings(given, parent) if fits(meant)), "")


def _readings(given: Frame, parent: str) -> Iterator[tuple[Frame, str]]:
    position, rotation = given
    inverse = inverted(given)
    yield inverse, f"The inverse of its pose fits: give the camera in {parent}, not the reverse."
    w, x, y, z = vec.to_quaternion(rotation)
    reordered = position, vec.from_quaternion((x, y, z, w))
    yield reordered, "It fits if w came first in its quaternion: the order is x, y, z, w."
    if parent == "world":
        turned = chained((vec.ZERO, BASE), given)
        yield turned, "It fits half a turn on: its pose is in `base`, and must be in `base_link`."


def _redo(name: str) -> str:
    return f"The {name} camera is not where the file says: run `forca calibrate hand-eye --camera {name}`."


def _frame(camera: CameraPose) -> Frame:
    return camera.position, vec.from_quaternion(camera.quaternion)


def _placed(points: Array, X_WC: Frame) -> Array:
    return points @ np.array(X_WC[1]) + X_WC[0]


def _allowed(camera: CameraPose, points: Array) -> float:
    distance = float(np.median(points[:, 2])) if len(points) else 0.0
    return 2 * camera.calibration_error + DEPTH_ERROR * distance


def _points(shot: Shot) -> Array:
    """Some of them, in the optical frame."""
    assert shot.intrinsics
    fx, fy, cx, cy = (value / STRIDE for value in shot.intrinsics)
    coarse = shot.depth.values[::STRIDE, ::STRIDE]
    points = deproject(coarse, (fx, fy, cx, cy), Pose(vec.ZERO, (0, 0, 0, 1))).reshape(-1, 3)
    return points[points[:, 2] < FARTHEST]


def _arm(config: CellConfig, joints: Joints) -> Array:
    """Points inside the links that move, each with its link's radius."""
    rows = [
        (*vec.lerp(start, end, share), radius)
        for start, end, radius in config.chain.segments(joints)[2:-1]
        for share in np.linspace(0, 1, 2 + int(math.dist(start, end) / 0.015))
    ]
    return np.array(rows)


def _planes(points: Array) -> list[tuple[Array, Array]]:
    """The largest planes: each one's normal, and its points without their noise."""
    rng, least = np.random.default_rng(0), max(LEAST_SHARED, LEAST_PLANE * len(points))
    planes: list[tuple[Array, Array]] = []
    while len(planes) < PLANES and len(points) >= least:
        a, b, c = points[rng.integers(len(points), size=(3, TRIES))]
        normals = np.cross(b - a, c - a)
        with np.errstate(invalid="ignore"):
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        near = np.abs(points @ normals.T - (a * normals).sum(axis=1)) < BAND
        if (on := near[:, near.sum(axis=0).argmax()]).sum() < least:
            break
        for _ in range(2):
            mean, (*_, normal) = principal_axes(points[on])
            on = np.abs(heights := (points - mean) @ normal) < BAND
        planes.append((normal, points[on] - heights[on, None] * normal))
        points = points[np.abs(heights) > 2 * BAND]
    return planes


def _table_error(planes: list[tuple[Array, Array]], X_WC: Frame) -> float:
    """Of the plane that is most like the table; infinite if none is."""
    errors = [math.inf]
    for normal, points in planes:
        heights = _placed(points, X_WC)[:, 2] - TABLE_HEIGHT
        if abs((normal @ np.array(X_WC[1]))[2]) > LEVEL and abs(heights.mean()) < NEAR_TABLE:
            errors.append(float(np.percentile(np.abs(heights), 90)))
    return min(errors)
