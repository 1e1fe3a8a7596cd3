"""`forca run`: the whole loop."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from forca_agent.loop import Ending
from forca_agent.run_folder import save_truth, saved_outcomes
from forca_cli.commands.common import cancel_on_signals, setup_from
from forca_cli.hosts import open_host
from forca_cli.output import Printer, say


def main(args: Namespace) -> int:
    setup, printer, cancel = setup_from(args), Printer(as_json=args.json), cancel_on_signals()
    truths: list[dict[str, Any] | None] = []
    if not args.fast:
        say("starting the graph")
    with open_host(setup, cancel, fast=args.fast) as host:

        def print_new_rollouts(run: Path) -> None:
            for outcome in saved_outcomes(run)[len(truths) :]:
                truths.append(truth := host.truth(outcome.bag) if outcome.bag else None)
                save_truth(outcome, args.seed, truth)
                printer.rollout(f"rollout {len(truths)}", outcome, args.seed, truth)

        def report(rollout: int, phase: str, text: str) -> None:
            if phase == "recorded":
                print_new_rollouts(Path(text).parent)
            else:
                printer.progress(f"rollout {rollout}", phase, text)

        ending, folder = host.run_agent(report, cancel)
        if folder:
            print_new_rollouts(folder)
    success = (truths[-1] or {}).get("success") if truths else None
    printer.result(f"{ending.status}: {ending.reason}")
    if setup.assignment.model:
        printer.result(f"declaration: {_declaration(ending, success)}")
    if folder:
        printer.result(f"run: {folder}")
    if ending.status == "refused":
        return 2
    return 0 if ending.status == "completed" and success is not False else 1


def _declaration(ending: Ending, success: bool | None) -> str:
    if ending.status != "completed":
        return "missing (the model did not declare success)"
    if success is None:
        return "unverified (this task has no scorer's verdict)"
    return "true (the twin's scorer agrees)" if success else "false (the twin's scorer disagrees)"
