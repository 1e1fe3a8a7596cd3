"""What wiping and peeling share: a round thing on its side, that a soft tool slides over."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core import vec
from forca_core.pose import Pose
from forca_core.vec import Rot, Vec
from forca_sim.hand import Sway
from forca_sim.robot import PADS
from forca_sim.rounded import Rounded
from forca_sim.scene import Contact, Scene, spaced
from forca_sim.strokes import Strokes

SWAY_SHARES = (0.5, 0.5, 1.0)
SETTLING = 0.15
"""Of the search for where pad and work meet, per tick. A flat pad on a thin thing needs it low."""
NEAR = 0.001
END_FACE = 0.8
"""Of a normal, along the work's axis."""
CLEAR = 0.005
AWAY = (0.0, 0.0, -1.0), (1.0, 0.0, 0.0, 0.0)
UP: Vec = (0.0, 0.0, 1.0)


class Workpiece(Scene):
    """The tool's pad meets one plane, kept tangent to the work: a mesh would touch many times.

    The plane has no velocity, so friction opposes the tool's own sliding, even on work that sways.
    Strokes count from the last reset, as the state of the work does.
    Frame P is the work's, as `Rounded` has it.
    """

    TOOL: ClassVar[str]
    CONTACT_FORCE: ClassVar[float]
    start_width = 0.016

    def _lay(
        self, shape: Rounded, height: float, conditions: Mapping[str, Any], rng: np.random.Generator
    ) -> None:
        """Put the work's axis at `height`, on the camera's side of the arm."""
        self._shape, self._conditions = shape, conditions
        self._yaw = math.radians(rng.uniform(-20, 20))
        self._R_WP = vec.from_rotvec((0.0, 0.0, self._yaw))
        self._middle = (rng.uniform(0.48, 0.53), rng.uniform(-0.12, -0.07), height)
        self._origin = vec.add_scaled(self._middle, self._R_WP[0], -shape.length / 2)

    @abstractmethod
    def _looks(self) -> str:
        """The work's visible geoms. Its own mesh is called `work`."""

    @abstractmethod
    def _memory(self) -> int:
        """How many numbers of `data.userdata` hold the state of the work."""

    @abstractmethod
    def _rub(self, before: Vec, point: Vec, normal: Vec, pressure: float) -> None:
        """The contact moved from `before` to `point` in P, under a normal force of `pressure`."""

    def assets(self) -> str:
        return f'<size nuserdata="{self._memory()}"/><asset>{self._shape.mesh("work")}</asset>'

    def bodies(self) -> str:
        return f"""
        <body name="work" mocap="true" pos="{spaced(self._origin)}" euler="0 0 {self._yaw}">
          {self._shape.core()}{self._looks()}
        </body>
        <body name="tangent" mocap="true">
          <geom name="tangent" type="plane" size="1 1 1" group="3" class="look"/>
        </body>"""

    def contacts(self) -> list[Contact]:
        conditions = self._conditions
        return [Contact(self.TOOL, "tangent", conditions["stiffness"], conditions["friction"])]

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        pad = data.geom(self.TOOL)
        self._pad, self._pad_axes = pad.xpos, pad.xmat
        self._push = data.body("tool").cfrc_ext[3:]
        self._place, self._plane = data.mocap_pos
        self._tilt = data.mocap_quat[1]
        self._state = data.userdata
        sway = self._conditions.get("sway", 0.0)
        sways = [Sway(share * sway, rng) for share in SWAY_SHARES]
        self._sways = sways if sway else []
        self._strokes = Strokes(self.CONTACT_FORCE)
        offset = np.add((0.0, 0.14, self._middle[2] + 0.08), rng.uniform(-0.02, 0.02, 3))
        self._pad[:] = self._centre = vec.add(self._middle, vec.vec(offset))
        self._pad_axes[:] = np.eye(3).ravel()
        self._facing = UP
        self._point: Vec | None = None
        return Pose.facing(self._centre, (0, 0, -1), (0, 1, 0))

    def step(self, time: float, force: float) -> None:
        origin = self._origin
        if self._sways:
            x, y, z = self._sways
            self._place[:] = origin = vec.add(origin, (x.at(time), y.at(time), z.at(time)))
        was, self._centre = self._centre, tuple(self._pad.tolist())
        lowest, retreat = self._lowest(), vec.beyond(self._centre, was, self._facing)
        before, self._point = self._point, None
        p_P = vec.unrotate(self._R_WP, vec.sub(lowest, origin))
        if (found := self._shape.beneath(p_P)) is None:
            self._plane[:], self._tilt[:] = AWAY
            self._strokes.add(force, math.dist(was, self._centre), math.inf, retreat)
            return
        point, n_P = found
        p_W, n_W = vec.add(origin, vec.rotate(self._R_WP, point)), vec.rotate(self._R_WP, n_P)
        # On an end face the plane stands upright, and would cut through a pad that passes above.
        above = abs(n_P[0]) > END_FACE and math.hypot(*p_P[1:]) > math.hypot(*point[1:]) + CLEAR
        self._plane[:], self._tilt[:] = AWAY if above else (p_W, (1 + n_W[2], -n_W[1], n_W[0], 0.0))
        self._point, self._facing = point, vec.lerp(self._facing, n_W, SETTLING)
        gap = vec.beyond(lowest, p_W, n_W)
        self._strokes.add(force, math.dist(before or point, point), gap, retreat)
        if force and before and gap < NEAR:
            self._rub(before, point, n_P, vec.dot(self._push.tolist(), n_W))

    def _pad_rotation(self) -> Rot:
        xx, yx, zx, xy, yy, zy, xz, yz, zz = self._pad_axes.tolist()
        return (xx, xy, xz), (yx, yy, yz), (zx, zy, zz)

    def _lowest(self) -> Vec:
        """The point of the pad that reaches farthest towards the work."""
        R_WT, (a, b, c) = self._pad_rotation(), PADS[self.TOOL]
        x, y, z = vec.unrotate(R_WT, self._facing)
        reach = math.hypot(a * x, b * y, c * z) + 1e-12
        outwards = vec.rotate(R_WT, (a * a * x, b * b * y, c * c * z))
        return vec.add_scaled(self._centre, outwards, -1 / reach)
