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

    def describe(self) -> str:
        return (
            "",
            "The wrench stopped arriving.",
            "The wrench holds NaN or infinity.",
            "The wrench is frozen: it repeats one value.",
            "The joint states stopped arriving.",
            "The joint states hold NaN or infinity.",
            "The wrench is labelled with a frame that forca does not know.",
        )[self]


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
