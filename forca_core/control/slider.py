"""Keeping step with the robot's speed scaling, which the streaming controller ignores."""

import math
from collections.abc import Callable

from forca_core.config import PERIOD
from forca_core.control.drive import Drive
from forca_core.errors import Halt
from forca_core.state import Joints, State

FULL_SPEED = 0.9
RISE_PER_SECOND = 2.0
NOTABLE = 0.05
STOPPING_RAD = 0.03
"""How far the joints may still turn once the scaling is zero."""
SEATED_RAD = 0.0005
LONGEST_PAUSE = 60.0


class Slider:
    """Slows the arm's time by the scaling, so that no command runs ahead of the robot."""

    def __init__(self, report: Callable[[str, str], None], scale: float = 1.0) -> None:
        self._report = report
        self._scale = self._followed = scale
        self._reported = 1.0
        self._paused: tuple[float, Joints] | None = None

    def follow(self, state: State, drive: Drive) -> bool:
        """False while the robot stands; the command then stays with the arm."""
        scale = self._scale = state.speed_scale
        drive.scale = self._followed = min(scale, self._followed + RISE_PER_SECOND * PERIOD)
        if abs(scale - self._reported) > NOTABLE or bool(scale) != bool(self._reported):
            self._reported = scale
            self._report("speed", f"the robot runs at {scale:.0%} of its speed")
        if scale:
            self._paused = None
            return True
        since, joints = self._paused = self._paused or (state.time, state.joints)
        if math.dist(state.joints, joints) > STOPPING_RAD:
            raise Halt("fault", "The arm was moved while the robot was paused.")
        if state.time - since > LONGEST_PAUSE:
            raise Halt(
                "fault",
                f"The robot has stood for {LONGEST_PAUSE:g} s: its program is paused, or its speed "
                "slider is at 0%.",
            )
        if drive.moving or math.dist(state.joints, drive.joints) > SEATED_RAD:
            drive.seat(state.joints)
        return False

    def require_full_speed(self) -> None:
        """A loop's feedback, and a strike, count on the arm answering in real time."""
        if self._scale < FULL_SPEED:
            raise Halt(
                "fault",
                f"The robot runs at {self._scale:.0%} of its speed, which is too slow for a servo "
                "loop or a strike. Set the pendant's speed slider to 100%; to go slowly, lower "
                "`limits.speed` in the cell's file.",
            )
