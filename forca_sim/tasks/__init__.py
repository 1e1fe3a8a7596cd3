"""One file for each scene, with its scorer."""

import pkgutil

from forca_sim.own_scene import OwnScene
from forca_sim.scene import Scene


def scene_class(name: str | OwnScene) -> type[Scene]:
    """The scene `pick-place` is the class `PickPlace` in `pick_place.py`."""
    if isinstance(name, OwnScene):
        return name.scene_class()
    module, kind = name.replace("-", "_"), name.title().replace("-", "")
    found: type[Scene] = pkgutil.resolve_name(f"{__name__}.{module}:{kind}")
    return found
