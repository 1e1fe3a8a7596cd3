"""What a planner is asked, and how a path is checked."""

from typing import Protocol

import numpy as np

from forca_core.planning.clearance import FAR, Clearance
from forca_core.planning.space import STEP
from forca_core.pose import Array
from forca_core.state import Joints


class Planner(Protocol):
    def __call__(self, start: Joints, goal: Joints, clearance: Clearance) -> list[Joints] | None:
        """The corners of a path from `start` to `goal`, with straight lines in joint space between."""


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
        if chain.room(pose, frames)[0] < 0 or workspace.excess(frames[-1][0]) > 0:
            return False
    indices = np.arange(len(path))
    assured = (values[:, None] - STEP * np.abs(indices - coarse[:, None])).max(axis=0)
    doubtful = (assured < margins) & ~np.isin(indices, coarse)
    return not doubtful.any() or bool(
        (clearance.of(path[doubtful].tolist()) >= margins[doubtful]).all()
    )
