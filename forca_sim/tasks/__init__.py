"""One file for each scene, with its scorer."""

from forca_sim.scene import Scene
from forca_sim.tasks.drawer import Drawer
from forca_sim.tasks.surface import Surface

SCENES: dict[str, type[Scene]] = {"drawer": Drawer, "surface": Surface}
