"""Joins a graph that something else has started."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from forca_cli.cell_file import load_cell
from forca_cli.graph import interfaces
from forca_cli.graph.network import Visited, checked_domain, join

if TYPE_CHECKING:
    from forca_skills.ros.node import GraphNode


@contextlib.contextmanager
def visiting(cell: str | None, name: str) -> Iterator["GraphNode"]:
    """The graph in ROS_DOMAIN_ID, on the network that the cell's file names."""
    interfaces.activate()
    join(os.environ, load_cell(cell or "twin"), Visited(checked_domain()))
    from forca_skills.ros.node import GraphNode  # noqa: PLC0415  It needs the built messages.

    with contextlib.closing(GraphNode(name)) as node:
        yield node
