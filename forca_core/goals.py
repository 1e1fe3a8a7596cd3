"""What can be asked of a cell, and what comes back.

A program's calls and ROS goals both pass through these, so each is validated in one place.
The fields match those in `forca_msgs`; 0 stands for "the default".
"""

from typing import Annotated

from pydantic import Field, field_validator

from forca_core.config import Direction, Orientation, Sphere, Strict
from forca_core.vec import ZERO, Vec

STROKE = 0.11
"""Metres that the fingers can open."""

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


class Travel(Strict):
    """Along a path of the tip: position and quaternion, seven numbers for each close waypoint."""

    poses: list[Component] = Field(min_length=14, max_length=7 * 5000)
    speed: Amount = 0.0

    @field_validator("poses")
    @classmethod
    def _whole(cls, poses: list[float]) -> list[float]:
        if len(poses) % 7 or any(
            max(map(abs, poses[i : i + 4])) < 0.1 for i in range(3, len(poses), 7)
        ):
            raise ValueError("each waypoint needs a position and a unit quaternion")
        return poses


class Load(Strict):
    """What the fingers carry, in the tip's frame. `weight` is in newtons, and hangs at `centre`."""

    spheres: list[Sphere] = Field(default=[], max_length=200)
    weight: Annotated[float, Field(ge=0, le=100)] = 0.0
    centre: Bounded = ZERO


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

    width: Annotated[float, Field(ge=0, le=STROKE)]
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
