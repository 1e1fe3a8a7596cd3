"""A flying robot's map of a room. Space counts as free only once a camera has seen through it."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from forca_core.config import MAX_MAP_CELLS, CellConfig, Workspace
from forca_core.kinematics import TABLE_HEIGHT
from forca_core.pose import Array
from forca_core.state import Joints
from forca_core.vision.fits import Box
from forca_core.vision.observation import Observation, project
from forca_core.vision.perceiver import thinned
from forca_core.vision.surroundings import SEEN_THROUGH, Surroundings, depth_behind, inside

CELL = 0.08
NOISE = 0.0075
"""Three sigmas of depth at 1 m. It grows with the distance squared."""
RANGE = 3.5
"""Nothing further from the camera is mapped, as solid or as free."""
VOXELS = ((0.0, 0.9, 0.012), (0.9, 1.6, 0.025), (1.6, RANGE + 0.3, 0.05))
"""From and to what distance points are kept how far apart."""
HAZE = 0.03
SHADOW_PIXELS, SHADOW_STEP_MM = 60, 50
BLOCK = 8
"""Pixels. A block sees as far as its nearest, so that thin things are not looked past."""


class Airspace(Surroundings):
    def __init__(self, config: CellConfig) -> None:
        super().__init__(config)
        self._start = config.aerial.free_at_start
        self._grid, self.cell = _grid(config.workspace)
        self._centres = self._grid.reshape(-1, 3)
        self._free = self._given_up = np.zeros(len(self._centres), bool)
        self.unseen = np.zeros((0, 3), np.float32)

    def fork(self) -> Surroundings:
        """A rehearsal cannot look, so it takes unseen space for free."""
        rehearsed = super().fork()
        assert isinstance(rehearsed, Airspace)
        rehearsed._adopt(np.ones_like(self._free))
        return rehearsed

    def start_at(self, joints: Joints) -> None:
        if not self._free.any():
            offsets = self._centres - np.array(joints[:3], np.float32)
            self._adopt(np.hypot(offsets[:, 0], offsets[:, 1]) < self._start)

    def add(self, seen: Observation) -> None:
        eye = seen.camera.position.astype(np.float32)
        known, new = self.obstacles, seen.obstacles
        behind = depth_behind(known[:, :3], _without_shadows(seen))[0]
        known = known[~(behind < -SEEN_THROUGH - _error(known, eye))]
        new = new[new[:, 2] > TABLE_HEIGHT + _error(new, eye)]
        distance = np.linalg.norm(new[:, :3] - eye, axis=1)
        new = np.vstack([thinned(new[(a <= distance) & (distance < b)], v) for a, b, v in VOXELS])
        # A far sighting of what is known already would only blur it.
        error = _error(new, eye)
        if len(known) and (far := error > VOXELS[0][2]).any():
            tree = KDTree(known[:, :3], balanced_tree=False, compact_nodes=False)
            apart = tree.query(new[far, :3], distance_upper_bound=float(error.max()))[0]
            new = np.vstack([new[~far], new[far][apart > error[far]]])
        self.obstacles = thinned(np.vstack([new, known]))
        self._adopt(self._free | self._seen_through(seen))

    def hidden(self) -> Array:
        """Unseen space is tried first, by looking. Only what would not show is planned round."""
        return self._centres[self._given_up & self._border]

    def give_up(self, spot: Array, radius: float) -> bool:
        """Plan round the unseen space near `spot`. False if that was all being done already."""
        near = np.linalg.norm(self._centres - spot, axis=1) < radius
        before, self._given_up = self._given_up, self._given_up | (near & ~self._free)
        self.obstacles = self.obstacles.view()  # Whoever keeps a search tree renews it.
        return bool((self._given_up & ~before & self._border).any())

    def _vacate(self, box: Box) -> None:
        """Looks from afar have left a haze round the thing, and this one saw only its near side."""
        wider = box._replace(size=box.size + 2 * HAZE, centre=box.centre + np.array([0, 0, HAZE]))
        faces = self.obstacles[:, 3:].any(axis=1)
        self.obstacles = self.obstacles[faces | ~inside(self.obstacles[:, :3], wider)]

    def _adopt(self, free: Array) -> None:
        shaped = free.reshape(self._grid.shape[:3])
        self._free, self._border = free, (ndimage.maximum_filter(shaped, 3) & ~shaped).ravel()
        self.unseen = self._centres[self._border]

    def _seen_through(self, seen: Observation) -> Array:
        frame, unknown = seen.frame, np.flatnonzero(~self._free)
        rows, columns = (size // BLOCK for size in frame.depth_mm.shape)
        blocks = frame.depth_mm[: rows * BLOCK, : columns * BLOCK]
        # Less one, a pixel without depth wraps round to the furthest.
        nearest = (blocks - np.uint16(1)).reshape(rows, BLOCK, -1).min(axis=1)
        nearest = nearest.reshape(rows, columns, BLOCK).min(axis=2)
        sight = np.where(nearest < np.iinfo(np.uint16).max, nearest * 0.001, 0.0)
        with np.errstate(all="ignore"):
            u, v, depth = project(self._centres[unknown], frame.intrinsics, seen.camera)
        shown = (depth > 0) & (u >= 0) & (u < columns * BLOCK) & (v >= 0) & (v < rows * BLOCK)
        shown &= np.linalg.norm(self._centres[unknown] - seen.camera.position, axis=1) < RANGE
        limit = sight[(v[shown] / BLOCK).astype(int), (u[shown] / BLOCK).astype(int)]
        through = np.zeros_like(self._free)
        through[unknown[shown][depth[shown] < limit - self.cell / 4]] = True
        return through


def _without_shadows(seen: Observation) -> Observation:
    """A stereo camera has no depth beside an edge, but all that it misses lies behind that edge.

    Otherwise a strip of a door that has been opened would stay in front of each thing inside.
    """
    depth = seen.frame.depth_mm.copy()
    flat = depth.reshape(-1)
    missing = flat == 0
    ends = np.flatnonzero(missing[1:] != missing[:-1])[int(missing[0]) :]
    before, after = ends[: len(ends) // 2 * 2].reshape(-1, 2).T + np.array([[0], [1]])
    shadows = (after - before <= SHADOW_PIXELS) & (
        before // depth.shape[1] == after // depth.shape[1]
    )
    shadows &= np.abs(flat[before].astype(int) - flat[after]) > SHADOW_STEP_MM
    for left, right in zip(before[shadows].tolist(), after[shadows].tolist(), strict=True):
        flat[left + 1 : right] = min(flat[left], flat[right])
    return replace(seen, frame=replace(seen.frame, depth_mm=depth))


def _error(rows: Array, eye: Array) -> Array:
    offsets = rows[:, :3] - eye
    error: Array = NOISE * np.einsum("ij,ij->i", offsets, offsets)
    return error


@cache
def _grid(fence: Workspace) -> tuple[Array, float]:
    size = np.subtract(fence.high, fence.low)
    step = max(CELL, float(np.prod(size) / MAX_MAP_CELLS) ** (1 / 3))
    ends = zip(fence.low, fence.high, strict=True)
    axes = [np.arange(low + step / 2, high, step, dtype=np.float32) for low, high in ends]
    return np.stack(np.meshgrid(*axes), axis=-1), step
