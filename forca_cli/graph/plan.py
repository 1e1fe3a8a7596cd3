"""The declaration as processes to start: command lines and environments."""

import os
import sys
from collections.abc import Mapping
from typing import NamedTuple

from pydantic_core import to_json

from forca_agent.loop import Assignment
from forca_cli.graph.declaration import NODES, SETTINGS_VARIABLE
from forca_cli.graph.network import Domain, join
from forca_cli.twin.hidden import Hidden
from forca_core.config import CellConfig


class Process(NamedTuple):
    name: str
    argv: list[str]
    environment: Mapping[str, str]


def plan(cell: CellConfig, hidden: Hidden, assignment: Assignment, domain: Domain) -> list[Process]:
    """Only the twin learns the seed and the conditions, and only the agent the model's key."""
    extras = {"hidden": hidden, "assignment": assignment}
    processes = []
    for node in NODES:
        settings = {"cell": cell, "gripper_address": ("127.0.0.1", domain.gripper_port)}
        if node.told:
            settings[node.told] = extras[node.told]
        environment = {
            name: value
            for name, value in os.environ.items()
            if node.told == "assignment" or not name.startswith("OPENAI_")
        }
        join(environment, cell, domain, images=node.sends_images)
        environment |= {
            SETTINGS_VARIABLE: to_json(settings).decode(),
            "OPENBLAS_NUM_THREADS": "1",
            "LP_NUM_THREADS": "0",
        }
        processes.append(
            Process(
                node.name,
                [sys.executable, "-P", "-m", "forca_cli.graph.entry", node.name],
                environment,
            )
        )
    return processes
