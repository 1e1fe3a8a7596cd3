"""In the hall: a bottle behind the two doors of a wall cabinet, and a basket that hangs opposite."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_sim.air.furniture import COLORS, Bin, Place, bottle, box, placed, table, tub
from forca_sim.air.room import HALL, RESTING_SPEED, Room
from forca_sim.scene import Allowed

OPEN = math.radians(90)
DOORS = {"left_door": 1, "right_door": -1}
BOARD = 0.018
GAP = 0.002
MAGNET_REACH = 0.003
"""The gap at which a magnet pulls with a quarter of its force."""
MAGNET_RANGE = 0.04
SWING_DECAY = 40.0
"""Seconds in which the empty basket's swing falls to 1/e."""


class AirCabinet(Room):
    """The cabinet's origin is the middle of its floor's front edge. The basket's is its hook."""

    PLAN = HALL
    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "catch_force": (0, 60),
        "pull_force": (0.1, 60),
        "mass": (0.03, 4.0),
        "diameter": (0.03, 0.08),
        "basket_mass": (0.1, 5.0),
        "swing": (0, 0.3),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        super().__init__(conditions, rng)
        self._conditions = conditions
        # Only a long wall leaves room for the robot on both sides of the cabinet.
        wall, side = int(rng.choice((1, 3))), int(rng.choice((-1, 1)))
        self._furnish_cabinet(wall, rng)
        self._hang_basket(wall + 2, side * rng.uniform(0.0, 0.65), rng)
        locker = self.by_wall(wall + 2, -side * rng.uniform(0.6, 0.8), 0.25, 0.4)
        self.furniture.append(placed(locker, box((0.5, 0.8, 1.9), (0, 0, 0.95), "grey")))

    def _furnish_cabinet(self, wall: int, rng: np.random.Generator) -> None:
        depth, half, height = rng.uniform((0.28, 0.4, 0.55), (0.32, 0.45, 0.7))
        below = self.by_wall(wall, rng.uniform(-0.22, 0.22), depth, half)
        cabinet = below.at(z=rng.uniform(1.1, 1.4))
        carcass = box((BOARD, 2 * half, height), (depth - BOARD / 2, 0, height / 2), "white")
        for side, z in ((1, -BOARD / 2), (-1, height + BOARD / 2)):
            carcass += box((depth, 2 * half, BOARD), (depth / 2, 0, z), "white")
            y = side * (half - BOARD / 2)
            carcass += box((depth, BOARD, height), (depth / 2, y, height / 2), "white")
        self._arm = half - rng.uniform(0.04, 0.06)
        handle = _handle(*rng.uniform((0.005, 0.14, 0.035), (0.008, 0.2, 0.045)))
        level, stop, mass = rng.uniform((0.14, 1.95, 1.5), (0.25, 2.2, 3.0))
        self.furniture += [placed(cabinet, carcass), table(below.at(depth - 0.26, z=0.7), 0.5, 1.2)]
        self.furniture += [
            f"""<body name="{name}" {cabinet.at(-BOARD - GAP, side * half).mjcf}>
              <joint name="{name}" axis="0 0 {-side}" range="0 {stop}" damping="0.05"
                     frictionloss="{self._conditions["pull_force"] * self._arm}" solreflimit="0.004 1"
                     solreffriction="0.004 1" solimpfriction="0.999 0.999 0.001"/>
              {_leaf(side * (half - GAP), height, mass)}
              {placed(Place(0, -side * self._arm, level), handle)}</body>"""
            for name, side in DOORS.items()
        ]
        radius, mass = self._conditions["diameter"] / 2, self._conditions["mass"]
        spot = cabinet.at(rng.uniform(0.07, 0.14), rng.uniform(-0.15, 0.15))
        self.add("bottle", spot, bottle("red", radius, rng.uniform(0.18, 0.22), mass))

    def _hang_basket(self, wall: int, along: float, rng: np.random.Generator) -> None:
        """A stiff wire bail runs from two of its sides up to the hook."""
        x, y, z = rng.uniform((0.2, 0.26, 0.07), (0.25, 0.32, 0.09)).tolist()
        out, drop, level = rng.uniform((0.4, 0.6, 0.8), (0.55, 0.8, 1.3))
        bracket = self.by_wall(wall, along, out, 0.3).at(z=level + drop)
        self._basket = Bin(Place(0, 0, -drop), (x, y, z), "green")
        mass = self._conditions["basket_mass"]
        bail = "".join(
            f"""<geom type="capsule" size="0.003" fromto="0 {side * (y / 2 + 0.005)} {z - drop} 0 0 0"
                      mass="0.015" rgba="{COLORS["black"]}"/>"""
            for side in (-1, 1)
        )
        self.furniture += [
            placed(bracket, box((out + 0.02, 0.03, 0.03), (out / 2 - 0.01, 0, 0.03), "black")),
            f"""<body name="basket" {bracket.at(yaw=rng.uniform(-0.3, 0.3)).mjcf}>
              <joint name="basket" type="ball" stiffness="0.02"
                     damping="{2 * mass * drop**2 / SWING_DECAY}"/>
              {placed(self._basket.place, tub((x, y, z), "green", f'mass="{mass / 5}"'))}{bail}</body>""",
        ]

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        self._hinges = [(data.joint(name).qpos, data.joint(name).qfrc_applied) for name in DOORS]
        towards, half = rng.uniform(0, math.tau), self._conditions["swing"] / 2
        axis = np.array([math.cos(towards), math.sin(towards), 0.0])
        data.joint("basket").qpos = (math.cos(half), *(math.sin(half) * axis))
        return super().start(model, data, rng)

    def step(self, time: float, force: float) -> None:
        for angle, torque in self._hinges:
            gap = max(0.0, angle.item()) * self._arm
            share = (1 + gap / MAGNET_REACH) ** -2 if gap < MAGNET_RANGE else 0.0
            torque[0] = -share * self._conditions["catch_force"] * self._arm if share else 0.0

    def score(self, trace: Trace) -> dict[str, Any]:
        data = self.data
        angles = {name: float(data.joint(name).qpos[0]) for name in DOORS}
        basket, R_WB = data.body("basket"), data.body("basket").xmat.reshape(3, 3)
        carried = np.cross(R_WB @ data.joint("basket").qvel, data.body("bottle").xpos - basket.xpos)
        sliding = np.linalg.norm(data.joint("bottle").qvel[:3] - carried)
        inside = self._basket.holds((self.middle("bottle") - basket.xpos) @ R_WB)
        figures = {
            "doors_open": min(angles.values()) >= OPEN,
            "rests_in_basket": inside and bool(sliding < RESTING_SPEED),
            "let_go": not any(map(self.touched, ("bottle", "basket", *DOORS))),
        }
        return {"success": all(figures.values()), **figures, **angles}


def _leaf(width: float, height: float, mass: float) -> str:
    """It reaches from its hinge, on its outer face, to -`width` along y."""
    size = (BOARD, abs(width), height + 2 * BOARD)
    return box(size, (BOARD / 2, -width / 2, height / 2), "blue", f'mass="{mass}"')


def _handle(radius: float, length: float, stand_off: float) -> str:
    look, post = f'mass="0.02" rgba="{COLORS["yellow"]}"', length / 2 - 0.012
    ends = [f"{-stand_off} 0 {-length / 2} {-stand_off} 0 {length / 2}"]
    ends += [f"0 0 {z} {-stand_off} 0 {z}" for z in (-post, post)]
    return "".join(f'<geom type="capsule" size="{radius}" fromto="{end}" {look}/>' for end in ends)
