"""A small door, hinged left or right, whose sprung lever draws a bolt out of the frame."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_sim.grasp import GraspScorer
from forca_sim.robot import FINGERS
from forca_sim.scene import JOINT_FRICTION_ITERATIONS, Allowed, Contact, Scene

OPEN = math.radians(30)
GRASP_FROM_END = 0.03
THICKNESS = 0.04
HEIGHT = 0.52
GAP = 0.003
JAMB = 0.05
BACKSET = 0.06
"""From the door's free edge to the lever's spindle."""
BOLT_STROKE = 0.012
BOLT_CLEARS = 0.9
"""The share of its stroke at which the bolt leaves the strike plate."""
BOLT_FORCE = 4.0
PRELOAD = 0.6
"""The share of `lever_force` at which the lever starts to move."""
PIN = 0.004
FINGER_STIFFNESS = 20e3
LATCH_STIFFNESS = 60e3
_INSIDE = 'mass="0" class="look" group="3"'


class Door(Scene):
    """In the frame's own axes the door's face is the plane x = 0, and it opens towards -x.

    The spindle is at y = 0, and the hinge and the lever's free end lie towards `_side` * y.
    """

    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "lever_force": (3, 100),
        "lever_travel": (0.2, 1.2),
        "stop_stiffness": (1000, 50e3),
        "pull_force": (0.1, 1000),
        "friction": (0.05, 1.5),
        "depth_error": (0, 0.02),
    }
    shiny = ("lever", "neck")

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self._conditions = conditions
        self.depth_error = conditions["depth_error"] * rng.choice((-1, 1))
        self._side = int(rng.choice((-1, 1)))
        self._spindle = (rng.uniform(0.79, 0.84), rng.uniform(0.06, 0.12) - 0.13 * self._side)
        # Turned any further, a door hinged on the right would lead the wrist into its singularity.
        self._yaw = math.radians(rng.uniform(-10, 10 if self._side > 0 else 0))
        self._to_hinge = rng.uniform(0.32, 0.38)
        self._height = rng.uniform(0.28, 0.34)
        self._length = rng.uniform(0.115, 0.135)
        self._radius = rng.uniform(0.007, 0.009)
        self._stand_off = rng.uniform(0.045, 0.055)
        self._arm = self._length - GRASP_FROM_END
        self._crank = BOLT_STROKE / 2 / math.sin(conditions["lever_travel"] / 2)

    def bodies(self) -> str:
        side, middle = self._side, self._side * (self._to_hinge - BACKSET) / 2
        half_width = (self._to_hinge + BACKSET) / 2
        beside = half_width + GAP + JAMB / 2
        frame = "".join(
            f"""<geom name="{name}" type="box" size="0.03 {half_y} {half_z}" pos="0.042 {y} {z}"
                rgba="0.5 0.36 0.24 1" class="fixed"/>"""
            for name, y, z, half_y, half_z in (
                ("latch_jamb", middle - side * beside, HEIGHT / 2, JAMB / 2, HEIGHT / 2),
                ("hinge_jamb", middle + side * beside, HEIGHT / 2, JAMB / 2, HEIGHT / 2),
                ("head", middle, HEIGHT + JAMB / 2, beside + JAMB / 2, JAMB / 2),
            )
        )
        return f"""
        <body name="frame" pos="{self._spindle[0]} {self._spindle[1]} 0" euler="0 0 {self._yaw}">
          {frame}
          <geom name="strike" type="box" size="0.005 0.015 0.03"
                pos="0.018 {-side * (BACKSET + GAP + 0.015)} {self._height}" {_INSIDE}/>
          <body name="door" pos="0 0 {self._height}" gravcomp="1">
            <joint name="door" axis="0 0 {-side}" pos="{THICKNESS / 2} {side * self._to_hinge} 0"
                   range="0 1.6" damping="0.5" solreflimit="0.004 1" solreffriction="0.004 1"
                   solimpfriction="0.999 0.999 0.001"
                   frictionloss="{self._conditions["pull_force"] * (self._to_hinge - self._arm)}"/>
            <geom name="door" type="box" size="{THICKNESS / 2} {half_width} {HEIGHT / 2 - 0.005}"
                  pos="{THICKNESS / 2} {middle} {HEIGHT / 2 - self._height}" mass="4"
                  rgba="0.76 0.6 0.42 1"/>
            {self._lever()}{self._bolt()}
          </body>
        </body>"""

    def _lever(self) -> str:
        """A pin on the spindle's crank draws the bolt, and a peg meets the end stop."""
        side, out, travel = self._side, -self._stand_off, self._conditions["lever_travel"]
        torque = self._conditions["lever_force"] * self._arm
        stiffness = (1 - PRELOAD) * torque / travel
        preload = PRELOAD * torque - BOLT_FORCE * self._crank * math.cos(travel / 2)
        stop_y = self._arm * math.cos(travel) - 2 * PIN * math.sin(travel)
        stop_z = -self._arm * math.sin(travel) - 2 * PIN * math.cos(travel)
        return f"""
        <geom name="stop" type="box" size="0.01 0.01 {PIN}" pos="0.02 {side * stop_y} {stop_z}"
              euler="{-side * travel} 0 0" {_INSIDE}/>
        <body name="lever" gravcomp="1">
          <joint name="lever" axis="{-side} 0 0" range="0 1.5" stiffness="{stiffness}"
                 springref="{-preload / stiffness}" damping="0.05" armature="0.008"
                 solreflimit="0.004 1"/>
          <geom name="neck" type="capsule" size="{self._radius}" fromto="0 0 0 {out} 0 0"
                material="chrome" mass="0.05"/>
          <geom name="lever" type="capsule" size="{self._radius}" material="chrome" mass="0.15"
                fromto="{out} 0 0 {out} {side * (self._length - self._radius)} 0"/>
          <site name="grasp" pos="{out} {side * self._arm} 0"/>
          <geom name="peg" size="{PIN}" pos="0.02 {side * self._arm} 0" {_INSIDE}/>
          <geom name="pin" size="{PIN}" {_INSIDE}
                pos="0.02 {-side * BOLT_STROKE / 2} {self._crank * math.cos(travel / 2)}"/>
        </body>"""

    def _bolt(self) -> str:
        side, end = self._side, BACKSET + GAP + BOLT_CLEARS * BOLT_STROKE
        return f"""
        <body name="bolt" gravcomp="1">
          <joint name="bolt" type="slide" axis="0 {side} 0" range="0 0.02" stiffness="10"
                 springref="{BOLT_STROKE - BOLT_FORCE / 10}" damping="20" armature="1"
                 solreflimit="0.004 1"/>
          <geom name="bolt" type="box" size="0.005 0.02 0.01" pos="0.029 {-side * (end - 0.02)} 0"
                material="chrome" mass="0.05" class="look"/>
          <geom name="lug" type="box" size="0.01 {PIN} 0.01"
                pos="0.02 {side * (2 * PIN - BOLT_STROKE / 2)} {self._crank}" {_INSIDE}/>
        </body>"""

    def excluded(self) -> list[tuple[str, str]]:
        return [("frame", "door"), ("frame", "lever")]

    def contacts(self) -> list[Contact]:
        touched = (("lever", 1), ("neck", 1), ("door", 4), ("latch_jamb", 4))
        return [
            Contact("peg", "stop", self._conditions["stop_stiffness"], 0.01),
            Contact("pin", "lug", LATCH_STIFFNESS, 0.01),
            Contact("bolt", "strike", LATCH_STIFFNESS / 4, 0.2),
            *(
                Contact(finger, part, FINGER_STIFFNESS / points, self._conditions["friction"])
                for finger in FINGERS
                for part, points in touched
            ),
        ]

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        model.opt.noslip_iterations = JOINT_FRICTION_ITERATIONS
        self._data = data
        self._fingers = [model.geom(finger).id for finger in FINGERS]
        self._angles = data.qpos[model.joint("door").qposadr[0] :][:2]
        self._grasp = GraspScorer(data, 2 * self._radius)
        self._pressed = 0.0
        position = np.add((0.56, 0.14, 0.44), rng.uniform(-0.03, 0.03, 3))
        return Pose.facing(position, (1, *rng.uniform(-0.08, 0.08, 2)), (0, 0, 1))

    def step(self, time: float, force: float) -> None:
        door, lever = self._angles.tolist()
        self._pressed = max(self._pressed, lever)
        self._grasp.step(undisturbed=door < 0.01 and lever < 0.05)

    def score(self, trace: Trace) -> dict[str, Any]:
        opened = float(self._angles[0])
        released = not np.isin(self._data.contact.geom, self._fingers).any()
        return {
            "success": opened >= OPEN and released,
            "opened": opened,
            "pressed": self._pressed / self._conditions["lever_travel"],
            "released": released,
            **self._grasp.figures(),
        }
