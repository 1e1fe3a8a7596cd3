"""One file for each scene, with its scorer."""

import pkgutil

from forca_sim.scene import Scene


def scene_class(name: str) -> type[Scene]:
    """The scene `drawer` is the class `Drawer` in `drawer.py`."""
    found: type[Scene] = pkgutil.resolve_name(f"{__name__}.{name}:{name.title()}")
    return found
