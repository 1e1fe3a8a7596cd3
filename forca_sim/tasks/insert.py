"""A peg in a loose holder, and a shiny block with a hole that it only just fits."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_sim.robot import FINGERS
from forca_sim.scene import Allowed, Contact, Scene, spaced

RADIUS = 0.008
LENGTH = 0.07
HOLE_DEPTH = 0.03
INSERTED = 0.025
STAVES = 12
"""A round peg's play in a polygon of this many sides varies with direction by 3.5%."""
STAVE_REACH = 0.014
FRAME_OPENING = RADIUS + 0.007
"""Half the side of the square in the block that the staves fill."""
HOLDER_PLAY = 0.002
HOLDER_FLOOR = 0.01
HOLDER_DEPTH = 0.015
FINGER_STIFFNESS = 20e3

_STAVES = tuple(f"stave{index}" for index in range(STAVES))
_LINERS = tuple(f"liner{index}" for index in range(STAVES))
_FRAME = tuple(f"block{index}" for index in range(4))


class Insert(Scene):
    """Geoms are convex, so the hole is the space that a ring of boxes leaves free.

    The peg meets the block by MuJoCo's stiff contacts. It would sink into soft ones, and then
    slip off the hole's edge as if that had a chamfer.
    """

    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "clearance": (0.0001, 0.004),
        "friction": (0.05, 1.0),
        "grip_friction": (0.05, 1.5),
        "depth_error": (0, 0.02),
    }
    shiny = (*_STAVES, *_LINERS, *_FRAME)

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self._bore = RADIUS + conditions["clearance"] / 2
        self._friction, self._grip_friction = conditions["friction"], conditions["grip_friction"]
        self.depth_error = conditions["depth_error"] * rng.choice((-1, 1))
        self._mouth = rng.uniform((0.56, 0.0, 0.04), (0.64, 0.1, 0.06))
        self._yaw = rng.uniform(0, math.tau)
        # From the hole to each side of the block, whose edges therefore do not give the hole away.
        self._sides = rng.uniform(0.03, 0.05, 4)
        self._holder = rng.uniform((0.46, -0.18), (0.54, -0.12))

    def bodies(self) -> str:
        steel = f'material="chrome" friction="{self._friction}" priority="2" class="fixed"'
        plastic = f'rgba="0.2 0.35 0.7 1" friction="{self._friction}" priority="2" class="fixed"'
        dark = 'rgba="0.05 0.05 0.06 1" class="look"'
        height, socket = self._mouth[2], RADIUS + HOLDER_PLAY
        return f"""
        <body name="block" pos="{spaced(self._mouth)}" euler="0 0 {self._yaw}">
          {_ring("stave", self._bore, STAVE_REACH, (-HOLE_DEPTH, 0), steel)}
          {_ring("liner", self._bore - 5e-5, 1e-4, (-HOLE_DEPTH, -1e-4), dark)}
          {_frame("block", FRAME_OPENING, self._sides.tolist(), (-height, 0), steel)}
          <geom name="floor" type="box" size="{FRAME_OPENING} {FRAME_OPENING} 0.005"
                pos="0 0 {-HOLE_DEPTH - 0.005}" rgba="0.05 0.05 0.06 1" class="fixed"/>
        </body>
        <body name="holder" pos="{spaced(self._holder)} {HOLDER_FLOOR}">
          {_frame("holder", socket, [0.022] * 4, (0, HOLDER_DEPTH), plastic)}
          <geom type="box" size="0.022 0.022 {HOLDER_FLOOR / 2}" pos="0 0 {-HOLDER_FLOOR / 2}" {plastic}/>
        </body>
        <body name="peg"><freejoint name="peg"/>
          <geom name="peg" type="cylinder" size="{RADIUS} {LENGTH / 2}" density="7850"
                friction="{self._grip_friction}" priority="1" rgba="0.8 0.12 0.1 1"/>
        </body>"""

    def contacts(self) -> list[Contact]:
        return [
            Contact(finger, part, FINGER_STIFFNESS / 4, 0.6)
            for finger in FINGERS
            for part in (*_FRAME, *_STAVES)
        ]

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        self._data, self._peg = data, data.geom("peg")
        self._peg_and_fingers = [{model.geom(name).id for name in ("peg", f)} for f in FINGERS]
        place = self._holder + rng.uniform(-0.5, 0.5, 2) * HOLDER_PLAY
        data.joint("peg").qpos = (*place, HOLDER_FLOOR + LENGTH / 2, 1, 0, 0, 0)
        position = np.add((0.4, 0.1, 0.28), rng.uniform(-0.02, 0.02, 3))
        return Pose.facing(position, (0, 0, -1), (0, 1, 0))

    def step(self, time: float, force: float) -> None:
        """Nothing here moves by itself."""

    def score(self, trace: Trace) -> dict[str, Any]:
        axis = self._peg.xmat[2::3]
        end = self._peg.xpos - math.copysign(LENGTH / 2, axis[2]) * axis - self._mouth
        offset = math.hypot(*end[:2])
        inserted = max(0.0, -float(end[2])) if offset < self._bore else 0.0
        held = any(set(pair) in self._peg_and_fingers for pair in self._data.contact.geom.tolist())
        success = inserted >= INSERTED and not held
        return {"success": success, "inserted": inserted, "let_go": not held, "offset": offset}


def _ring(name: str, radius: float, reach: float, heights: tuple[float, float], rest: str) -> str:
    """Boxes whose inner faces touch a circle of `radius`, and that leave no gap within `reach`."""
    middle, (low, high) = radius + reach / 2, heights
    size = (reach / 2, (radius + reach) * math.tan(math.pi / STAVES), (high - low) / 2)
    return "".join(
        f"""<geom name="{name}{index}" type="box" size="{spaced(size)}" euler="0 0 {angle}"
              pos="{middle * math.cos(angle)} {middle * math.sin(angle)} {(low + high) / 2}" {rest}/>"""
        for index, angle in enumerate(np.arange(STAVES) * math.tau / STAVES)
    )


def _frame(
    name: str, opening: float, sides: list[float], heights: tuple[float, float], rest: str
) -> str:
    """Four boxes round a square opening, out to `sides` along -x, +x, -y and +y."""
    left, right, near, far = sides
    spans = [
        ((-left, -opening), (-near, far)),
        ((opening, right), (-near, far)),
        ((-opening, opening), (-near, -opening)),
        ((-opening, opening), (opening, far)),
    ]
    return "".join(
        f"""<geom name="{name}{index}" type="box" pos="{spaced(np.mean([x, y, heights], axis=1))}"
              size="{spaced(np.ptp([x, y, heights], axis=1) / 2)}" {rest}/>"""
        for index, (x, y) in enumerate(spans)
    )
