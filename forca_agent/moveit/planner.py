"""The runner's side: it asks MoveIt's process, and keeps only a path that we can use."""

import importlib.util
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from forca_agent.moveit.problem import Problem, arm_of, ranges, scene_of
from forca_agent.moveit.session import solve
from forca_agent.worker import Worker
from forca_core.errors import Halt
from forca_core.planning.arm_space import ArmSpace
from forca_core.planning.clearance import Clearance
from forca_core.planning.route import SMOOTH_MARGIN, SPACING
from forca_core.planning.search import is_free
from forca_core.pose import Array
from forca_core.state import Joints

MISSING = (
    "The cell's `planner` is moveit, and moveit_py is missing. Source ROS 2 Jazzy after "
    "`sudo apt-get install ros-jazzy-moveit-py ros-jazzy-moveit-planners-ompl`, or use `planner: ompl`."
)
PATIENCE = 60.0
"""Seconds for MoveIt to start, take in the scene and search."""
TILT = slice(3, 5)

# MoveIt holds the GIL while it plans, and crashes when it is destroyed.
_worker = Worker()


class MoveItPlanner:
    def __init__(self, meanwhile: Callable[[], None]) -> None:
        if not importlib.util.find_spec("moveit"):
            raise Halt("fault", MISSING)
        self._meanwhile = meanwhile

    def __call__(self, start: Joints, goal: Joints, clearance: Clearance) -> list[Joints] | None:
        scene = scene_of(clearance)
        for stray, *_ in ArmSpace.searches:
            if not (allowed := ranges(arm_of(clearance), start, goal, stray)):
                return None
            work = partial(solve, Problem(scene, start, goal, allowed))
            if not (found := _worker.call("The planner MoveIt", work, PATIENCE, self._meanwhile)):
                continue
            corners = np.array([start, *found[1:-1], goal])
            for path in (levelled(corners), corners):
                if _usable(path, clearance):
                    return [start, *map(tuple, path[1:-1].tolist()), goal]
        return None


def levelled(corners: Array) -> Array:
    """The tool's tilt goes evenly from one end's to the other's, so that its load stays level."""
    values = corners @ ArmSpace.metric.T
    travelled = np.append(0, np.linalg.norm(np.diff(values, axis=0), axis=1).cumsum())
    shares = travelled[:, None] / (travelled[-1] or 1)
    values[:, TILT] = values[0, TILT] + shares * (values[-1, TILT] - values[0, TILT])
    return values @ ArmSpace.to_joints.T


def _usable(corners: Array, clearance: Clearance) -> bool:
    """MoveIt does not know all of the arm's limits, such as how near the tool may come to the base."""
    path = np.vstack([clearance.space.between(a, b, SPACING) for a, b in pairwise(corners)])
    return is_free(path, clearance, np.full(len(path), SMOOTH_MARGIN))
