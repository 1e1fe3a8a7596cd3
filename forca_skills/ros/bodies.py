"""How the nodes attach to each kind of robot."""

from collections.abc import Callable
from typing import NamedTuple

from forca_core.config import BodyName, CellConfig
from forca_skills.ros.arm_intake import ArmIntake
from forca_skills.ros.attachment import Driver, Intake
from forca_skills.ros.driver import UrDriver
from forca_skills.ros.flight_stack import FlightIntake, FlightStack
from forca_skills.ros.node import GraphNode


class Attachment(NamedTuple):
    intake: Callable[[GraphNode, CellConfig], Intake]
    driver: Callable[[GraphNode, CellConfig], Driver]


ATTACHMENTS: dict[BodyName, Attachment] = {
    "arm": Attachment(ArmIntake, UrDriver),
    "aerial": Attachment(FlightIntake, FlightStack),
}
