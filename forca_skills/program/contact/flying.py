"""Finding one's way about a room."""

import math

import numpy as np
from numpy.typing import ArrayLike

from forca_core import vec
from forca_core.pose import Pose, numbers
from forca_skills.program.robot import Robot
from forca_skills.program.scene import Scene

__all__ = ["aimed", "survey"]
NEEDS_FORCE = False

HEADINGS = 5
UPWARDS = -0.6
OFF_CENTRE = 0.27
"""Of the tip. The camera then stays near the middle, and its views meet without gaps."""
TIP_SWING = 0.4
"""Metres by which the tip sinks below the base for each radian of pitch."""


def aimed(position: ArrayLike, heading: ArrayLike, pitch: float = 0.0) -> Pose:
    """The pose at `position` with the camera on top, and fingers that open sideways.

    The robot heads along the level part of `heading`; the tool points `pitch` radians below that.
    """
    x, y, _ = numbers(heading, "heading")
    if math.hypot(x, y) < 1e-9:
        raise ValueError("heading must have a level part. To point down, give a pitch of pi / 2.")
    ahead = np.array(vec.unit((x, y, 0.0)))
    along = math.cos(pitch) * ahead - (0.0, 0.0, math.sin(pitch))
    return Pose.facing(position, along, (ahead[1], -ahead[0], 0.0))


def survey(robot: Robot, pitch: float = 0.15) -> list[Scene]:
    """Circle round the place where the base is, and return five looks that cover all directions.

    It also looks upwards each time, so that the map has room to fly in. It takes about 22 s, and
    needs a metre of free space all round, as there is at the start.
    """
    base, scenes = robot.base, []
    start = math.atan2(*base.rotation[1::-1, 0])
    for index in range(HEADINGS):
        turn = start + index * math.tau / HEADINGS
        heading = np.array([math.cos(turn), math.sin(turn), 0.0])
        for tilt in (pitch, UPWARDS)[:: -1 if index % 2 else 1]:
            pose = aimed(base.position + OFF_CENTRE * heading, heading, tilt)
            robot.move_to(pose.moved((0, 0, -0.1 - TIP_SWING * tilt)))
            scene = robot.observe()
            scenes += [scene] * (tilt == pitch)
    return scenes
