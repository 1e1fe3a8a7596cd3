"""A glazed vase on its side, with marks that come off under pressure and sliding."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forca_core import vec
from forca_core.metrics import CONTACT_FORCE, Trace
from forca_core.pose import Array, Pose
from forca_core.vec import Vec
from forca_sim.rounded import Rounded, stations
from forca_sim.scene import Allowed, spaced
from forca_sim.workpiece import Workpiece

MARKS = 3
DOTS = 12
DOT_RADIUS = 0.0035
FOOTPRINT = 0.018
"""The radius of the patch that the pressed sponge rubs."""
PRESSURES = (3.0, 5.0)
"""Newtons: under the first nothing comes off, and past the second it comes off no faster."""
WEAR_STEP = 0.0005
CLEAN = 0.99
MOST_LOSS = 0.05
MOST_FORCE = 15.0
GLAZE, INK = np.array([0.93, 0.93, 0.9]), np.array([0.75, 0.08, 0.12])
FAINTEST = 0.45


class Wipe(Workpiece):
    """Each mark is a row of dots, and `userdata` holds the ink that is left in each."""

    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "stiffness": (200, 20e3),
        "friction": (0.05, 1.5),
        "scrub": (0.001, 1),
        "depth_error": (0, 0.02),
        "warp": (0, 0.004),
        "sway": (0, 0.015),
    }
    TOOL = "sponge"
    CONTACT_FORCE = CONTACT_FORCE
    shiny = ("vase", *(f"dot{index}" for index in range(MARKS * DOTS)))

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self.depth_error = conditions["depth_error"] * rng.choice((-1, 1))
        length, self._belly = rng.uniform(0.27, 0.31), rng.uniform(0.068, 0.082)
        widest, u = rng.uniform(0.36, 0.42), stations()
        outline = 0.3 + 0.7 * np.exp(-(((u - widest) / 0.3) ** 2)) + 0.2 * u**12
        closed = np.minimum(1, 60 * np.minimum(u, 1 - u))
        waves = math.tau * (u * length / rng.uniform(0.07, 0.1) + rng.random())
        warp = conditions["warp"] * np.sin(waves) * closed
        shape = Rounded(length, self._belly * outline * closed + warp, relief=-warp)
        self._lay(shape, self._belly + 0.03, conditions, rng)
        self._widest = widest * length
        places = self._widest + np.linspace(-0.04, 0.04, MARKS) + rng.uniform(-0.008, 0.008, MARKS)
        x, angle = np.hstack([self._mark(place, rng) for place in places])
        self._dots, self._normals = shape.seen(x, angle)

    def _mark(self, place: float, rng: np.random.Generator) -> Array:
        """A wavy line, on the side that the camera sees."""
        along = np.linspace(-0.5, 0.5, DOTS) * rng.uniform(0.03, 0.042)
        across = 0.003 * np.sin(along * rng.uniform(120, 220) + rng.uniform(0, math.tau))
        line = (along + 1j * across) * np.exp(1j * rng.uniform(0, math.pi))
        return np.array([place + line.real, rng.uniform(-0.4, 0.1) + line.imag / self._belly])

    def _memory(self) -> int:
        return len(self._dots)

    def _looks(self) -> str:
        dots = "".join(
            f"""<geom name="dot{index}" type="cylinder" size="{DOT_RADIUS} 0.0003"
                  pos="{spaced(dot)}" zaxis="{spaced(normal)}" class="look"/>"""
            for index, (dot, normal) in enumerate(zip(self._dots, self._normals, strict=True))
        )
        return f"""
          <geom name="vase" type="mesh" mesh="work" rgba="{spaced(GLAZE)} 1" class="look"/>{dots}
          <geom type="cylinder" size="{0.36 * self._belly} 0.0005" pos="{self._shape.length} 0 0"
                zaxis="1 0 0" rgba="0.1 0.1 0.1 1" class="look"/>
          <geom type="box" size="0.05 0.05 0.035" pos="{self._widest} 0 {-self._belly - 0.015}"
                rgba="0.25 0.26 0.3 1" class="fixed"/>"""

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        data.userdata[:] = 1.0
        self._wear = 0.0
        return super().start(model, data, rng)

    def _rub(self, before: Vec, point: Vec, normal: Vec, pressure: float) -> None:
        least, full = PRESSURES
        self._wear += math.dist(before, point) * vec.clip((pressure - least) / (full - least), 0, 1)
        if self._wear > WEAR_STEP:
            under = ((self._dots - point) ** 2).sum(axis=1) < FOOTPRINT**2
            self._state[under] -= self._wear / self._conditions["scrub"]
            self._wear = 0.0

    def dress(self, model: Any, data: Any) -> None:
        first, ink = model.geom("dot0").id, data.userdata[:, None]
        shade = GLAZE + (INK - GLAZE) * (FAINTEST + (1 - FAINTEST) * ink.clip(0, 1))
        model.geom_rgba[first : first + len(ink)] = np.hstack([shade, ink > 0])

    def score(self, trace: Trace) -> dict[str, Any]:
        figures, peak = self._strokes.figures(), self._strokes.peak_force()
        removed = float((self._state <= 0).mean())
        success = removed >= CLEAN and figures.contact_loss <= MOST_LOSS and peak <= MOST_FORCE
        return {"success": success, "removed": removed, **figures._asdict()}
