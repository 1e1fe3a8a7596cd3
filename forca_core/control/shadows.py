"""A face goes on behind whatever hides a part of it from the camera, above all the robot itself."""

import numpy as np

from forca_core.kinematics import TABLE_HEIGHT
from forca_core.pose import Array
from forca_core.vision.fits import principal_axes

SPACING = 0.02
FLAT = 0.015
FEWEST_POINTS = 30
_ANGLES = np.radians(np.arange(0, 180, 5))
_SIDES = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_QUARTER_TURN = len(_ANGLES) // 2


def with_hidden_parts(obstacles: Array) -> Array:
    """Fills each face out to the smallest rectangle round it. The points of one share a normal."""
    faces = obstacles[obstacles[:, 3:].any(axis=1)]
    keys = faces[:, 3] + 3 * faces[:, 4] + 7 * faces[:, 5]
    filled = [_holes(faces[keys == key]) for key in np.unique(keys)]
    return np.vstack([obstacles, *filled], dtype=obstacles.dtype)


def _holes(face: Array) -> Array:
    points = face[:, :3]
    # The guard knows the table without a camera.
    if len(points) < FEWEST_POINTS or np.abs(points[:, 2] - TABLE_HEIGHT).max() < FLAT:
        return face[:0]
    middle, axes = principal_axes(points)
    local = (points - middle) @ axes.T
    if local[:, 2].std() > FLAT:
        return face[:0]
    extents = np.ptp(_SIDES @ local[:, :2].T, axis=1)
    best = (extents[:_QUARTER_TURN] * extents[_QUARTER_TURN:]).argmin()
    sides = _SIDES[[best, best + _QUARTER_TURN]]
    flat = local[:, :2] @ sides.T
    low, size = flat.min(axis=0), np.ptp(flat, axis=0) + 1e-6
    counts = np.ceil(size / SPACING).astype(int)
    empty = np.ones(counts, bool)
    empty[*((flat - low) / size * counts).astype(int).T] = False
    holes = middle + (low + (np.argwhere(empty) + 0.5) * size / counts) @ sides @ axes[:2]
    return np.hstack([holes, np.tile(face[0, 3:], (len(holes), 1))])
