"""Boxes that are heavier on one side, in front of a rack whose base they hide from the camera."""

import math
from collections import deque
from collections.abc import Mapping
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np

from forca_core import vec
from forca_core.metrics import Trace
from forca_core.monitor import GRAVITY
from forca_core.pose import Array, Pose
from forca_sim.robot import FINGERS
from forca_sim.scene import Allowed, Contact, Scene, spaced

MOST_GAP = 0.001
MOST_ANGLE = math.radians(0.5)
MOST_TILT = math.radians(2)
AT_REST = (0.0005, 0.2)
"""No corner has moved by more than this many metres in this many seconds."""
GLANCES = 4
MOST_BOXES = 3
PITCH = 0.18
HALF_LENGTH = 0.3
RACK_DEPTH = 0.1
BASE_HEIGHT = 0.035
RACK_HEIGHT = 0.14
SAG = 0.0002
FINGER_STIFFNESS = 10e3
"""Of rubber on cardboard. Box and rack meet by MuJoCo's stiff contacts."""
FINGER_FRICTION = 0.4
CORNERS = np.array(list(product((-1, 1), repeat=3)))
_BLUE = 'rgba="0.15 0.3 0.65 1" class="fixed"'


class Box(NamedTuple):
    """`place` is (x, y, yaw) in the rack's frame."""

    name: str
    half: Array
    place: Array
    mass: float
    centre_of_mass: Array
    friction: float


class Align(Scene):
    """In the rack's frame the front of its base is the plane y = 0, and the boxes lie towards -y."""

    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "boxes": (1, MOST_BOXES + 1),
        "mass": (0.4, 20),
        "friction": (0.1, 0.8),
        "imbalance": (0, 0.35),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self._origin = np.array([rng.uniform(0.52, 0.56), rng.uniform(0.12, 0.16), 0])
        self._yaw = math.radians(rng.uniform(-10, 10))
        self._R_WR = np.array(vec.from_rotvec((0, 0, self._yaw))).T
        self._boxes = []
        count = min(int(conditions["boxes"]), MOST_BOXES)
        for index in range(count):
            half = rng.uniform((0.09, 0.06, 0.055), (0.12, 0.08, 0.075)) / 2
            middle = ((index - (count - 1) / 2) * PITCH, -0.08 - half[1], 0)
            place = middle + rng.uniform(-1, 1, 3) * (0.008, 0.025, math.radians(15))
            shares = (conditions["imbalance"] * rng.choice((-1, 1)), rng.uniform(-0.1, 0.1), -0.2)
            mass = conditions["mass"] * rng.uniform(0.8, 1.2)
            friction = conditions["friction"] * rng.uniform(0.9, 1.1)
            self._boxes.append(Box(f"box{index}", half, place, mass, 2 * half * shares, friction))

    def bodies(self) -> str:
        posts = "".join(
            f"""<geom type="box" size="0.008 0.008 {RACK_HEIGHT / 2}" {_BLUE}
                  pos="{side * (HALF_LENGTH - 0.008)} {y} {RACK_HEIGHT / 2}"/>"""
            for side, y in product((-1, 1), (0.03, RACK_DEPTH - 0.008))
        )
        boxes = "".join(
            f"""<body name="{box.name}"><freejoint name="{box.name}"/>
              <inertial pos="{spaced(box.centre_of_mass)}" mass="{box.mass}"
                        diaginertia="{spaced(box.mass * (box.half @ box.half - box.half**2) / 3)}"/>
              <geom name="{box.name}" type="box" size="{spaced(box.half)}" rgba="0.74 0.56 0.34 1"/>
            </body>"""
            for box in self._boxes
        )
        return f"""
        <body name="rack" pos="{spaced(self._origin)}" euler="0 0 {self._yaw}">
          <geom name="rack" type="box" size="{HALF_LENGTH} {RACK_DEPTH / 2} {BASE_HEIGHT / 2}"
                pos="0 {RACK_DEPTH / 2} {BASE_HEIGHT / 2}" {_BLUE}/>
          <geom type="box" size="{HALF_LENGTH} {RACK_DEPTH / 2 - 0.011} 0.004"
                pos="0 {RACK_DEPTH / 2 + 0.011} {RACK_HEIGHT}" {_BLUE}/>{posts}
        </body>{boxes}"""

    def contacts(self) -> list[Contact]:
        # With more damping than these have, MuJoCo's friction overshoots, and a box wanders off.
        things = ["rack", *(box.name for box in self._boxes)]
        fingers = [
            Contact(finger, thing, FINGER_STIFFNESS / 4, FINGER_FRICTION, damping=2.0)
            for finger, thing in product(FINGERS, things)
        ]
        # MuJoCo's stiff contacts make a slider hop, so it rests on springs.
        return fingers + [
            Contact("table", box.name, box.mass * GRAVITY / (4 * SAG), box.friction, 2 * box.mass)
            for box in self._boxes
        ]

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        self._poses = [data.joint(box.name).qpos for box in self._boxes]
        self._earlier: deque[Array] = deque(maxlen=GLANCES + 1)
        self._next_glance = 0.0
        for box, pose in zip(self._boxes, self._poses, strict=True):
            # A person puts them back by eye.
            x, y, yaw = box.place + rng.uniform(-1, 1, 3) * (0.003, 0.003, math.radians(2))
            half_turn = (self._yaw + yaw) / 2
            position = self._origin + self._R_WR @ (x, y, box.half[2] - SAG)
            pose[:] = (*position, math.cos(half_turn), 0, 0, math.sin(half_turn))
        position = np.add((0.42, 0.04, 0.3), rng.uniform(-0.02, 0.02, 3))
        return Pose.facing(position, (0, 0, -1), (1, 0, 0))

    def step(self, time: float, force: float) -> None:
        """Rest is judged by places: a box that is squeezed trembles, and so has a speed."""
        if time >= self._next_glance:
            self._next_glance = time + AT_REST[1] / GLANCES
            self._earlier.append(np.array(self._poses))

    def score(self, trace: Trace) -> dict[str, Any]:
        judged = map(self._judge, self._boxes, self._poses, self._earlier[0])
        gaps, angles, good = zip(*judged, strict=True)
        aligned = sum(good) / len(good)
        return {"success": all(good), "aligned": aligned, "gap": max(gaps), "angle": max(angles)}

    def _judge(self, box: Box, pose: Array, earlier: Array) -> tuple[float, float, bool]:
        """The widest gap and the angle of the side that faces the rack, and whether all is well."""
        R_RB, corners = self._in_rack_frame(box, pose)
        facing = int(np.abs(R_RB[1]).argmax())
        side = corners[CORNERS[:, facing] * R_RB[1, facing] > 0]
        gap = float(np.abs(side[:, 1]).max())
        angle = math.atan2(abs(R_RB[0, facing]), abs(R_RB[1, facing]))
        in_front = np.abs(side[:, 0]).max() <= HALF_LENGTH and side[:, 2].min() < BASE_HEIGHT / 2
        upright = R_RB[2, 2] > math.cos(MOST_TILT)
        moved = np.linalg.norm(corners - self._in_rack_frame(box, earlier)[1], axis=1).max()
        flush = gap <= MOST_GAP and angle <= MOST_ANGLE
        return gap, angle, bool(flush and in_front and upright and moved <= AT_REST[0])

    def _in_rack_frame(self, box: Box, pose: Array) -> tuple[Array, Array]:
        """The box's rotation, and its corners."""
        w, x, y, z = pose[3:].tolist()
        R_RB = self._R_WR.T @ np.array(vec.from_quaternion((x, y, z, w))).T
        return R_RB, (pose[:3] - self._origin) @ self._R_WR + (CORNERS * box.half) @ R_RB.T
