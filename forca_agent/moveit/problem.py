"""One question to MoveIt, as plain data."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from forca_agent.moveit.description import PADDING, urdf
from forca_core.config import Workspace
from forca_core.kinematics import JOINT_MARGIN, TABLE_HEIGHT, Chain
from forca_core.planning.arm_space import SINGULAR_SINE
from forca_core.planning.clearance import Clearance
from forca_core.pose import Array
from forca_core.state import Joints

ROUNDING = 1e-6


class Scene(NamedTuple):
    """Spheres are rows of x, y, z and radius. The tool's are from its tip, and include its load."""

    urdf: str
    tool: Array
    things: Array
    table_height: float
    workspace: Workspace


class Problem(NamedTuple):
    scene: Scene
    start: Joints
    goal: Joints
    ranges: dict[str, tuple[float, float]]
    """For each joint, in the chain's order."""


def scene_of(clearance: Clearance) -> Scene:
    points = np.vstack([clearance.obstacles.points, _crust(clearance.obstacles.hidden)])
    return Scene(
        urdf(arm_of(clearance)),
        np.add(clearance.tool, (0, 0, 0, PADDING)),
        np.column_stack([points, np.full(len(points), PADDING)]),
        TABLE_HEIGHT + PADDING,
        clearance.workspace,
    )


def arm_of(clearance: Clearance) -> Chain:
    assert isinstance(clearance.chain, Chain)
    return clearance.chain


def ranges(
    chain: Chain, start: Joints, goal: Joints, stray: float
) -> dict[str, tuple[float, float]] | None:
    """Within `stray` of the ends. None if the elbow or the wrist would have to change sides."""
    found = {}
    for index, (link, *ends) in enumerate(zip(chain.links, start, goal, strict=True)):
        low = max(min(ends) - stray, JOINT_MARGIN - link.limit)
        high = min(max(ends) + stray, link.limit - JOINT_MARGIN)
        if index in (2, 4):  # Each is singular at every half turn.
            side, other = (math.floor(end / math.pi) * math.pi for end in ends)
            if side != other:
                return None
            keep_off = math.asin(SINGULAR_SINE)
            low, high = max(low, side + keep_off), min(high, side + math.pi - keep_off)
        found[link.joint] = min(low, *ends) - ROUNDING, max(high, *ends) + ROUNDING
    return found


def _crust(lattice: KDTree) -> Array:
    """A point with all six neighbours cannot be reached from outside, and would only slow MoveIt."""
    apart = lattice.query(lattice.data, k=[2, 7])[0]
    return lattice.data[apart[:, 1] > 1.1 * apart[:, 0].min(initial=1.0)]
