"""What a planner is asked, and how a path is checked."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from forca_core.control.arm import room
from forca_core.planning.clearance import FAR, Clearance
from forca_core.pose import Array
from forca_core.state import Joints

MARGIN = 0.012
"""Covers the camera's error, and the gaps between the points that it saw."""
ROOMY = 0.04
"""Nearer than this the guard slows the tool, so a path keeps further off where it can."""
SINGULAR_SINE = 0.2
STEP = 0.012
# The first search keeps the tool's tilt between those at the ends, so that what it carries stays
# level. Each has radians to stray by at the arm and at the wrist, a margin, and motions to try.
SEARCHES = ((0.6, 0.01, ROOMY, 150), (0.8, 0.01, MARGIN, 400), (1.5, 0.8, MARGIN, 1200))
COORDINATES = np.diag([0.8, 0.8, 0.5, 0.3, 0.3, 0.12]) @ (
    np.eye(6) + np.outer(np.eye(6)[3], (0, 1, 1, 0, 0, 0))
)
"""From joints to roughly metres of travel. The fourth is the wrist's pitch, a sum of three joints."""
TO_JOINTS = np.linalg.inv(COORDINATES)


class Planner(Protocol):
    def __call__(self, start: Joints, goal: Joints, clearance: Clearance) -> list[Joints] | None:
        """The corners of a path from `start` to `goal`, with straight lines in joint space between."""


def between(start: Sequence[float], end: Sequence[float], step: float = STEP) -> Array:
    """Joints on the line, both ends included, between which no part moves much more than `step`."""
    travel = float(np.linalg.norm(COORDINATES @ np.subtract(end, start)))
    return np.linspace(start, end, 2 + int(1.3 * travel / step))


def is_free(path: Array, clearance: Clearance, margins: Array) -> bool:
    """A coarse pass settles most of a path: only near things are the joints between it checked."""
    stride = int((FAR - margins.max()) / STEP) * 2 + 1
    coarse = np.unique(np.append(np.arange(0, len(path), stride), len(path) - 1))
    joints = path[coarse].tolist()
    if ((values := clearance.of(joints)) < margins[coarse]).any():
        return False
    chain, workspace = clearance.chain, clearance.workspace
    for pose in joints:
        frames = chain.frames(pose)
        if room(chain, pose, frames)[0] < 0 or workspace.excess(frames[-1][0]) > 0:
            return False
    indices = np.arange(len(path))
    assured = (values[:, None] - STEP * np.abs(indices - coarse[:, None])).max(axis=0)
    doubtful = (assured < margins) & ~np.isin(indices, coarse)
    return not doubtful.any() or bool(
        (clearance.of(path[doubtful].tolist()) >= margins[doubtful]).all()
    )
