"""The twin of each kind of robot."""

from collections.abc import Callable

from forca_core.config import BodyName
from forca_sim.air.twin import AerialTwin
from forca_sim.gripper import Wsg50
from forca_sim.simulation import Simulation
from forca_sim.twin import Twin
from forca_sim.world import World

TWINS: dict[BodyName, Callable[[World, Wsg50 | None], Simulation]] = {
    "arm": Twin,
    "aerial": AerialTwin,
}
