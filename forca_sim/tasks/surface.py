"""A plate for trying force skills. It has no goal, so it has figures but no verdict."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core import vec
from forca_core.metrics import Trace, measure
from forca_core.pose import Pose
from forca_core.vec import Vec
from forca_sim.hand import Sway
from forca_sim.robot import BALL_RADIUS
from forca_sim.scene import Allowed, Contact, Scene

HALF_SIZE = 0.23
THICKNESS = 0.02
BUMP_NUMBER = math.tau / 0.06
TEXTURE_NUMBER = math.tau / 0.01
EDGE_WIDTH = 0.003


class Surface(Scene):
    """The ball meets one plane, kept tangent to the relief beneath it.

    A height field would touch at several points, which multiplies the stiffness and ripples.
    The camera sees the plate without its relief.
    """

    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "stiffness": (200, 200e3),
        "friction": (0, 1.5),
        "bumps": (0, 0.005),
        "texture": (0, 0.0005),
        "edge": (-0.003, 0.003),
        "sway": (0, 0.015),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self._conditions = conditions
        self._centre = (rng.uniform(0.5, 0.54), rng.uniform(-0.04, 0.04))
        self._level = rng.uniform(0.08, 0.12)
        self._phases = rng.uniform(0, math.tau, 2).tolist()
        self._edge_x = self._centre[0] + rng.uniform(0.04, 0.06)

    def bodies(self) -> str:
        return f"""
        <body name="plate" mocap="true" pos="{self._centre[0]} {self._centre[1]} {self._level}">
          <geom type="box" size="{HALF_SIZE} {HALF_SIZE} {THICKNESS / 2}" pos="0 0 {-THICKNESS / 2}"
                rgba="0.85 0.87 0.8 1" class="look"/>
          <geom type="box" size="{HALF_SIZE} {HALF_SIZE} 0.005" pos="0 0 -0.05" group="3" class="fixed"/>
        </body>
        <body name="tangent" mocap="true">
          <geom name="tangent" type="plane" size="1 1 1" group="3" class="look"/>
        </body>"""

    def contacts(self) -> list[Contact]:
        stiffness, friction = self._conditions["stiffness"], max(self._conditions["friction"], 1e-4)
        return [Contact("ball", "tangent", stiffness, friction)]

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        self._ball = data.geom("ball").xpos
        self._plate, self._plane = data.mocap_pos
        self._tilt = data.mocap_quat[1]
        self._sway = Sway(self._conditions["sway"], rng)
        x, y = np.add(self._centre, rng.uniform(-0.01, 0.01, 2)).tolist()
        self._height = self._relief(x, y)[0]
        self._touched = False
        self._side: tuple[Vec, Vec] | None = None
        position = (x, y, self._height + rng.uniform(0.02, 0.04))
        self._ball[:] = position
        return Pose.facing(position, (0, 0, -1), (0, 1, 0))

    def step(self, time: float, force: float) -> None:
        x, y, z = self._ball.tolist()
        height, slope_x, slope_y = self._relief(x, y)
        if force and not self._touched:
            self._touched, self._height = True, height
        lift = self._sway.at(time)
        self._plate[2] = self._level + lift
        if not (touch := self._at_the_side(x, y, z, height + lift)):
            normal = vec.unit((-slope_x, -slope_y, 1.0))
            touch = (
                vec.add_scaled((x, y, height + lift + BALL_RADIUS), normal, -BALL_RADIUS),
                normal,
            )
        self._plane[:], normal = touch
        self._tilt[:] = (1 + normal[2], -normal[1], normal[0], 0.0)

    def _at_the_side(self, x: float, y: float, z: float, top: float) -> tuple[Vec, Vec] | None:
        """The point and the normal of the rim or the side, unless the ball is on the face.

        The side reaches down to the table, since the tool's shank would meet it there.
        """
        cx, cy = self._centre
        if max(abs(x - cx), abs(y - cy)) > HALF_SIZE + 1e-9:
            nearest = (
                vec.clip(x, cx - HALF_SIZE, cx + HALF_SIZE),
                vec.clip(y, cy - HALF_SIZE, cy + HALF_SIZE),
                min(z, top),
            )
            self._side = nearest, vec.unit(vec.sub((x, y, z), nearest))
        elif self._side and (z > top or self._side[1][2] > 0):
            self._side = None
        return self._side

    def score(self, trace: Trace) -> dict[str, Any]:
        metrics = measure(*trace.columns(), [(-math.inf, math.inf)])
        return {"success": None, "surface_height": self._height, **metrics.model_dump()}

    def _relief(self, x: float, y: float) -> tuple[float, float, float]:
        """The tip's height when it just touches the resting plate, and its slopes along x and y."""
        conditions = self._conditions
        height, slope = self._level, 0.0
        waves = ((conditions["bumps"], BUMP_NUMBER), (conditions["texture"], TEXTURE_NUMBER))
        for (amplitude, number), phase in zip(waves, self._phases, strict=True):
            if amplitude:
                height += amplitude * math.sin(number * (x + y) + phase)
                slope += amplitude * number * math.cos(number * (x + y) + phase)
        across = vec.clip((x - self._edge_x) / EDGE_WIDTH, 0.0, 1.0)
        height += conditions["edge"] * (1 - math.cos(math.pi * across)) / 2
        rise = conditions["edge"] * math.pi / (2 * EDGE_WIDTH) * math.sin(math.pi * across)
        return height, slope + rise, slope
