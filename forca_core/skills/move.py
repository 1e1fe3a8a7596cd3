"""A straight move of the tool, which turns as it goes."""

import math

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.control.drive import Drive
from forca_core.errors import Overload
from forca_core.goals import Arrived, Move
from forca_core.kinematics import Frame
from forca_core.skills.base import Rig
from forca_core.state import STILL, State, Twist

LOAD_ALLOWANCE = 3.0
MASS_LEVER = 0.11
"""In a turn about the tip, the tool's mass swings at this distance."""


def destination(goal: Move, drive: Drive) -> Frame:
    position = vec.add(drive.position, goal.position) if goal.relative else goal.position
    return position, vec.from_quaternion(goal.quaternion) if goal.turn else drive.rotation


class Motion:
    """What all moves share: they stop at unexpected contact, and wait for the arm to catch up."""

    def __init__(self, rig: Rig, state: State, end: Frame, speed: float, max_force: float) -> None:
        self._drive, limits = rig.drive, rig.guard.limits
        self._position, self._rotation = end
        self._speed = min(speed or limits.speed, limits.speed)
        self._acceleration = rig.guard.acceleration
        self._metres_per_radian = limits.speed / limits.angular_speed
        # A move may start under load, as after a probe, as long as it adds little.
        unexpected = max(limits.free_force, vec.norm(state.force) + LOAD_ALLOWANCE)
        self._max_force = max_force or unexpected
        self._jolts = 0.0 if max_force else rig.drive.tracking.jolts
        self._complaint = (
            f"The move passed its max_force of {max_force:g} N"
            if max_force
            else "A move that expects no contact hit something (to touch, use probe or max_force)"
        )
        self._turning = True
        self._settling = 0.0

    def _steer(self, state: State, aim: Frame, beyond: float, most: float) -> Twist | Arrived:
        """Head for `aim`, from which the end is still `beyond` metres away.

        It speeds up from whatever the guard last allowed, so a slowed or paused move keeps its path.
        """
        drive, k = self._drive, self._metres_per_radian
        swing = vec.norm(state.velocity) + MASS_LEVER * vec.norm(drive.angular)
        if vec.norm(state.force) > self._max_force + self._jolts * swing:
            raise Overload(self._complaint, state)
        shift = vec.sub(aim[0], drive.position)
        turn = vec.turn_between(drive.rotation, aim[1]) if self._turning else vec.ZERO
        left = max(vec.norm(shift), k * vec.norm(turn))
        if left < 1e-7:
            self._settling += PERIOD
            behind = math.dist(state.position, self._position)
            behind += k * vec.norm(vec.turn_between(state.rotation, self._rotation)) / 4
            if behind < drive.tracking.arrived or self._settling > drive.tracking.settling:
                return Arrived(position=state.position)
            return STILL
        present = max(vec.norm(drive.linear), k * vec.norm(drive.angular))
        speed = min(
            most,
            present + self._acceleration * PERIOD,
            math.sqrt(2 * self._acceleration * (left + beyond)),
            left / PERIOD,
        )
        return Twist(vec.scale(shift, speed / left), vec.scale(turn, speed / left))


class MoveSkill(Motion):
    def __init__(self, goal: Move, rig: Rig, state: State) -> None:
        position, rotation = destination(goal, rig.drive)
        self._end = rig.guard.off_the_edge(position), rotation
        super().__init__(rig, state, self._end, goal.speed, goal.max_force)
        rig.guard.allow_force("max_force", goal.max_force)
        rig.drive.line(*self._end)
        rig.stiffness = None
        self._turning = goal.turn

    def step(self, state: State) -> Twist | Arrived:
        return self._steer(state, self._end, 0.0, self._speed)
