"""What a task gives the twin."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from forca_core.config import BodyName
from forca_core.errors import BadInput
from forca_core.metrics import Trace
from forca_core.pose import Pose

Condition = float | str | tuple[float, float]
"""A fixed value, or a range to draw from."""
Allowed = tuple[float, float] | frozenset[str]
JOINT_FRICTION_ITERATIONS = 30
"""With fewer, a joint's friction is not solved together with a grasp's, and a locked joint creeps."""


class Contact(NamedTuple):
    """Two geoms that meet with a known stiffness (N/m at each point of contact) and friction."""

    first: str
    second: str
    stiffness: float
    friction: float
    damping: float = 10.0


class Scene(ABC):
    """The hidden physics are drawn once, in `__init__`; a reset keeps them."""

    ALLOWED: ClassVar[dict[str, Allowed]]
    """Each condition, with the values for which the physics hold."""
    BODY: ClassVar[BodyName] = "arm"
    shiny: tuple[str, ...] = ()
    depth_error = 0.0
    """By how much the camera misjudges its distance to the `shiny` geoms."""
    start_width = 0.08

    @abstractmethod
    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None: ...

    @abstractmethod
    def bodies(self) -> str:
        """MJCF for the world body."""

    @abstractmethod
    def contacts(self) -> list[Contact]: ...

    @abstractmethod
    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        """Begin an episode, and say where the tool starts."""

    @abstractmethod
    def step(self, time: float, force: float) -> None:
        """Called before each physics step, with the episode's time and the last contact force."""

    @abstractmethod
    def score(self, trace: Trace) -> dict[str, Any]:
        """`success` (None where the task has no goal), and the task's own figures."""

    def ground(self) -> str:
        """MJCF for what everything stands on. Its geom is called `table`."""
        return """<geom name="table" type="plane" size="0.9 0.8 1" pos="0.5 0 0"
                        rgba="0.6 0.62 0.6 1" class="fixed"/>"""

    def assets(self) -> str:
        """MJCF for meshes and textures."""
        return ""

    def excluded(self) -> list[tuple[str, str]]:
        """Pairs of bodies that pass through each other."""
        return []

    def surfaces(self) -> list[str]:
        """Geoms that a tool's tip meets as it does the table."""
        return []

    def extend(self, spec: Any) -> None:  # noqa: B027
        """Add to the world's `mujoco.MjSpec`, before it is compiled."""

    def dress(self, model: Any, data: Any) -> None:  # noqa: B027
        """Before a picture, give the model the looks that `data.userdata` calls for."""

    @classmethod
    def validate(cls, conditions: Mapping[str, Condition]) -> None:
        for name, given in conditions.items():
            if (allowed := cls.ALLOWED.get(name)) is None:
                known = ", ".join(cls.ALLOWED)
                raise BadInput(f"This task has no condition {name!r}. It has: {known}.")
            if isinstance(allowed, frozenset):
                if given not in allowed:
                    raise BadInput(f"{name} must be {' or '.join(sorted(allowed))}, not {given!r}.")
                continue
            low, high = given if isinstance(given, tuple) else (given, given)
            if isinstance(low, str) or isinstance(high, str):
                raise BadInput(f"{name} must be a plain number in SI units, not {given!r}.")
            if not allowed[0] <= low <= high <= allowed[1]:
                span = f"{allowed[0]:g} to {allowed[1]:g}"
                raise BadInput(f"{name} must lie in {span} (SI units), not {given}.")


def draw(conditions: Mapping[str, Condition], rng: np.random.Generator) -> dict[str, float | str]:
    """One number is spent on every condition, so that fixing one leaves the rest as they were."""
    drawn: dict[str, float | str] = {}
    for name, given in sorted(conditions.items()):
        share = rng.random()
        drawn[name] = (
            given[0] + share * (given[1] - given[0]) if isinstance(given, tuple) else given
        )
    return drawn


def spaced(values: Iterable[float]) -> str:
    """Numbers as MJCF writes them."""
    return " ".join(f"{value:.9g}" for value in values)
