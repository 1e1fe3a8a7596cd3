"""What skills drive: a robot that takes tool velocities, and keeps its joints to itself."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from forca_core import vec
from forca_core.config import CellConfig
from forca_core.errors import OutOfBounds
from forca_core.goals import Load
from forca_core.kinematics import Frame, Margin
from forca_core.state import Joints, State
from forca_core.vec import ZERO, Rot, Vec

PATH_STEP = 0.02


class Tracking(NamedTuple):
    """How closely a robot follows its command."""

    arrived: float
    """Metres from its goal at which a move is over."""
    settling: float
    """Seconds that a move waits for that."""
    jolts: float
    """N for each m/s that the robot's own inertia may read as force."""
    behind: float
    askew: float
    """Metres and radians past which the robot is taken not to follow at all."""
    relief: tuple[float, float]
    """The speed at which it yields to a load, and how far."""


class Drive(ABC):
    """The commanded pose and velocity of the tool. The real one follows about `lag` later."""

    tracking: ClassVar[Tracking]
    joints: Joints
    position: Vec
    rotation: Rot
    _last_margins: list[Margin]

    def __init__(self, config: CellConfig, joints: Joints) -> None:
        self._chain, self._config = config.kinematics, config
        self.linear = self.angular = ZERO
        self.scale = 1.0
        """The robot's speed scaling. Velocities are in its slowed time, so a path stays the same."""
        self.seat(joints)

    @abstractmethod
    def seat(self, joints: Joints) -> None:
        """Take up from these joints, at rest."""

    @abstractmethod
    def advance(self, linear: Vec, angular: Vec) -> None:
        """Move the command on by one period, slower if a joint would be too fast."""

    @abstractmethod
    def holds(self, state: State) -> bool:
        """The robot still follows the last command."""

    @property
    @abstractmethod
    def lag(self) -> float:
        """Seconds by which the tool trails its command."""

    @property
    def command(self) -> Joints:
        return self.joints

    @property
    def moving(self) -> bool:
        return self.linear != ZERO or self.angular != ZERO

    def take_over(self, state: State) -> None:  # noqa: B027
        """Called before a rollout's first command. Raises a fault if that would be a jump."""

    def learn_lag(self, state: State) -> None:  # noqa: B027
        """Called with each state in which the robot is at work."""

    def carry(self, load: Load) -> None:  # noqa: B027
        """The fingers now carry this."""

    def line(self, position: Vec, rotation: Rot) -> list[Joints]:
        """The joints along a straight move. Raises `OutOfBounds` if there is no such move."""
        space, chain = self._config.workspace, self._chain
        if (excess := space.excess(position)) > 0:
            raise OutOfBounds(
                f"{vec.show(position)} is outside the workspace, which runs from "
                f"{vec.show(space.low)} to {vec.show(space.high)}. Positions are metres in world.",
                excess,
            )
        shift, turn = vec.sub(position, self.position), vec.turn_between(self.rotation, rotation)
        steps = 1 + int(max(vec.norm(shift), chain.lever * vec.norm(turn)) / PATH_STEP)
        line = [joints := self.joints]
        for step in range(1, steps + 1):
            waypoint, facing = self._ahead(shift, turn, step / steps)
            solved = chain.solve(joints, waypoint, facing)
            cause = "the tool is out of the arm's reach"
            if solved is not None and math.dist(solved, joints) < 1.0:
                line.append(joints := solved)
                if not (cause := self._passed(self._margins(joints))):
                    continue
            raise OutOfBounds(
                f"The straight path to {vec.show(position)} is not reachable: at "
                f"{vec.show(waypoint)} {cause}. Choose another pose or orientation, or go by way "
                "of a waypoint.",
                math.dist(waypoint, position),
            )
        return line

    @abstractmethod
    def _margins(self, joints: Joints) -> list[Margin]:
        """To each limit of the robot's own."""

    def _passed(self, margins: list[Margin]) -> str:
        """The limit that is passed, if any. A pose that is already past one may still be left."""
        for (left, cause), (before, _) in zip(margins, self._last_margins, strict=True):
            if left < 0 and left < before:
                return cause
        return ""

    def _ahead(self, linear: Vec, angular: Vec, time: float) -> Frame:
        position = vec.add_scaled(self.position, linear, time)
        if angular == ZERO:
            return position, self.rotation
        return position, vec.compose(vec.from_rotvec(vec.scale(angular, time)), self.rotation)
