"""An object on a board, to be struck so that it slides to rest on a painted band."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core.config import PERIOD
from forca_core.metrics import Trace
from forca_core.monitor import GRAVITY
from forca_core.pose import Pose
from forca_sim.scene import Allowed, Contact, Scene

BAND = 0.03
FREE_SHARE = 0.8
TOP = 0.06
HALF_WIDTH = 0.15
NEW_BLOW_SECONDS = 0.3
AT_REST = (0.002, 0.2)
"""It has stayed within this many metres for this many seconds."""
SAG = 0.0003
# Aluminium and steel: the geom, its half height, and its mass.
OBJECTS = {
    "cube": ('type="box" size="0.0142 0.0142 0.0142" rgba="0.8 0.15 0.12 1"', 0.0142, 0.0619),
    "cylinder": ('type="cylinder" size="0.03 0.015" rgba="0.15 0.3 0.75 1"', 0.015, 0.6636),
}
BOARDS = {
    "whiteboard": ((0.18, 0.28), "0.95 0.95 0.95 1"),
    "wood": ((0.35, 0.5), "0.78 0.6 0.38 1"),
}


class Knock(Scene):
    """In the board's frame the object starts near the origin, and the band lies along +y."""

    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "object": frozenset(OBJECTS),
        "board": frozenset(BOARDS),
        "distance": (0.05, 0.3),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self._geom, self._half_height, self._mass = OBJECTS[conditions["object"]]
        frictions, self._color = BOARDS[conditions["board"]]
        self._distance = conditions["distance"]
        self._friction = rng.uniform(*frictions)
        self._stiffness = rng.uniform(4.5e3, 6e3)
        self._origin = np.array([rng.uniform(0.56, 0.62), rng.uniform(-0.16, -0.12)])
        self._yaw = math.radians(rng.uniform(-8, 8))
        self._along = np.array([-math.sin(self._yaw), math.cos(self._yaw)])

    def bodies(self) -> str:
        x, y = self._origin
        return f"""
        <body name="board" pos="{x} {y} {TOP}" euler="0 0 {self._yaw}">
          <geom name="board" type="box" size="{HALF_WIDTH} 0.33 {TOP / 2}" pos="0 0.24 {-TOP / 2}"
                rgba="{self._color}" friction="{self._friction}" class="fixed"/>
          <geom type="box" size="{HALF_WIDTH} {BAND / 2} 0.0002" pos="0 {self._distance} 0"
                rgba="0.1 0.65 0.2 1" class="look"/>
        </body>
        <body name="object"><freejoint name="object"/>
          <geom name="object" {self._geom} mass="{self._mass}" friction="{self._friction}"/>
        </body>"""

    def contacts(self) -> list[Contact]:
        # A lively ball. Damping would set in at a whole step, and scatter the cube's slide by 12%.
        blows = [Contact(part, "object", self._stiffness, 0.1, 1.0) for part in ("ball", "rod")]
        # MuJoCo's stiff contacts throw a fast slider into the air, so it rests on soft springs.
        springs, damping = self._mass * GRAVITY / (4 * SAG), 2 * self._mass
        return [*blows, Contact("board", "object", springs, self._friction, damping)]

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        self._place = data.joint("object").qpos
        # A person puts it back by eye.
        half_turn = (self._yaw + math.radians(rng.uniform(-2, 2))) / 2
        x, y = self._origin + rng.uniform(-0.003, 0.003, 2)
        self._place[:] = (
            x,
            y,
            TOP + self._half_height - SAG,
            math.cos(half_turn),
            0,
            0,
            math.sin(half_turn),
        )
        self._start = self._last = self._anchor = (float(x), float(y))
        self._pushed, self._touched_at = 0.0, -math.inf
        self._still_seconds = 0.0
        self._blows: list[tuple[float, float]] = []
        position = np.add((0.33, 0.26, 0.22), rng.uniform(-0.02, 0.02, 3))
        return Pose.facing(position, (0, 0, -1), (0, 1, 0))

    def step(self, time: float, force: float) -> None:
        x, y = self._place[:2].tolist()
        if force:
            self._pushed += math.dist((x, y), self._last)
            if time - self._touched_at > NEW_BLOW_SECONDS:
                self._blows.append(self._last)
            self._touched_at = time
        self._last = (x, y)
        self._still_seconds += PERIOD
        if math.dist(self._last, self._anchor) > AT_REST[0]:
            self._anchor, self._still_seconds = self._last, 0.0

    def score(self, trace: Trace) -> dict[str, Any]:
        offset = self._place[:2] - self._origin
        miss = float(offset @ self._along - self._distance)
        travelled = math.dist(self._start, self._last)
        free = max(0.0, 1 - self._pushed / travelled) if travelled > 1e-3 else 0.0
        # A touch that hardly moves the object is no blow.
        ends = [*self._blows[1:], self._last]
        blows = sum(math.dist(*pair) > 0.005 for pair in zip(self._blows, ends, strict=False))
        resting = self._still_seconds > AT_REST[1] and self._place[2] > TOP
        success = abs(miss) <= BAND / 2 and free >= FREE_SHARE and blows == 1 and resting
        return {"success": bool(success), "miss": miss, "free_share": free, "blows": blows}
