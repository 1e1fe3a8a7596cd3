"""All that the cameras have shown since the last reset, and what the fingers carry."""

import copy
from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter

from forca_core.config import CellConfig, Workspace
from forca_core.goals import Load
from forca_core.kinematics import Frame
from forca_core.pose import Array
from forca_core.state import Joints
from forca_core.vision.fits import Box
from forca_core.vision.observation import ROBOT, Observation, project
from forca_core.vision.perceiver import SURROUNDINGS, VOXEL, thinned

SEEN_THROUGH = 0.02
CELL = 0.02
MAX_CELLS = 400_000
SHADOW = 0.4
"""Anything may be as deep as this behind the side of it that a camera sees."""
GOING_ON = 0.1
MAX_PENDING = 8
BOX_MARGIN = 0.006
BLIND = 0.55
"""Nearer than this, a pixel with no depth may only be too near."""
BASE_RADIUS = 0.22
UNKNOWN, BLANK, HIDDEN, FREE = range(4)


class Surroundings:
    """It remembers from look to look, since the arm hides what it is about to touch."""

    def __init__(self, config: CellConfig) -> None:
        self._workspace = config.workspace
        self.unseen: Array | None = None
        """Points on the border of unseen space, if the robot must keep out of that."""
        self.obstacles = np.zeros((0, 6), np.float32)
        self.load = Load()
        self._carried = np.zeros((0, 3))
        self._cells: Array | None = None
        self._pending: tuple[Observation, ...] = ()

    def fork(self) -> "Surroundings":
        """No array is ever changed in place, so the two go their own ways."""
        return copy.copy(self)

    def start_at(self, joints: Joints) -> None:
        """Say where the robot is, before a look."""

    def add(self, seen: Observation) -> None:
        known = self.obstacles
        behind = depth_behind(known[:, :3], seen)[0]
        self.obstacles = thinned(np.vstack([seen.obstacles, known[~(behind < -SEEN_THROUGH)]]))
        self._pending += (seen,)
        if len(self._pending) > MAX_PENDING:
            self._survey()

    def hidden(self) -> Array:
        """Points that fill the space behind seen things, as far as no camera has seen into it.

        A thing may also go on behind the robot, or beyond the picture's edge.
        """
        cells, grid = self._survey(), _grid(self._workspace)
        hidden = (cells == HIDDEN).reshape(grid.shape[:3])
        near = maximum_filter(hidden, 2 * round(GOING_ON / CELL) + 1).ravel()
        points = grid.reshape(-1, 3)[hidden.ravel() | (near & (cells == UNKNOWN))]
        return points[np.hypot(points[:, 0], points[:, 1]) > BASE_RADIUS]

    def _survey(self) -> Array:
        centres = _grid(self._workspace).reshape(-1, 3)
        cells = np.zeros(len(centres), np.uint8) if self._cells is None else self._cells.copy()
        for seen in self._pending:
            behind, robot, blank = depth_behind(centres, seen)
            cells[blank & (cells == UNKNOWN)] = BLANK
            cells[(behind > 0) & (behind < SHADOW) & ~robot & (cells != FREE)] = HIDDEN
            cells[behind < -CELL / 2] = FREE
        self._cells, self._pending = cells, ()
        return cells

    def take(self, box: Box, tip: Frame) -> None:
        """The thing in `box` now moves with the tool."""
        self.release(tip)
        self.obstacles = self.obstacles[~inside(self.obstacles[:, :3], box)]
        self._vacate(box)
        position, R_TW = tip[0], np.array(tip[1])
        self._carried = (_lattice(box, VOXEL)[0] - position) @ R_TW.T
        centres, step = _lattice(box, max(0.02, box.size.max() / 4))
        radius = float(np.linalg.norm(step)) / 2
        spheres = [(x, y, z, radius) for x, y, z in ((centres - position) @ R_TW.T).tolist()]
        self.load = Load(spheres=spheres)

    def _vacate(self, box: Box) -> None:
        self._survey()[inside(_grid(self._workspace).reshape(-1, 3), box)] = FREE

    def release(self, tip: Frame) -> None:
        """What was carried stays here, until a camera shows otherwise."""
        points = (self._carried @ np.array(tip[1]) + tip[0]).astype(np.float32)
        self.obstacles = np.vstack([self.obstacles, np.hstack([points, np.zeros_like(points)])])
        self.load, self._carried = Load(), np.zeros((0, 3))


@cache
def _grid(workspace: Workspace) -> Array:
    low, high = np.subtract(workspace.low, SURROUNDINGS), np.add(workspace.high, SURROUNDINGS)
    low[2] = max(low[2], CELL)
    step = max(CELL, float(np.prod(high - low) / MAX_CELLS) ** (1 / 3))
    axes = [np.arange(*ends, step, dtype=np.float32) for ends in zip(low, high, strict=True)]
    return np.stack(np.meshgrid(*axes), axis=-1)


def depth_behind(points: Array, seen: Observation) -> tuple[Array, Array, Array]:
    """How far each point lies behind what was seen there; if that is the robot; if it is nothing."""
    frame = seen.frame
    with np.errstate(all="ignore"):
        u, v, depth = project(points, frame.intrinsics, seen.camera)
    height, width = frame.depth_mm.shape
    inside = np.flatnonzero(
        (depth > 0) & (u >= 0) & (u <= width - 1) & (v >= 0) & (v <= height - 1)
    )
    pixels = np.rint(v[inside]).astype(int), np.rint(u[inside]).astype(int)
    measured = frame.depth_mm[pixels]
    behind, robot = np.full(len(points), np.nan), np.zeros(len(points), bool)
    behind[inside] = np.where(measured > 0, depth[inside] - measured * 0.001, np.nan)
    robot[inside] = seen.labels[pixels] == ROBOT
    blank = np.zeros_like(robot)
    blank[inside] = (measured == 0) & (depth[inside] > BLIND)
    return behind, robot, blank


def inside(points: Array, box: Box) -> Array:
    """With a margin, but not underneath: what the box stands on stays."""
    offsets = (points - box.centre) @ box.axes.T
    lowest = box.centre[2] - np.abs(box.axes[:, 2]) @ box.size / 2
    return (np.abs(offsets) < box.size / 2 + BOX_MARGIN).all(axis=1) & (
        points[:, 2] > lowest + 0.003
    )


def _lattice(box: Box, spacing: float) -> tuple[Array, Array]:
    """The middles of equal cells that fill the box, and a cell's size."""
    counts = np.ceil(box.size / spacing - 1e-9).clip(1).astype(int)
    shares = np.meshgrid(*[(np.arange(count) + 0.5) / count - 0.5 for count in counts])
    return box.centre + np.stack(shares, axis=-1).reshape(
        -1, 3
    ) * box.size @ box.axes, box.size / counts
