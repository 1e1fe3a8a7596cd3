"""The planner that a cell asks for."""

from collections.abc import Callable

from forca_agent.moveit.planner import MoveItPlanner
from forca_core.config import CellConfig
from forca_core.planning.search import Planner, rrt_connect


def planner_for(config: CellConfig, meanwhile: Callable[[], None]) -> Planner:
    """`meanwhile` is called while another process plans, and may raise to end the wait."""
    return MoveItPlanner(meanwhile) if config.planner == "moveit" else rrt_connect
