"""In the workshop: a bottle among other things on one table, and a bin on another."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core.metrics import Trace
from forca_sim.air.furniture import Bin, bottle, box, placed, table
from forca_sim.air.room import WORKSHOP, Room
from forca_sim.scene import Allowed

OTHERS = ("green", "yellow")


class AirPick(Room):
    PLAN = WORKSHOP
    ALLOWED: ClassVar[dict[str, Allowed]] = {"mass": (0.03, 4.0), "diameter": (0.03, 0.08)}

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        super().__init__(conditions, rng)
        first, second, third, _ = rng.permutation(4).tolist()
        bench, stand = (
            self.by_wall(wall, rng.uniform(-0.45, 0.45), 0.4, 0.6).at(
                z=rng.uniform(0.7, 0.95), yaw=rng.uniform(-0.15, 0.15)
            )
            for wall in (first, second)
        )
        self._bin = Bin(
            stand.at(
                rng.uniform(-0.1, -0.05), rng.uniform(-0.15, 0.15), yaw=rng.uniform(-0.3, 0.3)
            ),
            (rng.uniform(0.22, 0.26), rng.uniform(0.28, 0.32), rng.uniform(0.07, 0.09)),
            "blue",
        )
        locker = self.by_wall(third, rng.uniform(-0.5, 0.5), 0.25, 0.4)
        self.furniture += [
            table(bench, 0.6, 1.1),
            table(stand, 0.6, 0.8),
            self._bin.mjcf,
            placed(locker, box((0.5, 0.8, 1.9), (0, 0, 0.95), "grey")),
        ]
        spots = [
            bench.at(rng.uniform(-0.2, -0.05), y + rng.uniform(-0.04, 0.04))
            for y in rng.permutation([-0.32, 0.0, 0.32])
        ]
        for color, spot in zip(("red", *OTHERS), spots, strict=True):
            radius = conditions["diameter"] / 2 if color == "red" else rng.uniform(0.025, 0.035)
            self.add(
                color, spot, bottle(color, radius, rng.uniform(0.18, 0.22), conditions["mass"])
            )

    def score(self, trace: Trace) -> dict[str, Any]:
        figures = {
            "in_bin": self._bin.holds(self.middle("red")),
            "let_go": self.let_go("red"),
            "others_stay": all(self.undisturbed(name) and self.upright(name) for name in OTHERS),
        }
        return {"success": all(figures.values()), **figures}
