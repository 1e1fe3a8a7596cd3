"""In the workshop: a hammer from a pegboard into a basket, then a wrench onto a high shelf."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_sim.air.furniture import Bin, Place, box, placed, table
from forca_sim.air.hand_tools import OFF_THE_BOARD, Hanging, block, wrench
from forca_sim.air.room import PUT_BACK, WORKSHOP, Room
from forca_sim.scene import Allowed

HANGING = ("hammer", "mallet", "chisel")
OTHERS = ("mallet", "chisel", "file", "level", "tin0", "tin1")
SHELF = (0.4, 1.0, 0.025)
STAYS_WITHIN = 0.03
FALLING_SPEED = 1.0
"""Reached after a fall of 5 cm."""
FLAT = 0.02
"""Of a wrench that lies on the shelf itself, the middle is no higher above it."""
WATCH_EVERY = 0.01


class AirTwoObjects(Room):
    PLAN = WORKSHOP
    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "hammer_mass": (0.1, 3.0),
        "wrench_mass": (0.05, 3.0),
        "friction": (0.2, 1.2),
        "shelf_height": (1.0, 2.0),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        super().__init__(conditions, rng)
        first, second, third, _ = rng.permutation(4).tolist()
        workplace = self.by_wall(first, rng.uniform(-0.45, 0.45), 0.0, 0.65)
        self._hang_tools(workplace.at(-0.03, z=rng.uniform(1.35, 1.55)), conditions, rng)
        self._lay_tools(workplace.at(-0.33, z=rng.uniform(0.75, 0.92)), conditions, rng)

        stand = self.by_wall(second, rng.uniform(-0.45, 0.45), 0.42, 0.5).at(
            z=rng.uniform(0.55, 0.8), yaw=rng.uniform(-0.15, 0.15)
        )
        self.basket = Bin(
            stand.at(-0.03, rng.uniform(-0.1, 0.1), yaw=rng.uniform(-0.2, 0.2)),
            (rng.uniform(0.42, 0.46), rng.uniform(0.3, 0.34), rng.uniform(0.1, 0.13)),
            "blue",
        )
        self.furniture += [table(stand, 0.6, 0.7), self.basket.mjcf]

        self.shelf = self.by_wall(third, rng.uniform(-0.45, 0.45), SHELF[0] / 2, 0.6).at(
            z=conditions["shelf_height"]
        )
        self.furniture += [
            placed(self.shelf, box(SHELF, (0, 0, -SHELF[2] / 2 - drop), "cyan"))
            for drop in (0.0, rng.uniform(0.4, 0.5))
        ]
        for index, y in enumerate(rng.permutation([-0.32, 0.0, 0.32])[:2]):
            spot = self.shelf.at(0.04, y + rng.uniform(-0.03, 0.03), yaw=rng.uniform(-0.3, 0.3))
            self.add(f"tin{index}", spot, block(("green", "purple")[index], (0.16, 0.2, 0.04), 0.3))

    def _hang_tools(
        self, board: Place, conditions: Mapping[str, Any], rng: np.random.Generator
    ) -> None:
        """`board` is on the pegboard's face, at about the height of the pegs."""
        self.furniture.append(placed(board, box((0.03, 1.0, 0.65), (0.015, 0, -0.1), "wood")))
        hammer = Hanging(
            (0.03, rng.uniform(0.1, 0.12), 0.03),
            (0.024, rng.uniform(0.026, 0.032), rng.uniform(0.24, 0.29)),
        )
        tools = (
            (hammer, "red", conditions["hammer_mass"]),
            (Hanging((0.045, 0.11, 0.05), (0.022, 0.022, 0.26)), "green", 0.45),
            (Hanging((0.028, 0.04, 0.1), (0.006, 0.014, 0.14)), "purple", 0.15),
        )
        middle = rng.uniform(-0.15, 0.15)
        for name, (tool, color, mass), y in zip(
            HANGING, tools, rng.permutation([-0.2, 0.0, 0.2]), strict=True
        ):
            spot = board.at(-OFF_THE_BOARD, middle + y, rng.uniform(-0.05, 0.05))
            self.furniture.append(placed(spot, tool.pegs))
            self.add(name, spot, tool.geoms(color, mass, conditions["friction"]))

    def _lay_tools(
        self, bench: Place, conditions: Mapping[str, Any], rng: np.random.Generator
    ) -> None:
        self.furniture.append(table(bench, 0.64, 1.3))
        size = (rng.uniform(0.2, 0.25), rng.uniform(0.012, 0.016))
        tools = {
            "wrench": wrench("yellow", *size, conditions["wrench_mass"], conditions["friction"]),
            "file": block("purple", (0.22, 0.025, 0.012), 0.2),
            "level": block("green", (0.25, 0.025, 0.045), 0.25),
        }
        middle = rng.uniform(-0.2, 0.2)
        for (name, geoms), y in zip(
            tools.items(), rng.permutation([-0.26, 0.0, 0.26]), strict=True
        ):
            turn = rng.uniform(-0.6, 0.6) + np.pi * rng.integers(2)
            self.add(name, bench.at(rng.uniform(-0.15, -0.05), middle + y, yaw=turn), geoms)

    def put_back(self, name: str) -> float:
        return 0.002 if name in HANGING else PUT_BACK

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        pose = super().start(model, data, rng)
        self._hammer_done = self._out_of_order = self._dropped = False
        self._watched = 0.0
        self._speeds = [data.joint(name).qvel for name in ("hammer", "wrench")]
        return pose

    def step(self, time: float, force: float) -> None:
        if time < self._watched + WATCH_EVERY:
            return
        self._watched = time
        self._dropped |= any(speed[2] < -FALLING_SPEED for speed in self._speeds)
        if not self._hammer_done:
            self._hammer_done = self._in_basket() and self.let_go("hammer")
            self._out_of_order |= not self.undisturbed("wrench", STAYS_WITHIN)

    def score(self, trace: Trace) -> dict[str, Any]:
        x, y, z = self.shelf.local(self.middle("wrench"))
        figures = {
            "in_basket": self._in_basket(),
            "on_shelf": bool(abs(x) < SHELF[0] / 2 and abs(y) < SHELF[1] / 2 and 0 < z < FLAT),
            "let_go": self.let_go("hammer") and self.let_go("wrench"),
            "in_order": not self._out_of_order,
            "not_dropped": not self._dropped,
            "others_stay": all(self.undisturbed(name, STAYS_WITHIN) for name in OTHERS),
        }
        return {"success": all(figures.values()), **figures}

    def _in_basket(self) -> bool:
        return self.basket.holds(self.middle("hammer"))
