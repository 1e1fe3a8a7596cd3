"""The declaration as processes to start: command lines and environments."""

import os
import sys
from collections.abc import Mapping
from typing import NamedTuple

from pydantic_core import to_json

from forca_cli.graph.declaration import NODES, SETTINGS_VARIABLE
from forca_cli.graph.network import Domain, join
from forca_cli.options import Setup


class Process(NamedTuple):
    name: str
    argv: list[str]
    environment: Mapping[str, str]


def plan(setup: Setup, domain: Domain) -> list[Process]:
    """Only the twin learns the seed and the conditions, and only the agent the model's key."""
    processes = []
    for node in NODES:
        settings = {"cell": setup.cell, "gripper_address": ("127.0.0.1", domain.gripper_port)}
        settings |= {name: getattr(setup, name) for name in node.told}
        environment = {
            name: value
            for name, value in os.environ.items()
            if "assignment" in node.told or not name.startswith("OPENAI_")
        }
        join(environment, setup.cell, domain, images=node.sends_images)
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
