"""One file for each scene, with its scorer."""

import pkgutil

from forca_sim.scene import Scene


def scene_class(name: str) -> type[Scene]:
    """The scene `pick-place` is the class `PickPlace` in `pick_place.py`."""
    module, kind = name.replace("-", "_"), name.title().replace("-", "")
    found: type[Scene] = pkgutil.resolve_name(f"{__name__}.{module}:{kind}")
    return found
