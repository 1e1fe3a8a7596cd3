"""What flows through the control loop."""

from enum import IntEnum
from typing import NamedTuple

from forca_core.vec import ZERO, Rot, Vec

Joints = tuple[float, ...]


class Problem(IntEnum):
    """Why a state must not be acted on."""

    NONE = 0
    WRENCH_SILENT = 1
    WRENCH_NOT_FINITE = 2
    WRENCH_FROZEN = 3
    JOINTS_SILENT = 4
    JOINTS_NOT_FINITE = 5
    WRENCH_FRAME = 6
    JOINTS_FROZEN = 7
    DRIVER_SILENT = 8
    STATUS_UNKNOWN = 9
    PROTECTIVE_STOP = 10
    EMERGENCY_STOP = 11
    SAFEGUARD_STOP = 12
    SAFETY_FAULT = 13
    ARM_NOT_READY = 14
    PROGRAM_STOPPED = 15
    CONTROLLER_INACTIVE = 16
    ODOMETRY_SILENT = 17
    ODOMETRY_BROKEN = 18
    ODOMETRY_FRAME = 19
    THROTTLE_SILENT = 20

    @property
    def silence(self) -> bool:
        return self in SILENT_TOPICS

    @property
    def of_wrench(self) -> bool:
        """The joint states are good."""
        return self in _OF_WRENCH

    @property
    def robot_stopped(self) -> bool:
        """The robot follows no command, but its joint states are good."""
        return Problem.PROTECTIVE_STOP <= self <= Problem.CONTROLLER_INACTIVE

    def describe(self) -> str:
        return _DESCRIPTIONS[self]


SILENT_TOPICS = {
    Problem.WRENCH_SILENT: "wrench",
    Problem.JOINTS_SILENT: "joints",
    Problem.DRIVER_SILENT: "joints",
    Problem.ODOMETRY_SILENT: "odometry",
    Problem.THROTTLE_SILENT: "throttle",
}
"""Each silence, and its topic's key in the cell's file."""
_OF_WRENCH = {
    Problem.WRENCH_SILENT,
    Problem.WRENCH_NOT_FINITE,
    Problem.WRENCH_FROZEN,
    Problem.WRENCH_FRAME,
}
_CLEAR = "Play zeroes the robot's force sensor, so nothing must touch the tool."
_RESTART = f"stop the pendant's program, and press Play. {_CLEAR}"
STANDING = (
    "The robot's speed is zero: its program is paused, or its speed slider is at 0%. Raise the "
    f"slider, or {_RESTART}"
)
_DESCRIPTIONS = {
    Problem.NONE: "",
    Problem.WRENCH_SILENT: "The wrench stopped arriving.",
    Problem.WRENCH_NOT_FINITE: "The wrench holds NaN or infinity.",
    Problem.WRENCH_FROZEN: "The wrench is frozen: it repeats one value.",
    Problem.JOINTS_SILENT: "The joint states stopped arriving.",
    Problem.JOINTS_NOT_FINITE: "The joint states hold NaN or infinity.",
    Problem.WRENCH_FRAME: "The wrench is labelled with a frame that forca does not know.",
    Problem.JOINTS_FROZEN: "The joint states are frozen: they repeat one value.",
    Problem.DRIVER_SILENT: "The arm's driver is silent: neither joint states nor a wrench arrive.",
    Problem.STATUS_UNKNOWN: (
        "The driver has not given the robot's mode, safety mode and speed scaling. Check "
        "`topics.status` and `topics.speed_scaling` in the cell's file."
    ),
    Problem.PROTECTIVE_STOP: (
        f"The robot is in a protective stop. Remove the cause, unlock the robot, {_RESTART}"
    ),
    Problem.EMERGENCY_STOP: (
        f"The robot is in an emergency stop. Release the button, start the arm, {_RESTART}"
    ),
    Problem.SAFEGUARD_STOP: f"The robot is in a safeguard stop. Close the guard, {_RESTART}",
    Problem.SAFETY_FAULT: "The robot's safety system reports a fault. See the pendant's log.",
    Problem.ARM_NOT_READY: (
        "The arm is off, braked or being moved by hand. Power it on, and release its brakes."
    ),
    Problem.PROGRAM_STOPPED: (
        "The robot's External Control program is not running, or has lost the driver. Press Play "
        f"on the pendant; if headless, call the driver's resend_robot_program. {_CLEAR}"
    ),
    Problem.CONTROLLER_INACTIVE: (
        "The driver's streaming controller is not active. /forca/skills/clear_fault activates it."
    ),
    Problem.ODOMETRY_SILENT: "The odometry does not arrive, or its stamps stand still.",
    Problem.ODOMETRY_BROKEN: "The odometry is frozen, holds NaN, or has no orientation.",
    Problem.ODOMETRY_FRAME: (
        "The odometry's frame_id and child_frame_id are not the cell's `flight.world_frame` and "
        "`flight.base_frame`."
    ),
    Problem.THROTTLE_SILENT: "The throttle does not arrive.",
}


class State(NamedTuple):
    """The body as measured, in `world`. The wrench is what the tool exerts, about its tip."""

    time: float
    joints: Joints
    position: Vec
    rotation: Rot
    velocity: Vec
    force: Vec
    torque: Vec
    unfiltered_force: Vec
    in_contact: bool
    problem: Problem = Problem.NONE
    speed_scale: float = 1.0
    """The share of its speed at which the robot runs: its slider, and its safety limits."""
    thrust: float = 0.0
    """The share of its thrust that the busiest rotor gives."""


class Twist(NamedTuple):
    """A skill's wish. `regulated` is velocity set by force feedback, which nearby things do not slow."""

    linear: Vec = ZERO
    angular: Vec = ZERO
    regulated: Vec = ZERO


STILL = Twist()


class Event(NamedTuple):
    """One line of a rollout's timeline. `line` is the program's, or 0."""

    time: float
    kind: str
    text: str
    line: int = 0
