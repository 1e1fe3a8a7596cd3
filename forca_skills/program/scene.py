"""What `robot.observe()` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from forca_core.pose import Array, Pose
from forca_core.vision.observation import deproject


@dataclass(kw_only=True)
class Region:
    """What planes and objects have in common."""

    id: int
    """Its number in the prompt's picture. Numbers change between looks: select by geometry."""
    position: Array
    """The middle of what the camera sees of it."""
    axes: Array
    """Unit rows, from its longest side to its shortest."""
    size: Array
    """Its visible extent along each of `axes`."""
    error: float
    """How far off `position` may be, in metres. Touch it to do better."""
    color: Array
    """RGB, 0-255."""
    pixel: Array
    """(column, row) of a pixel near its middle."""
    _scene: "Scene" = field(repr=False)

    @property
    def mask(self) -> Array:
        """Its pixels, as booleans (height, width)."""
        mask: Array = self._scene._labels == self.id
        return mask

    @property
    def points(self) -> Array:
        """Its points in `world`, (n, 3)."""
        points: Array = self._scene.points[self.mask]
        return points


@dataclass(kw_only=True)
class Plane(Region):
    """A flat surface: a `Region` with a normal."""

    normal: Array
    """Unit, out of the surface. It is good to about 0.3 degrees."""


@dataclass(kw_only=True)
class Bar:
    """A straight rod, whose middle is its object's `position`."""

    axis: Array
    """Unit, along the rod."""
    length: float
    diameter: float


@dataclass(kw_only=True)
class Object(Region):
    """A `Region` that stands out from the planes. Narrow edges of furniture count too."""

    bar: Bar | None
    """The rod that fits it, if it is slender."""
    shiny: bool
    """Its depth has holes, as on bare metal. Then its distance from the camera is biased."""


class Scene:
    """One look by the fixed RGB-D camera, with the robot left out."""

    color: Array
    """RGB, uint8 (height, width, 3)."""
    depth: Array
    """Metres along the camera's z axis, (height, width); NaN where there is none."""
    camera: Pose
    """The camera in `world`: x right, y down, z forward."""
    intrinsics: tuple[float, float, float, float]
    """fx, fy, cx, cy."""
    planes: list[Plane]
    """The largest first."""
    objects: list[Object]
    """The largest first."""

    def __init__(self, reply: dict[str, Any]) -> None:
        self.color, self._depth_mm, self._labels = reply["color"], reply["depth"], reply["labels"]
        self.depth = np.where(self._depth_mm > 0, self._depth_mm * np.float32(0.001), np.nan)
        self.camera = Pose(*reply["camera"])
        self.intrinsics = tuple(reply["intrinsics"])
        self.planes = [Plane(_scene=self, **_arrays(plane)) for plane in reply["planes"]]
        self.objects = [Object(_scene=self, **_arrays(thing)) for thing in reply["objects"]]

    @cached_property
    def points(self) -> Array:
        """Each pixel's point in `world`, (height, width, 3); NaN where there is no depth."""
        return deproject(self._depth_mm, self.intrinsics, self.camera)

    def point(self, column: float, row: float) -> Array:
        """The point in `world` at a pixel. Raises ValueError where the camera has no depth."""
        u, v = round(column), round(row)
        height, width = self.depth.shape
        if not (0 <= u < width and 0 <= v < height):
            raise ValueError(f"Pixel ({u}, {v}) is outside the {width}x{height} image.")
        if np.isnan(self.depth[v, u]):
            raise ValueError(
                f"There is no depth at pixel ({u}, {v}): it is shiny, beside an edge, or too near. "
                "Use a neighbouring pixel, or the object's position."
            )
        return np.array(self.points[v, u], dtype=float)


def _arrays(fields: dict[str, Any]) -> dict[str, Any]:
    converted = {key: np.array(v) if isinstance(v, list) else v for key, v in fields.items()}
    if fields.get("bar"):
        converted["bar"] = Bar(**_arrays(fields["bar"]))
    return converted
