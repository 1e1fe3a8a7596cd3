"""The two rooms, and what every task in them shares."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import mujoco
import numpy as np

from forca_core.pose import Array, Pose
from forca_sim.air.furniture import Place, box, placed
from forca_sim.scene import Contact, Scene

HEIGHT = 2.55
RESTING_SPEED = 0.02
PUT_BACK = 0.01
"""By how much a person misses a thing's place at a reset."""
START_TIP = 0.78
"""About how far ahead of its base the robot holds its tip at the start."""


class Plan(NamedTuple):
    """Half the room's length and width, and the walls' colour."""

    x: float
    y: float
    paint: str


WORKSHOP = Plan(2.2, 1.95, "0.78 0.78 0.74 1")
HALL = Plan(2.6, 1.95, "0.72 0.76 0.8 1")


class Room(Scene):
    """A subclass furnishes it in `__init__`. Nothing stands more than 0.8 m out from a wall."""

    BODY = "aerial"
    PLAN: ClassVar[Plan]
    payload_limit = 1.6
    """Kilograms that, with the tool pointing down, take the busiest rotor to the guard's limit."""

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self.furniture: list[str] = []
        self._loose: dict[str, tuple[Place, str]] = {}
        self._pillar = self.by_wall(
            int(rng.integers(4)), float(rng.choice([-1.0, 1.0])), 0.15, 0.15
        )

    def by_wall(self, wall: int, along: float, out: float, half_width: float) -> Place:
        """On the floor, `out` from one of the four walls, and facing the room with its -x side.

        `along` runs from -1 to 1, between the places at which a thing this wide meets the corners.
        """
        plan, wall = self.PLAN, wall % 4
        ahead, aside = (plan.y, plan.x) if wall % 2 else (plan.x, plan.y)
        return Place(0, 0, 0, wall * math.pi / 2).at(ahead - out, along * (aside - half_width))

    def add(self, name: str, place: Place, geoms: str) -> None:
        """A loose thing."""
        self._loose[name] = (place, geoms)

    def middle(self, name: str) -> Array:
        """Where a loose thing's mass is."""
        position: Array = self.data.body(name).xipos
        return position

    def touched(self, name: str) -> bool:
        """By any part of the robot."""
        model = self.model
        roots = model.body_rootid[model.geom_bodyid[self.data.contact.geom]]
        pair = sorted((model.body(name).id, model.body("base").id))
        return bool((np.sort(roots, axis=1) == pair).all(axis=1).any())

    def let_go(self, name: str) -> bool:
        """It rests, and no part of the robot touches it."""
        resting = np.linalg.norm(self.data.joint(name).qvel[:3]) < RESTING_SPEED
        return bool(resting and not self.touched(name))

    def upright(self, name: str) -> bool:
        return bool(self.data.body(name).xmat[8] > 0.95)

    def undisturbed(self, name: str, within: float = 0.05) -> bool:
        return math.dist(self.data.body(name).xpos, self._started[name]) < within

    def ground(self) -> str:
        x, y, paint = self.PLAN
        walls = "".join(
            f"""<geom type="plane" size="{y if wall % 2 == 0 else x} {HEIGHT / 2} 1" rgba="{paint}"
                  pos="{x * c} {y * s} {HEIGHT / 2}" xyaxes="{s} {-c} 0 0 0 1" class="fixed"/>"""
            for wall, (c, s) in enumerate(((1, 0), (0, 1), (-1, 0), (0, -1)))
        )
        return f"""{walls}{placed(self._pillar, box((0.3, 0.3, HEIGHT), (0, 0, HEIGHT / 2), "white"))}
          <geom name="table" type="plane" size="{x} {y} 1" rgba="0.42 0.43 0.45 1" class="fixed"/>
          <geom type="plane" size="{x} {y} 1" pos="0 0 {HEIGHT}" zaxis="0 0 -1" rgba="0.9 0.9 0.9 1"
                class="fixed"/>"""

    def bodies(self) -> str:
        return "".join(self.furniture) + "".join(
            f'<body name="{name}" {place.mjcf}><freejoint name="{name}"/>{geoms}</body>'
            for name, (place, geoms) in self._loose.items()
        )

    def contacts(self) -> list[Contact]:
        return []

    def extend(self, spec: Any) -> None:
        # Most things lie still most of the time, and then cost a step nothing.
        spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        self.model, self.data = model, data
        for name in self._loose:
            data.joint(name).qpos[:2] += self.put_back(name) * rng.uniform(-1, 1, 2)
        self._started = {name: data.joint(name).qpos[:3].copy() for name in self._loose}
        yaw = rng.uniform(0, math.tau)
        ahead = np.array([math.cos(yaw), math.sin(yaw), 0.0])
        base = rng.uniform((-0.25, -0.08, 1.25), (0.25, 0.08, 1.5))
        tip = base + START_TIP * ahead - (0, 0, 0.28)
        return Pose.facing(tip, ahead - (0, 0, 0.2), (ahead[1], -ahead[0], 0))

    def put_back(self, name: str) -> float:
        return PUT_BACK

    def step(self, time: float, force: float) -> None:
        """Nothing moves by itself."""
