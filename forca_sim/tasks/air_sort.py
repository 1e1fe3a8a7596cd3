"""In the hall: one bottle of eight has a black cap, and goes into the bin of its colour."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from forca_core.metrics import Trace
from forca_sim.air.furniture import COLORS, Bin, Place, bottle, box, placed, table
from forca_sim.air.room import HALL, Room
from forca_sim.scene import Allowed

KINDS = ("red", "green", "blue")
STATIONS = ((0, 0.0), (2, 0.0), (1, -0.45), (1, 0.45), (3, -0.45), (3, 0.45))
"""Each wall, and how far along it a piece of furniture may stand."""
RACK = (0.4, 1.0)
CARTON = (0.12, 0.26)
BEHIND = 0.2
"""From a carton's middle to the bottle that it hides."""
CAP_HEIGHT = 0.025


class Spot(NamedTuple):
    place: Place
    hidden: bool


class AirSort(Room):
    PLAN = HALL
    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "mass": (0.03, 4.0),
        "diameter": (0.03, 0.08),
        "hiding": (0.0, 1.0),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        super().__init__(conditions, rng)
        walls = [
            self.by_wall(wall, along + rng.uniform(-1, 1) * (0.06 if along else 0.3), 0.0, 0.6)
            for wall, along in (STATIONS[index] for index in rng.permutation(len(STATIONS)))
        ]
        self.bins = self._set_bins(walls[0], rng)
        spots = [spot for wall in walls[1:3] for spot in self._set_rack(wall, rng)]
        spots += [spot for wall in walls[3:5] for spot in self._set_table(wall, rng)]
        spots = [spots[index] for index in rng.permutation(len(spots))]
        self.hidden = bool(conditions["hiding"] > 0.5)
        spots.sort(key=lambda spot: spot.hidden != self.hidden)

        # Others share the target's colour, so that only the cap tells it.
        colors = (rng.permutation(KINDS).tolist() * 3)[: len(spots)]
        colors[1:] = rng.permutation(colors[1:]).tolist()
        self.color, self.others = colors[0], [f"bottle{k}" for k in range(1, len(spots))]
        for name, color, spot in zip(("target", *self.others), colors, spots, strict=True):
            radius, height = conditions["diameter"] / 2, rng.uniform(0.17, 0.2)
            cap = _cap("black" if name == "target" else "white", 0.55 * radius, height)
            self.add(name, spot.place, bottle(color, radius, height, conditions["mass"]) + cap)

    def _set_bins(self, wall: Place, rng: np.random.Generator) -> dict[str, Bin]:
        top = wall.at(-0.4, z=rng.uniform(0.7, 0.95), yaw=rng.uniform(-0.1, 0.1))
        inside = (rng.uniform(0.24, 0.28), rng.uniform(0.26, 0.3), rng.uniform(0.07, 0.09))
        bins = {
            color: Bin(top.at(rng.uniform(-0.1, -0.05), y), inside, color)
            for color, y in zip(rng.permutation(KINDS).tolist(), (-0.38, 0.0, 0.38), strict=True)
        }
        self.furniture += [table(top, 0.6, 1.2), *(each.mjcf for each in bins.values())]
        return bins

    def _set_rack(self, wall: Place, rng: np.random.Generator) -> list[Spot]:
        """One bottle on the middle board, under the top one, and one on top."""
        (depth, width), foot = RACK, wall.at(-0.03 - RACK[0] / 2)
        middle = rng.uniform(0.7, 0.85)
        levels = (0.2, middle, middle + rng.uniform(0.48, 0.55))
        boards = "".join(box((depth, width, 0.025), (0, 0, z - 0.0125), "wood") for z in levels)
        posts = "".join(
            box((0.03, 0.03, levels[2]), (i * depth / 2, j * width / 2, levels[2] / 2), "grey")
            for i in (-1, 1)
            for j in (-1, 1)
        )
        self.furniture.append(placed(foot, boards + posts))
        return [
            Spot(foot.at(rng.uniform(-0.13, -0.05), rng.uniform(-0.3, 0.3), z), hidden=False)
            for z in levels[1:]
        ]

    def _set_table(self, wall: Place, rng: np.random.Generator) -> list[Spot]:
        """Two bottles. A carton stands between the room's middle and one of them, or both."""
        top = wall.at(-0.39, z=rng.uniform(0.7, 0.9))
        self.furniture.append(table(top, 0.72, 1.2))
        spots = []
        for y, hidden in zip(
            rng.permutation([-0.27, 0.27]), (True, rng.random() < 0.4), strict=True
        ):
            x = rng.uniform(0.06, 0.11) if hidden else rng.uniform(-0.28, -0.2)
            place = top.at(x, y + rng.uniform(-0.03, 0.03))
            if hidden:
                height = rng.uniform(0.33, 0.37)
                front = place._replace(yaw=math.atan2(place.y, place.x)).at(-BEHIND)
                carton = box((*CARTON, height), (0, 0, height / 2), "orange")
                self.furniture.append(placed(front, carton))
            spots.append(Spot(place, hidden))
        return spots

    def score(self, trace: Trace) -> dict[str, Any]:
        figures = {
            "in_its_bin": self.bins[self.color].holds(self.middle("target")),
            "let_go": self.let_go("target"),
            "others_stay": all(
                self.undisturbed(name) and self.upright(name) for name in self.others
            ),
        }
        return {"success": all(figures.values()), **figures, "hidden": self.hidden}


def _cap(color: str, radius: float, on: float) -> str:
    return f"""<geom type="cylinder" fromto="0 0 {on} 0 0 {on + CAP_HEIGHT}" size="{radius}"
                     mass="0.003" rgba="{COLORS[color]}" friction="0.7" priority="1" condim="4"/>"""
