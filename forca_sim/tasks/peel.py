"""A cucumber with bumps that the camera does not see, to be peeled along its top."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core import vec
from forca_core.metrics import Trace
from forca_core.pose import Array, Pose
from forca_core.vec import Vec
from forca_sim.rounded import Rounded, stations
from forca_sim.scene import Allowed
from forca_sim.workpiece import Workpiece

CELLS = 120
ENDS = 0.025
"""This much of each end is not scored."""
BUMP_WIDTHS = (0.025, 0.04)
PRESSURES = (4.5, 7.5)
"""Newtons: under the first the blade skips, and past the second it gouges."""
ASKEW = math.radians(30)
"""The most that the blade may be turned or tilted and still cut, and the strip be off the top."""
BOARD = 0.06
WHOLE = 0.95
MOST_GOUGED = 0.02
SKIN, PEELED, GOUGED = range(3)
COLORS = np.array([(0, 0, 0, 0), (0.82, 0.93, 0.62, 1), (0.62, 0.36, 0.12, 1)])
HALF_WIDTHS = np.array([0.005, 0.005, 0.007])


class Peel(Workpiece):
    """`userdata` holds the state of each short cell of the strip, and then the angle of each."""

    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "stiffness": (200, 20e3),
        "friction": (0.05, 1.5),
        "bumps": (0, 0.005),
    }
    TOOL = "peeler"
    CONTACT_FORCE = 0.8

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        length, self._radius = rng.uniform(0.21, 0.26), rng.uniform(0.019, 0.024)
        x, span = stations() * length, 2 * stations() - 1
        cap = np.sqrt(1 - (1 - np.minimum(x, length - x) / 0.018).clip(0, 1) ** 2)
        radius = self._radius * (1 + rng.uniform(-0.08, 0.08) * span - 0.06 * span**2)
        bow = rng.uniform(-0.012, 0.012) * (span**2 - 0.5)
        relief = conditions["bumps"] * _bumps(x, rng)
        shape = Rounded(length, radius * cap, bow, relief * cap)
        self._lay(shape, BOARD + self._radius, conditions, rng)
        self._cell = length / CELLS
        self._cells = (np.arange(CELLS) + 0.5) * self._cell

    def _memory(self) -> int:
        return 2 * CELLS

    def _looks(self) -> str:
        half = self._shape.length / 2
        cells = "".join(
            f"""<geom name="cell{index}" type="box" size="{0.6 * self._cell} 0.005 0.0003"
                  pos="{x} 0 0.01" euler="0.1 0 0" class="look"/>"""
            for index, x in enumerate(self._cells)
        )
        return f"""
          <geom name="cucumber" type="mesh" mesh="work" rgba="0.13 0.42 0.14 1" class="look"/>{cells}
          <geom type="box" size="{half + 0.03} 0.07 {BOARD / 2}" rgba="0.8 0.76 0.7 1"
                pos="{half} 0 {-self._radius - BOARD / 2}" class="fixed"/>"""

    def _rub(self, before: Vec, point: Vec, normal: Vec, pressure: float) -> None:
        """A cell is cut as the blade passes its middle."""
        low, high = sorted((round(before[0] / self._cell), round(point[0] / self._cell)))
        if low == high or pressure < PRESSURES[0]:
            return
        angle = math.atan2(normal[1], normal[2])
        blade, _, shaft = (vec.unrotate(self._R_WP, axis) for axis in self._pad_rotation())
        square = min(
            abs(vec.dot(blade, (0.0, math.cos(angle), -math.sin(angle)))),
            -vec.dot(shaft, (0.0, math.sin(angle), math.cos(angle))),
        )
        if pressure > PRESSURES[1] or square > math.cos(ASKEW):
            cut = GOUGED if pressure > PRESSURES[1] else PEELED
            states, angles = self._state.reshape(2, CELLS)[:, low:high]
            angles[states < cut], states[states < cut] = angle, cut

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        data.userdata[:] = SKIN
        return super().start(model, data, rng)

    def dress(self, model: Any, data: Any) -> None:
        states, angles = data.userdata.reshape(2, CELLS)
        first, kinds = model.geom("cell0").id, states.astype(int)
        cells = slice(first, first + CELLS)
        model.geom_pos[cells] = self._shape.seen(self._cells, angles)[0]
        model.geom_quat[cells, :2] = np.column_stack([np.cos(angles / 2), -np.sin(angles / 2)])
        model.geom_rgba[cells], model.geom_size[cells, 1] = COLORS[kinds], HALF_WIDTHS[kinds]

    def score(self, trace: Trace) -> dict[str, Any]:
        figures = self._strokes.figures()
        scored = np.minimum(self._cells, self._shape.length - self._cells) > ENDS
        states, angles = self._state.reshape(2, CELLS)[:, scored]
        peeled = float(((states == PEELED) & (np.abs(angles) < ASKEW)).mean())
        gouged = float((states == GOUGED).mean())
        success = peeled >= WHOLE and gouged <= MOST_GOUGED and figures.strokes == 1
        return {"success": success, "peeled": peeled, "gouged": gouged, **figures._asdict()}


def _bumps(x: Array, rng: np.random.Generator) -> Array:
    """Bumps end to end, from a third to one unit high, about a mean of 0."""
    count = 2 + int(x[-1] / BUMP_WIDTHS[0])
    edges = rng.uniform(*BUMP_WIDTHS, count + 1).cumsum() - rng.uniform(1, 2) * BUMP_WIDTHS[1]
    index, phase = np.divmod(np.interp(x, edges, np.arange(count + 1)), 1)
    heights = rng.uniform(1 / 3, 1, count + 1)[index.astype(int)] * np.sin(math.pi * phase) ** 2
    return heights - heights.mean()
