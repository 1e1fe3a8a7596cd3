"""How far the tool stays from the arm that carries it. A folded wrist can bring the two together."""

import math
from collections.abc import Sequence

import numpy as np

from forca_core.config import CellConfig, Sphere
from forca_core.kinematics import Frame
from forca_core.pose import Array
from forca_core.state import Joints

INNER_SEGMENTS = 5
"""From the base to the forearm. The wrist's own links cannot meet the tool."""
MARGIN = 0.008
SPACING = 0.025
"""Between a box's points. A link can bulge 4 mm in between them, which the margin covers."""


def outline(config: CellConfig) -> Array:
    """Rows of x, y, z from the tip, and radius. A box stands in for the looser spheres round it."""
    spheres, points = np.array(config.envelope), []
    for middle, axes, size in config.solids:
        centre, half = np.subtract(middle, (0, 0, config.tool.length)), np.divide(size, 2)
        spheres = spheres[(np.abs((spheres[:, :3] - centre) @ np.transpose(axes)) > half).any(1)]
        steps = (np.linspace(-reach, reach, 1 + math.ceil(2 * reach / SPACING)) for reach in half)
        lattice = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 3)
        points.append(np.pad(centre + lattice @ axes, ((0, 0), (0, 1))))
    return np.vstack([spheres, *points])


class OwnBody:
    def __init__(self, config: CellConfig) -> None:
        self._chain, self._tool = config.chain, outline(config)
        self._measured: Joints = self._chain.home
        self.carry(())

    def carry(self, load: Sequence[Sphere]) -> None:
        chain, spheres = self._chain, np.vstack([self._tool, np.reshape(load, (-1, 4))])
        self._centres = spheres[:, :3]
        self._touching = spheres[:, 3:] + chain.radii[:INNER_SEGMENTS] + MARGIN
        # The most that the gap can shrink, for each radian between two sets of joints.
        farthest = chain.reach + float(np.linalg.norm(self._centres, axis=1).max())
        self._closing, self._gap = math.sqrt(len(chain.links)) * farthest, 0.0

    def gap(self, joints: Joints, frames: list[Frame]) -> float:
        """Exact where it is negative. Else it may be too small, which spares most measurements."""
        if (least := self._gap - self._closing * math.dist(joints, self._measured)) > 0:
            return least
        corners = np.array(self._chain.corners(frames)[: INNER_SEGMENTS + 1])
        starts, axes = corners[:-1], corners[1:] - corners[:-1]
        position, rotation = frames[-1]
        offsets = (self._centres @ rotation + position)[:, None] - starts
        shares = ((offsets * axes).sum(axis=2) / (axes * axes).sum(axis=1)).clip(0, 1)
        apart = np.sqrt(((offsets - shares[..., None] * axes) ** 2).sum(axis=2))
        self._measured, self._gap = joints, float((apart - self._touching).min())
        return self._gap
