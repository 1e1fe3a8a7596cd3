"""MJCF for what stands in the rooms. Each piece has its own axes: x runs from its front to its back."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from forca_core.pose import Array
from forca_sim.scene import spaced

WALL = 0.005
"""Half the thickness of a container's sides."""
COLORS = {
    "red": "0.8 0.12 0.1 1",
    "green": "0.12 0.65 0.2 1",
    "blue": "0.15 0.3 0.8 1",
    "yellow": "0.9 0.8 0.12 1",
    "purple": "0.55 0.22 0.72 1",
    "orange": "0.95 0.48 0.08 1",
    "cyan": "0.12 0.72 0.78 1",
    "wood": "0.66 0.54 0.4 1",
    "white": "0.9 0.9 0.88 1",
    "grey": "0.5 0.52 0.55 1",
    "black": "0.13 0.13 0.15 1",
}


class Place(NamedTuple):
    """A position in the room, and a turn about the vertical."""

    x: float
    y: float
    z: float = 0.0
    yaw: float = 0.0

    def at(self, x: float = 0.0, y: float = 0.0, z: float = 0.0, yaw: float = 0.0) -> "Place":
        """A place given in this one's own axes."""
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        return Place(self.x + c * x - s * y, self.y + s * x + c * y, self.z + z, self.yaw + yaw)

    def local(self, point: Sequence[float] | Array) -> Array:
        """A point of the room, in this place's axes."""
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        x, y, z = np.subtract(point[:3], self[:3])
        return np.array([c * x + s * y, c * y - s * x, z])

    @property
    def mjcf(self) -> str:
        return f'pos="{spaced(self[:3])}" euler="0 0 {self.yaw}"'


def box(size: Iterable[float], middle: Iterable[float], color: str, more: str = "") -> str:
    """By its full size. Without `more` attributes, it is part of something fixed."""
    half, more = spaced(side / 2 for side in size), more or 'class="fixed"'
    return f'<geom type="box" size="{half}" pos="{spaced(middle)}" rgba="{COLORS[color]}" {more}/>'


def placed(place: Place, geoms: str) -> str:
    """Fixed things belong to the world itself, which costs a step nothing."""
    return f"<frame {place.mjcf}>{geoms}</frame>"


def table(top: Place, depth: float, width: float, color: str = "wood") -> str:
    """`top` is the middle of its surface."""
    x, y, height = depth / 2 - 0.04, width / 2 - 0.04, top.z - 0.03
    legs = "".join(
        box((0.04, 0.04, height), (i * x, j * y, height / 2 - top.z), "grey")
        for i in (-1, 1)
        for j in (-1, 1)
    )
    return placed(top, box((depth, width, 0.03), (0, 0, -0.015), color) + legs)


def tub(inside: Sequence[float], color: str, more: str = "") -> str:
    """An open box that stands on its origin."""
    x, y, z = inside
    height = z + 2 * WALL
    return box((x, y, 2 * WALL), (0, 0, WALL), color, more) + "".join(
        box((2 * WALL, y + 4 * WALL, height), (side * (x / 2 + WALL), 0, height / 2), color, more)
        + box((x, 2 * WALL, height), (0, side * (y / 2 + WALL), height / 2), color, more)
        for side in (-1, 1)
    )


class Bin(NamedTuple):
    """A fixed container. `place` is the middle of its underside."""

    place: Place
    inside: tuple[float, float, float]
    color: str

    @property
    def mjcf(self) -> str:
        return placed(self.place, tub(self.inside, self.color))

    def holds(self, middle: Array) -> bool:
        """A tall thing may stand out of it."""
        x, y, z = self.place.local(middle)
        within = abs(x) < self.inside[0] / 2 and abs(y) < self.inside[1] / 2
        return bool(within and 0 < z < max(self.inside[2], 0.13))


def bottle(color: str, radius: float, height: float, mass: float) -> str:
    """It stands on its origin. The top fifth is its neck, half as wide."""
    look = f'rgba="{COLORS[color]}" friction="0.7" priority="1" condim="4"'
    return f"""<geom type="cylinder" fromto="0 0 0 0 0 {0.8 * height}" size="{radius}"
                     mass="{0.95 * mass}" {look}/>
      <geom type="cylinder" fromto="0 0 {0.8 * height} 0 0 {height}" size="{radius / 2}"
            mass="{0.05 * mass}" {look}/>"""
