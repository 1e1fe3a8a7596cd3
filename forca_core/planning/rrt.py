"""OMPL's RRT-Connect, as a planner."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from ompl import base, geometric, util

from forca_core.planning.clearance import Clearance
from forca_core.planning.search import is_free
from forca_core.planning.space import MARGIN, ROOMY, Search, Space
from forca_core.state import Joints

SEED = 1


def rrt_connect(start: Joints, goal: Joints, clearance: Clearance) -> list[Joints] | None:
    """Bounded by work and not by time, so that a seed's rollout repeats on any machine."""
    ends, space = np.array([start, goal]), clearance.space

    def is_free_by(margin: float, first: Joints, second: Joints) -> bool:
        path = space.between(first, second)
        from_ends = np.linalg.norm((path[:, None] - ends) @ space.metric.T, axis=2).min(axis=1)
        return is_free(path, clearance, np.clip(0.25 * from_ends, MARGIN, margin))

    if is_free_by(ROOMY, start, goal):
        return [start, goal]
    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(SEED)
    for search in space.searches:
        if path := _search(space, start, goal, partial(is_free_by, search.margin), search):
            return [start, *path[1:-1], goal]
    return None


def _search(
    space: Space,
    start: Joints,
    goal: Joints,
    free: Callable[[Joints, Joints], bool],
    search: Search,
) -> list[Joints] | None:
    def joints_of(state: Any) -> Joints:
        return space.joints([state[index] for index in range(6)])

    bounds, states = base.RealVectorBounds(6), base.RealVectorStateSpace(6)
    for index, (low, high) in enumerate(zip(*space.bounds(start, goal, search), strict=True)):
        bounds.setLow(index, low)
        bounds.setHigh(index, high)
    states.setBounds(bounds)
    tried = [0]

    class Motions(base.MotionValidator):  # type: ignore[misc]
        def checkMotion(self, first: Any, second: Any) -> bool:
            tried[0] += 1
            return free(joints_of(first), joints_of(second))

    information = base.SpaceInformation(states)
    information.setStateValidityChecker(base.AllValidStateValidityChecker(information))
    information.setMotionValidator(Motions(information))
    information.setup()
    ends = [information.allocState() for _ in range(2)]
    for state, joints in zip(ends, (start, goal), strict=True):
        for index, value in enumerate((space.metric @ joints).tolist()):
            state[index] = value
    problem = base.ProblemDefinition(information)
    problem.setStartAndGoalStates(*ends)
    planner = geometric.RRTConnect(information)
    planner.setRange(space.stride)
    planner.setProblemDefinition(problem)
    planner.solve(base.PlannerTerminationCondition(lambda: tried[0] > search.motions))
    if not problem.hasExactSolution():
        return None
    path, simplifier = problem.getSolutionPath(), geometric.PathSimplifier(information)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, 12, 12)
    return [joints_of(state) for state in path.getStates()]
