"""The planner that a cell asks for."""

from collections.abc import Callable

from forca_agent.moveit.planner import MoveItPlanner
from forca_core.config import CellConfig
from forca_core.planning.search import Planner


def planner_for(config: CellConfig, meanwhile: Callable[[], None]) -> Planner:
    """`meanwhile` is called while another process plans, and may raise to end the wait."""
    if config.planner == "moveit":
        return MoveItPlanner(meanwhile)
    # Loaded before a node freezes its objects, OMPL reports them all as leaks at exit.
    from forca_core.planning.rrt import rrt_connect  # noqa: PLC0415

    return rrt_connect
