"""The parts of mapping and planning that differ from one kind of robot to another."""

from collections.abc import Callable
from typing import NamedTuple

from forca_core.config import BodyName, CellConfig
from forca_core.planning.arm_space import ArmSpace
from forca_core.planning.flight_space import FlightSpace
from forca_core.planning.space import Space
from forca_core.vision.airspace import Airspace
from forca_core.vision.surroundings import Surroundings


class Planning(NamedTuple):
    space: Callable[[CellConfig], Space]
    surroundings: Callable[[CellConfig], Surroundings]


PLANNING: dict[BodyName, Planning] = {
    "arm": Planning(ArmSpace, Surroundings),
    "aerial": Planning(FlightSpace, Airspace),
}
