"""A cabinet with one stiff drawer, whose chrome handle misleads the depth camera."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_sim.grasp import GraspScorer
from forca_sim.robot import FINGERS
from forca_sim.scene import JOINT_FRICTION_ITERATIONS, Allowed, Contact, Scene

OPEN = 0.10
TRAVEL = 0.2
RAIL_STIFFNESS = 5000.0
"""Up and down. Sideways the rails are twice as stiff."""
RAIL_FRICTION = 0.05
"""Ball-bearing rails: a drawer that is forced across them drags a little harder."""
FINGER_STIFFNESS = 20e3
_INSIDE = 'mass="0.3" rgba="0.85 0.78 0.64 1"'


class Drawer(Scene):
    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "pull_force": (0.1, 1000),
        "friction": (0.05, 1.5),
        "depth_error": (0, 0.02),
    }
    shiny = ("handle", "left_post", "right_post")

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self._pull_force, self._friction = conditions["pull_force"], conditions["friction"]
        self.depth_error = conditions["depth_error"] * rng.choice((-1, 1))
        self._front = (rng.uniform(0.78, 0.84), rng.uniform(-0.1, 0.06))
        self._yaw = math.radians(rng.uniform(-10, 10))
        self._half_width = rng.uniform(0.15, 0.19)
        self._height = rng.uniform(0.26, 0.32)
        self._bar_half_length = rng.uniform(0.055, 0.075)
        self._bar_radius = rng.uniform(0.005, 0.007)
        self._bar_offset = (
            -rng.uniform(0.03, 0.04),
            rng.uniform(-0.02, 0.02),
            rng.uniform(-0.015, 0.015),
        )

    def bodies(self) -> str:
        """In the cabinet's frame, the drawer's face is the plane x = 0 and it opens towards -x."""
        w, h, top = self._half_width, self._height, self._height + 0.085
        x, y, z = self._bar_offset
        half, span = self._bar_half_length, self._bar_half_length - 0.012
        posts = "".join(
            f"""<geom name="{name}" type="capsule" size="0.004" material="chrome" mass="0.01"
                fromto="{x} {y + side * span} {z} 0 {y + side * span} {z}"/>"""
            for name, side in (("left_post", 1), ("right_post", -1))
        )
        walls = "".join(
            f'<geom type="box" size="0.14 0.005 0.05" pos="0.158 {side * (w - 0.03)} -0.005" {_INSIDE}/>'
            for side in (1, -1)
        )
        return f"""
        <body name="cabinet" pos="{self._front[0]} {self._front[1]} 0" euler="0 0 {self._yaw}">
          <geom name="cabinet" type="box" size="0.16 {w} {top / 2}" pos="0.18 0 {top / 2}"
                rgba="0.5 0.36 0.24 1" class="fixed"/>
          <body name="drawer" pos="0 0 {h}" gravcomp="1">
            <joint name="drawer" type="slide" axis="-1 0 0" range="0 {TRAVEL}" damping="5"
                   frictionloss="{self._pull_force}" solreflimit="0.004 1" solreffriction="0.004 1"
                   solimpfriction="0.999 0.999 0.001"/>
            <joint name="drawer_y" type="slide" axis="0 1 0" stiffness="{2 * RAIL_STIFFNESS}" damping="200"/>
            <joint name="drawer_z" type="slide" axis="0 0 1" stiffness="{RAIL_STIFFNESS}" damping="150"/>
            <geom name="front" type="box" size="0.009 {w - 0.005} 0.075" pos="0.009 0 0" mass="1"
                  rgba="0.76 0.6 0.42 1"/>
            <geom type="box" size="0.14 {w - 0.03} 0.004" pos="0.158 0 -0.055" {_INSIDE}/>{walls}
            <geom name="handle" type="capsule" size="{self._bar_radius}" material="chrome" mass="0.1"
                  fromto="{x} {y - half} {z} {x} {y + half} {z}"/>{posts}
            <site name="grasp" pos="{x} {y} {z}"/>
          </body>
        </body>"""

    def excluded(self) -> list[tuple[str, str]]:
        return [("cabinet", "drawer")]

    def contacts(self) -> list[Contact]:
        return [
            Contact(finger, part, FINGER_STIFFNESS / points, self._friction)
            for finger in FINGERS
            for part, points in (
                ("handle", 1),
                ("left_post", 1),
                ("right_post", 1),
                ("front", 4),
                ("cabinet", 4),
            )
        ]

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        model.opt.noslip_iterations = JOINT_FRICTION_ITERATIONS
        joint = model.joint("drawer")
        self._slides = data.qpos[joint.qposadr[0] :][:3]
        self._drag = model.dof_frictionloss[joint.dofadr[0] :][:1]
        self._grasp = GraspScorer(data, 2 * self._bar_radius)
        position = np.add((0.58, 0.14, 0.42), rng.uniform(-0.03, 0.03, 3))
        return Pose.facing(position, (1, *rng.uniform(-0.08, 0.08, 2)), (0, 0, 1))

    def step(self, time: float, force: float) -> None:
        out, sideways, up = self._slides.tolist()
        self._drag[0] = self._pull_force + RAIL_FRICTION * RAIL_STIFFNESS * math.hypot(
            2 * sideways, up
        )
        self._grasp.step(undisturbed=out < 0.005)

    def score(self, trace: Trace) -> dict[str, Any]:
        opened = float(self._slides[0])
        return {"success": opened >= OPEN, "opened": opened, **self._grasp.figures()}
