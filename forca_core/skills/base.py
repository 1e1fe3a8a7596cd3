"""What all skills share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from forca_core.control.drive import Drive
from forca_core.control.guard import Guard
from forca_core.goals import Arrived, Struck, Touch
from forca_core.state import State, Twist
from forca_core.vec import Vec

Outcome = Arrived | Touch | Struck


class Pressing(Protocol):
    direction: Vec

    def step(self, wanted: Vec, state: State) -> Vec:
        """The velocity along the pressing direction."""


@dataclass
class Rig:
    """The robot that a skill drives, and what earlier skills of this rollout have learnt."""

    drive: Drive
    guard: Guard
    report: Callable[[str, str], None]
    press: Callable[[Vec, "Rig", State], Pressing]
    stiffness: float | None = None
    """Of what the tool touches now, in N/m, if it was measured."""


class Skill(Protocol):
    def step(self, state: State) -> Twist | Outcome:
        """The velocity for the next period, or the outcome once the skill is done."""
