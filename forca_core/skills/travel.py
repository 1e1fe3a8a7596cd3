"""Following a planned path."""

import math
from bisect import bisect_right
from itertools import pairwise

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Rejected
from forca_core.goals import Arrived, Travel
from forca_core.kinematics import Frame
from forca_core.skills.base import Rig
from forca_core.skills.move import Motion
from forca_core.state import State, Twist

LEAD = 0.01
"""Aiming this far along the path turns the velocity gradually, and cuts a bend by under 1 mm."""
MAX_SPACING = 0.05


def waypoints(goal: Travel) -> list[Frame]:
    rows = np.reshape(goal.poses, (-1, 7)).tolist()
    return [(vec.vec(row[:3]), vec.from_quaternion(row[3:])) for row in rows]


class TravelSkill(Motion):
    """Slows for each bend, so that the acceleration across the path keeps to the limit too."""

    def __init__(self, goal: Travel, rig: Rig, state: State) -> None:
        ahead = [(rig.guard.off_the_edge(at), rotation) for at, rotation in waypoints(goal)[1:]]
        self._frames = [(rig.drive.position, rig.drive.rotation), *ahead]
        super().__init__(rig, state, self._frames[-1], goal.speed, 0.0)
        self._turns = [vec.turn_between(a[1], b[1]) for a, b in pairwise(self._frames)]
        shifts = np.diff([position for position, _ in self._frames], axis=0)
        steps = np.stack([shifts, self._metres_per_radian * np.array(self._turns)])
        lengths = np.linalg.norm(steps, axis=2).max(axis=0) + 1e-9
        if lengths.max() > MAX_SPACING:
            raise Rejected(f"A path starts at the tool, with waypoints within {MAX_SPACING} m.")
        self._marks: list[float] = [0.0, *np.cumsum(lengths).tolist()]
        bends = np.linalg.norm(np.diff(steps / lengths[:, None], axis=1), axis=2).max(axis=0)
        curvatures = bends / np.minimum(lengths[1:], LEAD) + 1e-9
        speeds = [self._speed, *np.sqrt(self._acceleration / curvatures).tolist(), self._speed]
        for index in reversed(range(len(lengths))):
            braking = math.sqrt(speeds[index + 1] ** 2 + 2 * self._acceleration * lengths[index])
            speeds[index] = min(speeds[index], braking, self._speed)
        self._speeds = speeds
        self._ahead = 0.0
        rig.stiffness = None

    def step(self, state: State) -> Twist | Arrived:
        drive, k, total = self._drive, self._metres_per_radian, self._marks[-1]
        aim = self._at(self._ahead)
        lead = max(
            math.dist(aim[0], drive.position),
            k * vec.norm(vec.turn_between(drive.rotation, aim[1])),
        )
        self._ahead = min(total, self._ahead + max(0.0, LEAD + self._speed * PERIOD - lead))
        index, share = self._place(self._ahead)
        most = self._speeds[index] + share * (self._speeds[index + 1] - self._speeds[index])
        return self._steer(state, self._at(self._ahead), total - self._ahead, most)

    def _place(self, distance: float) -> tuple[int, float]:
        marks = self._marks
        index = min(bisect_right(marks, distance), len(marks) - 1) - 1
        return index, (distance - marks[index]) / (marks[index + 1] - marks[index])

    def _at(self, distance: float) -> Frame:
        index, share = self._place(distance)
        (start, rotation), (end, _) = self._frames[index : index + 2]
        turned = vec.compose(vec.from_rotvec(vec.scale(self._turns[index], share)), rotation)
        return vec.lerp(start, end, share), turned
