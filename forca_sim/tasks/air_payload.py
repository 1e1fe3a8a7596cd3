"""In the hall: bottles and baskets to ferry from end to end, with rotors that lift only so much."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_sim.air.furniture import WALL, bottle, box, placed, table, tub
from forca_sim.air.room import HALL, Room
from forca_sim.scene import Allowed

BOTTLES, BASKETS = ("bottle0", "bottle1", "bottle2"), ("basket0", "basket1")
THINGS = (*BOTTLES, *BASKETS)
RESERVE = 0.15
DOUBT = 0.06
"""No choice of load hangs on knowing the limit better than to this share."""
GOAL_SIZE = (0.6, 1.3)
SLOTS = {"bottle": 0.22, "basket": 0.42}
"""How much of the table's width each thing has to itself."""
BAR = 0.02
STANDING = 0.02
"""A thing's foot is no higher above the table than this, even in a basket."""
PAST_THE_MIDDLE = 0.1
CARRIED_WITHIN = 0.5
GLANCE = 0.1


class AirPayload(Room):
    PLAN = HALL
    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "bottle_mass": (0.45, 0.65),
        "basket_mass": (0.2, 0.35),
        "capacity": (1, 3),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        super().__init__(conditions, rng)
        end, side = 2 * int(rng.integers(2)), 1 + 2 * int(rng.integers(2))
        bench, self.goal = (
            self.by_wall(wall, rng.uniform(-0.4, 0.4), 0.42, 0.8).at(
                z=rng.uniform(0.65, 0.85), yaw=rng.uniform(-0.08, 0.08)
            )
            for wall in (end, end + 2)
        )
        spare = self.by_wall(side, rng.uniform(-0.4, 0.4), 0.35, 0.6).at(z=rng.uniform(0.7, 0.9))
        locker = self.by_wall(side + 2, rng.uniform(-0.4, 0.4), 0.25, 0.4)
        self.furniture += [
            table(bench, 0.6, 1.6),
            table(self.goal, *GOAL_SIZE, "green"),
            table(spare, 0.6, 1.1),
            placed(locker, box((0.5, 0.8, 1.9), (0, 0, 0.95), "grey")),
        ]

        full, empty = conditions["bottle_mass"], conditions["basket_mass"]
        capacity = min(int(conditions["capacity"]), 2)
        load = empty + capacity * full
        least = load / (1 - RESERVE) * (1 + DOUBT)
        self.payload_limit = rng.uniform(least, max(least, (load + full) * (1 - DOUBT)))
        # Each basket crosses once, and each bottle that finds no room in one crosses alone.
        self.fewest_trips = len(BASKETS) + max(0, len(BOTTLES) - capacity * len(BASKETS))

        radius, height = rng.uniform(0.028, 0.034), rng.uniform(0.18, 0.21)
        inside = rng.uniform((0.13, 0.27, 0.06), (0.16, 0.3, 0.08)).tolist()
        geoms = {
            "bottle": bottle("red", radius, height, full),
            "basket": _basket(inside, height + rng.uniform(0.0, 0.02), empty),
        }
        y = -sum(SLOTS[name[:-1]] for name in THINGS) / 2
        for name in rng.permutation(THINGS).tolist():
            slot = SLOTS[kind := name[:-1]]
            spot = bench.at(rng.uniform(-0.16, -0.02), y + slot / 2 + rng.uniform(-0.02, 0.02))
            self.add(name, spot.at(yaw=rng.uniform(-0.3, 0.3)), geoms[kind])
            y += slot

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        self.trips, self._half, self._next_glance = 0, 0.0, 0.0
        return super().start(model, data, rng)

    def step(self, time: float, force: float) -> None:
        if time < self._next_glance:
            return
        self._next_glance, tip = time + GLANCE, self.data.site("tip").xpos
        if abs(tip[0]) > PAST_THE_MIDDLE and (half := np.sign(tip[0])) != self._half:
            crossed, self._half = bool(self._half), half
            self.trips += crossed and any(
                np.linalg.norm(self.middle(name) - tip) < CARRIED_WITHIN for name in THINGS
            )

    def score(self, trace: Trace) -> dict[str, Any]:
        delivered = sum(map(self._delivered, THINGS))
        return {
            "success": delivered == len(THINGS) and self.trips <= self.fewest_trips,
            "delivered": delivered,
            "trips": self.trips,
            "fewest_trips": self.fewest_trips,
            "payload_limit": self.payload_limit,
        }

    def _delivered(self, name: str) -> bool:
        x, y, z = self.goal.local(self.data.body(name).xpos)
        on_goal = abs(x) < GOAL_SIZE[0] / 2 and abs(y) < GOAL_SIZE[1] / 2 and abs(z) < STANDING
        return bool(on_goal and self.upright(name) and self.let_go(name))


def _basket(inside: list[float], height: float, mass: float) -> str:
    """It stands on its origin. Its handle, `height` high, spans its short way over its middle."""
    share = f'mass="{mass / 8}" friction="0.6"'
    x, rim = inside[0] / 2 + WALL, inside[2] + 2 * WALL
    post = height - BAR - rim
    posts = "".join(
        box((2 * WALL, BAR, post), (side * x, 0, rim + post / 2), "blue", share) for side in (-1, 1)
    )
    bar = box((2 * (x + WALL), BAR, BAR), (0, 0, height - BAR / 2), "blue", share)
    return tub(inside, "blue", share) + posts + bar
