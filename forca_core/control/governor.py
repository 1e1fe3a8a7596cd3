"""Slows the tool as it nears the table, or anything that the camera has seen.

The arm answers about 35 ms late, so a force limit alone cannot bound a fast collision.
"""

import math
from collections.abc import Sequence

import numpy as np

from forca_core import vec
from forca_core.config import CellConfig, Sphere
from forca_core.kinematics import TABLE_HEIGHT
from forca_core.pose import Array
from forca_core.vec import Rot, Vec

MARGIN = 0.02
"""Covers the camera's error on shiny parts, and the spacing of the points."""
REFRESH = 0.003
REACTION = 0.06
SAME_SPEED = 2e-4
DENSE_GAP = 0.12
"""Further off than this, a quarter of the points tell as much as all."""
CROP_SLACK = 0.2
_NEVER = (math.inf,) * 6


class Nearby:
    """The part of a map that lies within `reach`: a room's whole map is too much for one tick."""

    def __init__(self, rows: Array, reach: float) -> None:
        self._all, self._reach = rows, reach + CROP_SLACK
        self._centre, self._columns = (math.inf,) * 3, rows[:0].T
        self._xyz = np.ascontiguousarray(rows[:, :3].T)
        self._squares = np.einsum("ij,ij->j", self._xyz, self._xyz)

    def of(self, position: Vec) -> Array:
        """As columns."""
        if math.dist(position, self._centre) > CROP_SLACK:
            along = np.array(position, np.float32) @ self._xyz
            near = self._squares - 2 * along < self._reach**2 - vec.dot(position, position)
            self._centre, self._columns = position, self._all.compress(near, axis=0).T.copy()
        return self._columns


class Governor:
    """Holds each sphere of the tool to a speed, towards each point, from which it can still slow."""

    def __init__(self, config: CellConfig) -> None:
        self._tool, self._limits = config.envelope, config.limits
        self._slowest = config.limits.approach_speed
        self._braking = config.limits.acceleration
        self.see(None)

    def see(self, obstacles: Array | None, carried: Sequence[Sphere] = ()) -> None:
        """Rows of a point and its normal; the normal is zero at edges and on thin things.

        With None, nothing is known, and every direction counts as towards something.
        """
        spheres = np.array([*self._tool, *carried])
        self._centres, self._radii = spheres[:, :3], spheres[:, 3].astype(np.float32)
        self._size = float((np.linalg.norm(self._centres, axis=1) + self._radii).max())
        self._middle = (self._centres.min(axis=0) + self._centres.max(axis=0)) / 2
        self._bound = float(
            (np.linalg.norm(self._centres - self._middle, axis=1) + self._radii).max()
        )
        fastest = self._limits.speed + self._limits.angular_speed * self._size / 2
        self._horizon = MARGIN + REACTION * fastest + fastest**2 / (2 * self._braking)
        self._obstacles = (
            None if obstacles is None else Nearby(obstacles, self._size + self._horizon)
        )
        self._surveyed: tuple[Vec, Rot] | None = None
        self._slack = REFRESH
        self._rows = np.zeros((0, 6))
        self._tight, self._steepest = obstacles is None, 2 / self._slowest
        self._asked, self._excess = _NEVER, 0.0

    def share(self, position: Vec, rotation: Rot, linear: Vec, angular: Vec) -> float:
        """The share of this velocity that is safe here."""
        if self._obstacles is not None and self._moved(position, rotation):
            self._survey(self._obstacles.of(position), position, rotation)
        twist = linear + angular
        # A change too small to use up what was left over needs no new look at every point.
        if math.dist(twist, self._asked) > max(SAME_SPEED, (1 - self._excess) / self._steepest):
            self._asked, self._excess = twist, float(self._rows.dot(twist).max(initial=0.0))
            if self._tight:
                fastest = vec.norm(linear) + vec.norm(angular) * self._size / 2
                self._excess = max(self._excess, fastest / self._slowest)
        return 1.0 / max(1.0, self._excess)

    def _moved(self, position: Vec, rotation: Rot) -> bool:
        if self._surveyed is None:
            return True
        then, turned = self._surveyed
        distance = math.dist(then, position)
        if turned is not rotation:
            swing = max(math.dist(turned[0], rotation[0]), math.dist(turned[2], rotation[2]))
            distance += swing * self._size
        return distance > self._slack

    def _survey(self, obstacles: Array, position: Vec, rotation: Rot) -> None:
        self._surveyed, self._asked = (position, rotation), _NEVER
        levers = (self._centres @ np.array(rotation)).astype(np.float32)
        # The table is there whether the camera sees it or not: a point of it under each sphere.
        table = np.zeros((6, len(levers)), np.float32)
        table[:2], table[2], table[5] = (levers + position)[:, :2].T, TABLE_HEIGHT, 1.0
        obstacles = np.hstack([obstacles, table])
        middle = (self._middle @ np.array(rotation)).astype(np.float32)
        centres = levers - middle
        offsets = obstacles[:3] - (middle + np.array(position, np.float32))[:, None]
        squares = np.einsum("ij,ij->j", offsets, offsets)
        near = np.flatnonzero(squares < (self._bound + self._horizon) ** 2)
        apart = squares[near] - 2 * centres @ offsets[:, near] + (centres**2).sum(axis=1)[:, None]
        gaps = np.sqrt(np.abs(apart)) - self._radii[:, None]
        gap = gaps.min(axis=0)
        # Far from everything, surveys can be far apart.
        self._slack = max(REFRESH, (float(gap.min(initial=self._horizon)) - MARGIN) / 5)
        close = np.flatnonzero((gap < self._horizon) & ((gap < DENSE_GAP) | (near % 4 == 0)))
        gap, points = gap[close], near[close]
        # Each point meets the sphere that is nearest to it first.
        nearest = gaps[:, close].argmin(axis=0)
        lever, normals = levers.T[:, nearest], obstacles[3:, points]
        to_point = offsets[:, points] - centres.T[:, nearest]
        # A surface counts only across itself, so that sliding along it stays free.
        flat = normals.any(axis=0)
        facing = flat & (np.einsum("ij,ij->j", to_point, normals) < MARGIN)
        lengths = np.sqrt(np.einsum("ij,ij->j", to_point, to_point)) + 1e-9
        directions = np.where(facing, -normals, to_point / lengths)
        # This close to an edge, the camera cannot say on which side of the tool it lies.
        self._tight = bool((~flat & (gap < MARGIN / 2)).any())
        coast, room = self._braking * REACTION, np.maximum(gap - MARGIN - self._slack, 0)
        allowed = np.maximum(np.sqrt(coast**2 + 2 * self._braking * room) - coast, self._slowest)
        self._rows = (
            np.vstack([directions, np.cross(lever, directions, axis=0)]) / allowed
        ).T.astype(float)
        self._steepest = 2 / (self._slowest if self._tight else float(allowed.min(initial=1.0)))
