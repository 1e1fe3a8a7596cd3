"""`forca stand-in`: the twin's robot, gripper and cameras alone, for a real cell to attach to."""

from argparse import Namespace
from typing import Any

import yaml
from pydantic import ValidationError

from forca_cli.cell_checks import is_loopback
from forca_cli.cell_file import load_cell
from forca_cli.commands.up import keep_up
from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import plan_stand_ins
from forca_cli.options import USUAL_TASKS, hide, require_body
from forca_cli.output import say
from forca_cli.task_file import load_task
from forca_core.errors import BadInput, explain
from forca_sim.faults import Faults
from forca_sim.tasks import scene_class

USUAL_CELLS = {"arm": "stand-in", "aerial": "air-stand-in"}


def main(args: Namespace) -> int:
    usual = USUAL_TASKS[load_cell(args.cell).body if args.cell else "arm"]
    task = load_task(args.task or usual, args.conditions)
    hidden = hide(task, args.seed).model_copy(update={"faults": _faults(args.faults or [])})
    cell = load_cell(name := args.cell or USUAL_CELLS[scene_class(hidden.scene).BODY], task.tool)
    require_body(hidden, cell, name)
    if not (cell.real and cell.drivers == "attach" and is_loopback(cell.gripper.address)):
        raise BadInput(
            f"To stand in for {name}, copy it, and say `kind: real`, `drivers: attach` and "
            "`gripper: {address: 127.0.0.1, port: 21500}` in the copy."
        )
    interfaces.activate()
    domain = Domain(private=False, holder="stand-in")
    say(f"standing in for the drivers in ROS domain {domain.number}; Ctrl-C ends it")
    return keep_up(plan_stand_ins(cell, hidden, domain))


def _faults(settings: list[str]) -> dict[str, Any]:
    try:
        pairs = (setting.partition("=") for setting in settings)
        faults = {key.strip(): yaml.safe_load(value) for key, _, value in pairs}
        Faults(**faults)
    except (yaml.YAMLError, ValidationError) as error:
        why = explain(error) if isinstance(error, ValidationError) else error
        raise BadInput(
            f"--fault: {why}. The faults are: {', '.join(Faults.model_fields)}."
        ) from None
    return faults
