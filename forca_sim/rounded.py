"""A long round thing, such as a vase: its shape for the camera, and for contact."""

import math

import numpy as np

from forca_core import vec
from forca_core.pose import Array
from forca_core.vec import Vec
from forca_sim.scene import spaced

SAMPLES = 601
RINGS = slice(None, None, 10)
SIDES = 48
CORES = slice(30, None, 60)


class Rounded:
    """Circles strung along x, from 0 to `length`. Angles run from +z towards +y.

    `radius`, `bow` (the middle's offset along y) and `relief` (added to the radius, and felt but
    not seen) each hold `SAMPLES` evenly spaced values. The radius is 0 at both ends.
    """

    def __init__(
        self, length: float, radius: Array, bow: Array | float = 0.0, relief: Array | float = 0.0
    ) -> None:
        self.length = length
        self._x = np.linspace(0, length, SAMPLES)
        self._radius, self._bow = radius, np.broadcast_to(bow, SAMPLES)
        self._step = length / (SAMPLES - 1)
        felt = np.column_stack([radius + relief, self._bow])
        self._pieces = np.hstack([felt[:-1], np.diff(felt, axis=0) / self._step]).tolist()

    def beneath(self, point: Vec) -> tuple[Vec, Vec] | None:
        """The felt surface in the same cross-section as `point`, and its normal."""
        x, y, z = point
        index, past = divmod(x, self._step)
        if not 0 <= index < SAMPLES - 1:
            return None
        radius, bow, flare, veer = self._pieces[int(index)]
        radius, bow = radius + flare * past, bow + veer * past
        angle = math.atan2(y - bow, z)
        side, up = math.sin(angle), math.cos(angle)
        return (x, bow + radius * side, radius * up), vec.unit((-flare - veer * side, side, up))

    def seen(self, x: Array, angle: Array) -> tuple[Array, Array]:
        """Points of the visible surface, and their normals."""
        shape = np.array([self._radius, self._bow])
        rows = np.vstack([shape, np.gradient(shape, self._step, axis=1)])
        radius, bow, flare, veer = (np.interp(x, self._x, row) for row in rows)
        side, up = np.sin(angle), np.cos(angle)
        normals = np.stack([-flare - veer * side, side, up], axis=-1)
        points = np.stack([x, bow + radius * side, radius * up], axis=-1)
        return points, normals / np.linalg.norm(normals, axis=-1, keepdims=True)

    def mesh(self, name: str) -> str:
        angles = np.linspace(0, math.tau, SIDES, endpoint=False)
        x, angle = np.meshgrid(self._x[RINGS], angles, indexing="ij")
        points, normals = self.seen(x, angle)
        here = np.arange(x.size).reshape(x.shape)
        beside = np.roll(here, -1, axis=1)
        corners = [here[:-1], here[1:], beside[1:], here[:-1], beside[1:], beside[:-1]]
        return f"""<mesh name="{name}" vertex="{spaced(points.ravel())}" inertia="shell"
          normal="{spaced(normals.ravel())}" face="{spaced(np.stack(corners, axis=-1).ravel())}"/>"""

    def core(self) -> str:
        """Unseen spheres that fill it, for the rest of the robot to hit."""
        xml = ""
        for x, y in zip(self._x[CORES], self._bow[CORES], strict=True):
            size = np.hypot(self._x - x, self._radius).min()
            xml += f'<geom size="{size}" pos="{x} {y} 0" group="3" class="fixed"/>'
        return xml


def stations() -> Array:
    """Where a `Rounded` wants its values, from 0 to 1."""
    return np.linspace(0, 1, SAMPLES)
