"""In the workshop: cartons that are heavier on one side stick out of an open rack, askew."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np

from forca_core.metrics import Trace
from forca_core.pose import Array
from forca_sim.air.furniture import Place, box, placed, table
from forca_sim.air.room import WORKSHOP, Room
from forca_sim.robot import FINGERS
from forca_sim.scene import Allowed, Contact, spaced

MOST_GAP = 0.015
MOST_ANGLE = math.radians(5)
MOST_TILT = math.radians(5)
MOST_CARTONS = 3
PITCH = 0.45
WIDTH, DEPTH, BOARD, STOREY = 1.5, 0.45, 0.04, 0.5
FINGER_STIFFNESS = 10e3
FINGER_FRICTION = 0.5
"""Of rubber on cardboard."""


class Carton(NamedTuple):
    name: str
    size: Array
    mass: float
    friction: float


class AirAlign(Room):
    PLAN = WORKSHOP
    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "cartons": (1, MOST_CARTONS + 1),
        "mass": (0.3, 10),
        "friction": (0.1, 0.8),
        "imbalance": (0, 0.3),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        super().__init__(conditions, rng)
        first, second, third, _ = rng.permutation(4).tolist()
        self.edge = self.by_wall(first, rng.uniform(-0.45, 0.45), 0.65, WIDTH / 2).at(
            z=rng.uniform(0.85, 1.35), yaw=rng.uniform(-0.15, 0.15)
        )
        """The middle of the top front edge of the cartons' shelf."""
        bench = self.by_wall(second, rng.uniform(-0.25, 0.25), 0.35, 0.6).at(z=0.8)
        locker = self.by_wall(third, rng.uniform(-0.3, 0.3), 0.25, 0.4)
        self.furniture += [
            _rack(self.edge),
            table(bench, 0.6, 1.1),
            placed(locker, box((0.5, 0.8, 1.9), (0, 0, 0.95), "grey")),
        ]
        self.cartons: list[Carton] = []
        count = min(int(conditions["cartons"]), MOST_CARTONS)
        for index in range(count):
            size = rng.uniform((0.23, 0.24, 0.16), (0.27, 0.29, 0.24))
            mass = conditions["mass"] * rng.uniform(0.8, 1.2)
            friction = conditions["friction"] * rng.uniform(0.9, 1.1)
            carton = Carton(f"carton{index}", size, mass, friction)
            front = self.edge.at(
                -rng.uniform(0.055, 0.075),
                (index - (count - 1) / 2) * PITCH + rng.uniform(-0.015, 0.015),
                yaw=rng.choice((-1, 1)) * math.radians(rng.uniform(7, 14)),
            )
            lopsided = conditions["imbalance"] * rng.choice((-1, 1))
            self.add(carton.name, front.at(size[0] / 2), _geoms(carton, lopsided))
            self.cartons.append(carton)

    def contacts(self) -> list[Contact]:
        return [
            Contact(finger, carton.name, FINGER_STIFFNESS / 4, FINGER_FRICTION, damping=2.0)
            for finger, carton in product(FINGERS, self.cartons)
        ]

    def put_back(self, name: str) -> float:
        return 0.003

    def score(self, trace: Trace) -> dict[str, Any]:
        gaps, angles, good = zip(*map(self._judge, self.cartons), strict=True)
        aligned = sum(good) / len(good)
        return {"success": all(good), "aligned": aligned, "gap": max(gaps), "angle": max(angles)}

    def _judge(self, carton: Carton) -> tuple[float, float, bool]:
        """How far the middle of its front is from the edge, how askew it is, and if all is well."""
        body = self.data.body(carton.name)
        inwards, _, up = body.xmat.reshape(3, 3).T
        x, y, z = self.edge.local(body.xpos - inwards * carton.size[0] / 2)
        angle = abs(math.remainder(math.atan2(inwards[1], inwards[0]) - self.edge.yaw, math.tau))
        stands = abs(y) < WIDTH / 2 and abs(z) < BOARD and up[2] > math.cos(MOST_TILT)
        flush = abs(x) <= MOST_GAP and angle <= MOST_ANGLE
        return float(abs(x)), angle, bool(flush and stands and self.let_go(carton.name))


def _rack(edge: Place) -> str:
    height = edge.z + STOREY
    shelves = "".join(
        box((DEPTH, WIDTH, BOARD), (DEPTH / 2, 0, z - BOARD / 2), "blue")
        for z in (-STOREY, 0.0, STOREY)
    )
    posts = "".join(
        box((0.04, 0.04, height), (x, side * (WIDTH / 2 + 0.02), STOREY - height / 2), "blue")
        for x, side in product((0.02, DEPTH - 0.02), (-1, 1))
    )
    return placed(edge, shelves + posts)


def _geoms(carton: Carton, lopsided: float) -> str:
    """It stands on its origin. Its mass is the share `lopsided` of its width off its middle."""
    name, size, mass, friction = carton
    surface = f'name="{name}" friction="{friction}" priority="1"'
    return f"""<inertial pos="{spaced(size * (0, lopsided, 0.35))}" mass="{mass}"
                         diaginertia="{spaced(mass * (size @ size - size**2) / 16)}"/>
      {box(size, (0, 0, size[2] / 2), "yellow", surface)}"""
