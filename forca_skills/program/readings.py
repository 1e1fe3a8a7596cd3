"""What the robot's calls return."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array, Pose, numbers
from forca_skills.program.link import Rejected

NOT_BASIC = "This run has only the basic skills (--basic-skills), so {} is not available."
NO_FORCE = "This run has no force sensing (--no-force), so {} is not available."


@dataclass
class Contact:
    """The result of a probe."""

    touched: bool
    position: Array
    """The tip's position when any part of the tool first touched; else where the probe ended."""
    stiffness: float
    """N/m, of tool and surface together; 0 if nothing was touched."""
    force: Array
    """What the tool exerts now. Its sideways part tells of a slope or an edge."""


@dataclass
class Blow:
    """The result of a strike. What needs force sensing is None without it."""

    speed: float
    """The tool's, as measured just before the impact."""
    hit: bool | None = None
    """More than 5 N was felt."""
    impulse: float | None = None
    """N·s."""
    peak_force: float | None = None


@dataclass
class Grasp:
    """The state of the fingers."""

    width: float
    holding: bool
    """They are blocked while closing. That may be by one finger alone."""


@dataclass
class Proposal:
    """A way to grasp a thing: open to `opening`, go along the tool's z axis to `pose`, and close."""

    pose: Pose
    opening: float
    width: float
    """At which the fingers should meet the thing."""
    quality: float
    """0 to 1: how square, central and deep the pinch is."""
    clearance: float
    """Metres between the open gripper and everything else."""


def felt(state: dict[str, Any], name: str) -> Any:
    if name not in state:
        raise Rejected(NO_FORCE.format(name))
    return state[name]


class Tick:
    """One turn of a servo loop."""

    time: float
    """Seconds since the loop began."""

    def __init__(self, state: dict[str, Any], started: float) -> None:
        self._state = state
        self._setpoint: dict[str, list[float]] = {}
        self.time = state["time"] - started

    @property
    def position(self) -> Array:
        return np.array(self._state["position"])

    @property
    def pose(self) -> Pose:
        return Pose(self._state["position"], self._state["quaternion"])

    @property
    def velocity(self) -> Array:
        return np.array(self._state["velocity"])

    @property
    def force(self) -> Array:
        """What the tool exerts, without its own weight: pressing down reads negative z."""
        return np.array(felt(self._state, "force"))

    @property
    def torque(self) -> Array:
        """What the tool exerts, about its tip."""
        return np.array(felt(self._state, "torque"))

    @property
    def in_contact(self) -> bool:
        """True from about 1.5 N up."""
        return bool(felt(self._state, "in_contact"))

    def command(
        self,
        velocity: ArrayLike = (0, 0, 0),
        angular: ArrayLike = (0, 0, 0),
        press: ArrayLike | None = None,
    ) -> None:
        """Move until the next tick. A tick with no command holds still.

        `press` is a force for the tool to exert. It is held at 500 Hz with no gains to set, and
        velocity along it is ignored. Out of contact it first looks for a surface within 60 mm;
        if it loses the surface and finds none within 20 mm, the rollout stops.
        """
        setpoint = {
            "velocity": numbers(velocity, "velocity"),
            "angular": numbers(angular, "angular"),
        }
        if press is not None:
            setpoint["press"] = numbers(press, "press")
        self._setpoint = {name: value.tolist() for name, value in setpoint.items()}
