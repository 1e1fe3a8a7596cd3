"""The declaration as processes to start: command lines and environments."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from forca_cli.graph.declaration import NODES, SETTINGS_VARIABLE, STAND_INS, Node
from forca_cli.graph.drivers import Driver, drivers
from forca_cli.graph.network import Domain, join
from forca_cli.options import Setup
from forca_cli.twin.hidden import Hidden
from forca_core.config import CellConfig
from forca_core.errors import BadInput

ENTRY = [sys.executable, "-P", "-m", "forca_cli.graph.entry"]


class Process(NamedTuple):
    """A `driver` is someone else's launch file. It ends last, so that the arm can brake first."""

    name: str
    argv: list[str]
    environment: Mapping[str, str]
    driver: Driver | None = None


def plan(setup: Setup, domain: Domain) -> list[Process]:
    """Only the twin learns the seed and the conditions, and only the agent the model's key."""
    cell = setup.cell
    nodes = [node for node in NODES if not (cell.real and node in STAND_INS)]
    if cell.gripper.driver == "own":
        nodes = [node for node in nodes if node.name != "gripper"]
    if setup.part != "all":
        nodes = [node for node in nodes if (node.name == "agent") == (setup.part == "agent")]
    started = [_launching(d, cell, domain) for d in drivers(cell) if setup.part != "agent"]
    known = dict(setup) | {"task": setup.assignment.brief.name}
    return started + _processes(nodes, cell, known, domain)


def plan_stand_ins(cell: CellConfig, hidden: Hidden, domain: Domain) -> list[Process]:
    """The twin's nodes alone, for a real cell to attach to."""
    return _processes(STAND_INS, cell, {"hidden": hidden}, domain)


def _processes(
    nodes: Iterable[Node], cell: CellConfig, known: Mapping[str, Any], domain: Domain
) -> list[Process]:
    gripper = (
        (cell.gripper.address, cell.gripper.port)
        if cell.real
        else ("127.0.0.1", domain.gripper_port)
    )
    processes = []
    for node in nodes:
        settings = {"cell": cell, "gripper_address": gripper}
        settings |= {name: known[name] for name in node.told}
        environment = _environment(keys="assignment" in node.told)
        join(environment, cell, domain, images=node.sends_images)
        environment |= {
            SETTINGS_VARIABLE: to_json(settings).decode(),
            "OPENBLAS_NUM_THREADS": "1",
            "LP_NUM_THREADS": "0",
        }
        processes.append(Process(node.name, [*ENTRY, node.name], environment))
    return processes


def _launching(driver: Driver, cell: CellConfig, domain: Domain) -> Process:
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    file = Path("share", driver.package, "launch", driver.launch_file)
    if not (shutil.which("ros2") and any((prefix / file).is_file() for prefix in prefixes)):
        raise BadInput(
            f"The cell says `drivers: start`, and `ros2 launch {driver.package}` is not here. Run: "
            f"sudo apt-get install ros-jazzy-{driver.package.replace('_', '-')}, and source "
            "/opt/ros/jazzy/setup.bash. Or start the drivers yourself, and say `drivers: attach`."
        )
    environment = _environment(keys=False)
    join(environment, cell, domain, images=driver.sends_images)
    command = ["ros2", "launch", "--noninteractive", driver.package, driver.launch_file]
    command += [f"{name}:={value}" for name, value in driver.arguments.items()]
    return Process(driver.name, [*ENTRY, "--", *command], environment, driver)


def _environment(*, keys: bool) -> dict[str, str]:
    return {name: v for name, v in os.environ.items() if keys or not name.startswith("OPENAI_")}
