"""What a cell is. The graph and the lockstep twin implement it; the rehearsal, only its `Body`."""

from pathlib import Path
from typing import Protocol

from forca_core.config import CameraName
from forca_core.errors import Halt
from forca_core.goals import (
    Arrived,
    Grasp,
    Grip,
    Load,
    Move,
    Probe,
    Servo,
    Setpoint,
    Strike,
    Struck,
    Summary,
    Tighten,
    Timing,
    Touch,
    Travel,
)
from forca_core.pose import Array
from forca_core.state import State
from forca_core.vision.observation import Observation


class Body(Protocol):
    """What a running program can do. A call raises `Rejected`, or `Halt` once the rollout is over."""

    def sense(self) -> State: ...

    def observe(self, camera: CameraName) -> Observation:
        """Look. The robot, with its load, is left out."""

    def heed(self, obstacles: Array, load: Load, unseen: Array | None = None) -> None:
        """Tell the guard what is around, what the fingers carry, and where unseen space begins."""

    def travel(self, goal: Travel) -> Arrived: ...

    def move(self, goal: Move) -> Arrived: ...

    def probe(self, goal: Probe) -> Touch: ...

    def strike(self, goal: Strike) -> Struck: ...

    def start_servo(self, goal: Servo) -> State: ...

    def servo(self, setpoint: Setpoint) -> State:
        """Follow `setpoint` until the next tick."""

    def tick_sent(self) -> None:
        """The program is now working on a tick, and time does not wait for it."""

    def end_servo(self) -> None: ...

    def grip(self, goal: Grip) -> Grasp: ...

    def fingers(self) -> Grasp: ...

    def wait(self, seconds: float) -> None: ...

    def zero(self) -> None: ...

    def tighten(self, limits: Tighten) -> None: ...

    def log(self, kind: str, text: str, line: int = 0) -> None:
        """Add an event to the rollout's timeline."""

    def raise_if_halted(self) -> None: ...


class Cell(Body, Protocol):
    """A body with its scene and its recorder. It outlives its rollouts."""

    def reset(self) -> None:
        """Put the scene back, and zero the sensor there."""

    def open_bag(self, folder: Path, source: str, look: float | None = None) -> None:
        """The bag begins with the images of the last look, if `look` is their time."""

    def begin(self, time_limit: float) -> None:
        """Take hold of the arm."""

    def interrupt(self, halt: Halt) -> None:
        """Stop the arm now. Safe from any thread."""

    def end(self, halt: Halt | None) -> tuple[Halt | None, Timing]:
        """Bring the arm to rest and let go of it. Returns the first halt that the cell saw."""

    def close_bag(self) -> Summary: ...
