"""Aiming the wrist camera."""

import math

import numpy as np
from numpy.typing import ArrayLike

from forca_core import vec
from forca_core.pose import Pose, numbers
from forca_skills.program.link import Rejected
from forca_skills.program.robot import Robot

__all__ = ["look_at"]
NEEDS_FORCE = False

TILTS = (0.0, 0.2, 0.4, 0.6)
SPINS = (0.0, math.pi / 2, -math.pi / 2, math.pi)
CLEAR = 0.02


def look_at(
    robot: Robot, point: ArrayLike, distance: float = 0.42, direction: ArrayLike = (0, 0, -1)
) -> None:
    """Move so that the wrist camera looks along `direction` at `point`, from `distance`.

    Where that pose is not free or is out of reach, it looks from nearer the origin.
    """
    if (mount := robot.wrist_camera) is None:
        raise Rejected("This cell has no wrist camera.")
    target, wanted = numbers(point, "point"), numbers(direction, "direction")
    if not (wanted.any() and distance > 0):
        raise ValueError("direction must not be zero, and distance must be positive.")
    outwards = target * (1, 1, 0) / (np.linalg.norm(target[:2]) + 1e-9)
    now = robot.pose.rotation @ mount.rotation
    # A camera that is upright stays so, unless it is to look steeply down.
    level = np.cross(wanted, (0, 0, 1)) / np.linalg.norm(wanted)
    upright = now[2, 1] < 0.1 and np.linalg.norm(level) > 0.3
    for tilt in TILTS:
        ahead = np.array(
            vec.unit(vec.vec(wanted / np.linalg.norm(wanted) + math.tan(tilt) * outwards + 1e-9))
        )
        right = now[:, 0] if abs(now[:, 0] @ ahead) < 0.9 else now[:, 2]
        right = np.cross(ahead, (0, 0, 1)) if upright else right
        for spin in SPINS:
            spun = math.cos(spin) * right + math.sin(spin) * np.cross(ahead, right)
            tool = Pose.facing(target, ahead, spun).rotation @ mount.rotation.T
            pose = Pose.facing(
                target - distance * ahead - tool @ mount.position, tool[:, 2], tool[:, 0]
            )
            if (robot.clearance(pose) or 0.0) >= CLEAR:
                robot.move_to(pose)
                return
    raise Rejected(
        f"No free pose within reach looks at {vec.show(target)} from {distance:g} m. "
        "Try a shorter distance, or another direction."
    )
