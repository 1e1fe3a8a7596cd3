"""The front of each kind of robot."""

from collections.abc import Callable

from forca_cli.twin.arm_front import ArmFront
from forca_cli.twin.flight_front import FlightFront
from forca_cli.twin.front import Front
from forca_core.config import BodyName, CellConfig
from forca_skills.ros.node import GraphNode

FRONTS: dict[BodyName, Callable[[GraphNode, CellConfig], Front]] = {
    "arm": ArmFront,
    "aerial": FlightFront,
}
