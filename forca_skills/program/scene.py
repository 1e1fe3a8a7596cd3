"""What `robot.observe()` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array, Pose, numbers
from forca_core.vision.observation import deproject
from forca_skills.program.link import Link

Kind = TypeVar("Kind", bound="Region")


@dataclass(kw_only=True)
class Region:
    """What planes, objects and things have in common."""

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
    _labels: Array = field(repr=False)

    @property
    def mask(self) -> Array:
        """Its pixels, as booleans (height, width)."""
        mask: Array = self._labels == self.id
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


@dataclass(kw_only=True)
class Thing(Region):
    """A `Region` as an upright box round all of it, down to what it stands on.

    Its `position` is that box's middle, and its `axes` are its long side, its short side, and up.
    """

    _key: int = field(repr=False)

    @property
    def pose(self) -> Pose:
        return Pose.facing(self.position, self.axes[2], self.axes[0])

    @property
    def top(self) -> float:
        return float(self.position[2] + self.size[2] / 2)

    @property
    def bottom(self) -> float:
        return float(self.position[2] - self.size[2] / 2)


class Scene:
    """One look by an RGB-D camera, with the robot left out."""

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

    def __init__(self, reply: dict[str, Any], link: Link) -> None:
        self.color, self._depth_mm = reply["color"], reply["depth"]
        self._link, self._look = link, reply["look"]
        self.depth = np.where(self._depth_mm > 0, self._depth_mm * np.float32(0.001), np.nan)
        self.camera = Pose(*reply["camera"])
        self.intrinsics = tuple(reply["intrinsics"])
        self.planes = self._regions(Plane, reply, "planes")
        self.objects = self._regions(Object, reply, "objects")

    @cached_property
    def things(self) -> list[Thing]:
        """All that stands above the table, split by colour and shape; the largest first."""
        return self._segment()

    def segment(
        self, point: ArrayLike | None = None, box: ArrayLike | None = None, words: str | None = None
    ) -> Thing:
        """The thing at a `point` (column, row), or in a `box` (left, top, right, bottom) of the image.

        A box joins parts of several colours. `words` name it, but only where the cell has SAM 3.
        """
        if point is None and box is None and not words:
            raise ValueError("Give a point, a box or words.")
        return self._segment(
            point=None if point is None else numbers(point, "point", 2).tolist(),
            box=None if box is None else numbers(box, "box", 4).tolist(),
            words=words,
        )[0]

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

    def _segment(self, **prompt: Any) -> list[Thing]:
        reply = self._link.ask("segment", goal={"look": self._look, **prompt})
        return self._regions(Thing, reply, "things")

    def _regions(self, kind: type[Kind], reply: dict[str, Any], name: str) -> list[Kind]:
        return [kind(_scene=self, _labels=reply["labels"], **_arrays(each)) for each in reply[name]]


def _arrays(fields: dict[str, Any]) -> dict[str, Any]:
    converted = {key: np.array(v) if isinstance(v, list) else v for key, v in fields.items()}
    if fields.get("bar"):
        converted["bar"] = Bar(**_arrays(fields["bar"]))
    return converted
