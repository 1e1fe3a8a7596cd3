"""What the solvers ask of their samples. Samples are numbered from 1 in messages."""

from collections.abc import Sequence

import numpy as np

from forca_core import vec
from forca_core.errors import BadInput
from forca_core.pose import Array, Pose

MAX_SAMPLES = 200
MIN_SWING = np.radians(6)
"""Each direction in the flange must swing by this much, as a root mean square."""


def require_count(count: int, least: int, advice: str) -> None:
    if count < least:
        raise BadInput(f"{count} poses are too few: at least {least} are needed. {advice}")
    if count > MAX_SAMPLES:
        raise BadInput(f"{count} poses are too many: give at most {MAX_SAMPLES}.")


def require_two_axes(rotations: Array) -> None:
    """An offset along a direction that never swings is invisible."""
    swings, directions = spread((rotations - rotations.mean(axis=0)).reshape(-1, 3), len(rotations))
    if swings[0] < 1.5 * MIN_SWING:
        raise BadInput(
            f"The poses turn too little: by about {np.degrees(swings[0]):.1f}°. "
            "Add poses that are turned by 20° or more, about at least two different axes."
        )
    if swings[2] < MIN_SWING:
        raise BadInput(
            f"The poses turn about one axis only: {show_axis(directions[2])} in the flange's frame. "
            "Add poses that tilt this axis by 20° or more, to both sides."
        )


def spread(rows: Array, count: int) -> tuple[Array, Array]:
    """Root mean squares over `count` samples, largest first, and their directions."""
    _, values, directions = np.linalg.svd(rows, full_matrices=False)
    return values / np.sqrt(count), directions


def rms(errors: Array) -> float:
    """Of the rows' lengths."""
    return float(np.sqrt((errors**2).sum(axis=1).mean()))


def worst(errors: Array) -> int:
    return 1 + int(np.linalg.norm(errors, axis=1).argmax())


def show_axis(axis: Array) -> str:
    return vec.show(vec.vec(np.round(axis * np.sign(axis[np.abs(axis).argmax()]), 2) + 0.0))


def transforms(poses: Sequence[Pose]) -> Array:
    """As 4x4 matrices."""
    X = np.tile(np.eye(4), (len(poses), 1, 1))
    for matrix, pose in zip(X, poses, strict=True):
        matrix[:3, :3], matrix[:3, 3] = pose.rotation, pose.position
    return X
