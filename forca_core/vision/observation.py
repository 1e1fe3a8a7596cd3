"""What the camera gives, and what is made of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forca_core.pose import Array, Pose

Intrinsics = tuple[float, float, float, float]
"""fx, fy, cx, cy."""
ROBOT = 255
"""The label of the pixels that show the robot, or its load."""


@dataclass(frozen=True)
class Frame:
    """Colour, and depth aligned to it in millimetres, where 0 means no data."""

    time: float
    color: Array
    depth_mm: Array
    intrinsics: Intrinsics

    @cached_property
    def nearest(self) -> float:
        return 0.001 * float(self.depth_mm.min(initial=65535, where=self.depth_mm > 0))


@dataclass(frozen=True)
class Observation:
    """`labels` gives each pixel the `id` of its entry in `segments`, `ROBOT`, or 0.

    `segments` is plain data, because it crosses into the sandbox as JSON. `obstacles` are rows of
    a point and its normal, which is zero at edges and on thin things.
    """

    frame: Frame
    camera: Pose
    labels: Array
    segments: dict[str, list[dict[str, Any]]]
    obstacles: Array
    error: float
    """Of the camera's calibration."""


def deproject(depth_mm: Array, intrinsics: Intrinsics, camera: Pose) -> Array:
    """Each pixel's point in `world`; NaN where there is no depth."""
    depth = np.where(depth_mm > 0, depth_mm * np.float32(0.001), np.float32(np.nan))
    fx, fy, cx, cy = intrinsics
    v, u = (np.arange(size, dtype=np.float32) for size in depth.shape)
    world = np.empty((*depth.shape, 3), np.float32)
    rows = zip(camera.rotation.tolist(), camera.position.tolist(), strict=True)
    for axis, ((right, down, ahead), origin) in enumerate(rows):
        rays = (u - cx) * (right / fx) + ((v[:, None] - cy) * (down / fy) + ahead)
        world[..., axis] = rays * depth + origin
    return world


def project(points: Array, intrinsics: Intrinsics, camera: Pose) -> tuple[Array, Array, Array]:
    """The column, row and depth of points in `world`."""
    fx, fy, cx, cy = intrinsics
    x, y, z = ((points - camera.position) @ camera.rotation).T
    return fx * x / z + cx, fy * y / z + cy, z
