"""OMPL's RRT-Connect, as a planner."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from ompl import base, geometric, util

from forca_core.planning.clearance import Clearance
from forca_core.planning.search import (
    COORDINATES,
    MARGIN,
    ROOMY,
    SEARCHES,
    SINGULAR_SINE,
    TO_JOINTS,
    between,
    is_free,
)
from forca_core.state import Joints

SEED = 1
RANGE = 0.25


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
