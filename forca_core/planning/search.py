"""What a planner is asked, and OMPL's answer."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from ompl import base, geometric, util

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
SEED = 1
# The first search keeps the tool's tilt between those at the ends, so that what it carries stays
# level. Each has radians to stray by at the arm and at the wrist, a margin, and motions to try.
SEARCHES = ((0.6, 0.01, ROOMY, 150), (0.8, 0.01, MARGIN, 400), (1.5, 0.8, MARGIN, 1200))
RANGE = 0.25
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


def rrt_connect(start: Joints, goal: Joints, clearance: Clearance) -> list[Joints] | None:
    """Bounded by work and not by time, so that a seed's rollout repeats on any machine."""
    ends = np.array([start, goal])

    def is_free_by(margin: float, first: Joints, second: Joints) -> bool:
        path = between(first, second)
        from_ends = np.linalg.norm((path[:, None] - ends) @ COORDINATES.T, axis=2).min(axis=1)
        return is_free(path, clearance, np.clip(0.25 * from_ends, MARGIN, margin))

    if is_free_by(ROOMY, start, goal):
        return [start, goal]
    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(SEED)
    for arm, wrist, margin, motions in SEARCHES:
        space = base.RealVectorStateSpace(6)
        space.setBounds(_bounds(start, goal, arm, wrist))
        if path := _search(space, start, goal, partial(is_free_by, margin), motions):
            return [start, *path[1:-1], goal]
    return None


def _bounds(start: Joints, goal: Joints, arm: float, wrist: float) -> Any:
    ends = np.array([start, goal]) @ COORDINATES.T
    scales = np.diag(COORDINATES)
    stray = np.repeat([arm, wrist], 3) * scales
    low, high = ends.min(axis=0) - stray, ends.max(axis=0) + stray
    for joint in (2, 4):  # Each is singular at every half turn.
        last = math.floor(start[joint] / math.pi) * math.pi
        keep_off = math.asin(min(SINGULAR_SINE, *(abs(math.sin(q[joint])) for q in (start, goal))))
        low[joint] = max(low[joint], (last + keep_off - 1e-6) * scales[joint])
        high[joint] = min(high[joint], (last + math.pi - keep_off + 1e-6) * scales[joint])
    bounds = base.RealVectorBounds(6)
    for index in range(6):
        bounds.setLow(index, low[index])
        bounds.setHigh(index, high[index])
    return bounds


def _joints(state: Any) -> Joints:
    return tuple((TO_JOINTS @ [state[index] for index in range(6)]).tolist())


def _search(
    space: Any, start: Joints, goal: Joints, free: Callable[[Joints, Joints], bool], most: int
) -> list[Joints] | None:
    tried = [0]

    class Motions(base.MotionValidator):  # type: ignore[misc]
        def checkMotion(self, first: Any, second: Any) -> bool:
            tried[0] += 1
            return free(_joints(first), _joints(second))

    information = base.SpaceInformation(space)
    information.setStateValidityChecker(base.AllValidStateValidityChecker(information))
    information.setMotionValidator(Motions(information))
    information.setup()
    ends = [information.allocState() for _ in range(2)]
    for state, joints in zip(ends, (start, goal), strict=True):
        for index, value in enumerate((COORDINATES @ joints).tolist()):
            state[index] = value
    problem = base.ProblemDefinition(information)
    problem.setStartAndGoalStates(*ends)
    planner = geometric.RRTConnect(information)
    planner.setRange(RANGE)
    planner.setProblemDefinition(problem)
    planner.solve(base.PlannerTerminationCondition(lambda: tried[0] > most))
    if not problem.hasExactSolution():
        return None
    path, simplifier = problem.getSolutionPath(), geometric.PathSimplifier(information)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, 12, 12)
    return [_joints(state) for state in path.getStates()]
