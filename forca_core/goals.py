"""What can be asked of a cell, and what comes back.

A program's calls and ROS goals both pass through these, so each is validated in one place.
The fields match those in `forca_msgs`; 0 stands for "the default".
"""

from typing import Annotated

from pydantic import Field

from forca_core.config import Direction, Orientation, Strict
from forca_core.vec import ZERO, Vec

Amount = Annotated[float, Field(ge=0, le=1e6)]
Component = Annotated[float, Field(ge=-1e6, le=1e6)]
Bounded = tuple[Component, Component, Component]


class Move(Strict):
    """To `position`, or by it if `relative`; without `turn` the orientation stays."""

    position: Bounded
    quaternion: Orientation = (0.0, 0.0, 0.0, 1.0)
    relative: bool = False
    turn: bool = False
    speed: Amount = 0.0
    max_force: Amount = 0.0


class Probe(Strict):
    direction: Direction
    distance: Annotated[float, Field(gt=0, le=1)]
    force: Annotated[float, Field(ge=1.5)]
    speed: Amount = 0.0


class Strike(Strict):
    direction: Direction
    speed: Annotated[float, Field(ge=0.05, le=10)]
    distance: Annotated[float, Field(gt=0, le=1)]


class Servo(Strict):
    rate: Annotated[float, Field(ge=10, le=500)]


class Setpoint(Strict):
    velocity: Bounded = ZERO
    angular: Bounded = ZERO
    press: Bounded = ZERO


class Grip(Strict):
    """`force` is on each finger: half of what the WSG-50 calls its grasping force."""

    width: Annotated[float, Field(ge=0, le=0.11)]
    force: Annotated[float, Field(ge=2.5, le=40)]
    speed: Annotated[float, Field(ge=0.005, le=0.42)]


class Tighten(Strict):
    force: Amount = 0.0
    torque: Amount = 0.0
    speed: Amount = 0.0


class Arrived(Strict):
    position: Vec


class Touch(Strict):
    touched: bool
    position: Vec
    stiffness: float = 0.0
    force: Vec = ZERO


class Struck(Strict):
    speed: float
    hit: bool
    impulse: float
    peak_force: float


class Grasp(Strict):
    width: float
    holding: bool


class Summary(Strict):
    """Of one bag. `duration` is the robot's time."""

    duration: float = 0.0
    peak_force: float = 0.0
    contact_loss: float = 0.0
    excess_force: float = 0.0


class Timing(Strict):
    """How well the loop kept its rate. The latencies are from a wrench to its command."""

    ticks: int = 0
    served: int = 0
    worst_gap: float = 0.0
    latency_p50: float = 0.0
    latency_p99: float = 0.0
