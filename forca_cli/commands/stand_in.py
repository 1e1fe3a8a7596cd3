"""`forca stand-in`: the twin's arm, gripper and cameras alone, for a real cell to attach to."""

from argparse import Namespace
from typing import Any

import yaml
from pydantic import ValidationError

from forca_cli.cell_checks import is_loopback
from forca_cli.commands.up import keep_up
from forca_cli.files import load_cell, load_task
from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import plan_stand_ins
from forca_cli.options import hide
from forca_cli.output import say
from forca_core.errors import BadInput, explain
from forca_sim.faults import Faults


def main(args: Namespace) -> int:
    task = load_task(args.task, args.conditions)
    cell = load_cell(args.cell, task.tool)
    if not (cell.real and cell.drivers == "attach" and is_loopback(cell.gripper.address)):
        raise BadInput(
            f"To stand in for {args.cell}, copy it, and say `kind: real`, `drivers: attach` and "
            "`gripper: {address: 127.0.0.1, port: 21500}` in the copy."
        )
    hidden = hide(task, args.seed).model_copy(update={"faults": _faults(args.faults or [])})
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
