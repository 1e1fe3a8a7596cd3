"""What the robot says of itself, beside its joints and its wrench."""

from enum import IntEnum
from typing import NamedTuple

from forca_core.state import Problem


class RobotMode(IntEnum):
    POWER_OFF = 3
    IDLE = 5
    BACKDRIVE = 6
    RUNNING = 7


class SafetyMode(IntEnum):
    NORMAL = 1
    REDUCED = 2
    PROTECTIVE_STOP = 3
    SAFEGUARD_STOP = 5
    SYSTEM_EMERGENCY_STOP = 6
    ROBOT_EMERGENCY_STOP = 7
    FAULT = 9
    AUTOMATIC_MODE_SAFEGUARD_STOP = 12
    ENABLING_DEVICE_STOP = 13


_BY_SAFETY_MODE: dict[int, Problem] = {
    SafetyMode.NORMAL: Problem.NONE,
    SafetyMode.REDUCED: Problem.NONE,
    SafetyMode.PROTECTIVE_STOP: Problem.PROTECTIVE_STOP,
    SafetyMode.SAFEGUARD_STOP: Problem.SAFEGUARD_STOP,
    SafetyMode.AUTOMATIC_MODE_SAFEGUARD_STOP: Problem.SAFEGUARD_STOP,
    SafetyMode.ENABLING_DEVICE_STOP: Problem.SAFEGUARD_STOP,
    SafetyMode.SYSTEM_EMERGENCY_STOP: Problem.EMERGENCY_STOP,
    SafetyMode.ROBOT_EMERGENCY_STOP: Problem.EMERGENCY_STOP,
}


class RobotStatus(NamedTuple):
    """None stands for "never heard". `speed_scale` runs from 0 to 1."""

    robot_mode: int | None = RobotMode.RUNNING
    safety_mode: int | None = SafetyMode.NORMAL
    program_running: bool = True
    controller_active: bool = True
    speed_scale: float | None = 1.0

    @property
    def problem(self) -> Problem:
        """The first cause: a stop also ends the program, which deactivates the controller."""
        if self.safety_mode is None or self.robot_mode is None or self.speed_scale is None:
            return Problem.STATUS_UNKNOWN
        if stop := _BY_SAFETY_MODE.get(self.safety_mode, Problem.SAFETY_FAULT):
            return stop
        if self.robot_mode != RobotMode.RUNNING:
            return Problem.ARM_NOT_READY
        if not self.program_running:
            return Problem.PROGRAM_STOPPED
        return Problem.NONE if self.controller_active else Problem.CONTROLLER_INACTIVE


UNHEARD = RobotStatus(None, None, False, True, None)
"""The driver says nothing of its program before that first runs, and an older controller manager
nothing of its controllers."""
