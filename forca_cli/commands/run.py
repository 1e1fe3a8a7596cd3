"""`forca run`: the whole loop."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from forca_agent.assignment import Ending
from forca_agent.jobs import Outcome
from forca_agent.run_folder import (
    new_run_folder,
    save_truth,
    saved_diagnostics,
    saved_outcomes,
    saved_truth,
    write_whole,
)
from forca_cli.commands.common import cancel_on_signals, leave_report, setup_from
from forca_cli.hosts import open_host
from forca_cli.options import SETUP_FILE, Setup
from forca_cli.output import Printer, say
from forca_cli.task_file import UNNAMED
from forca_core.errors import BadInput


def main(args: Namespace) -> int:
    setup = setup_from(args)
    _require_something_to_do(setup, args)
    folder = new_run_folder(setup.out, setup.assignment.brief.name)
    return follow(setup.model_copy(update={"folder": folder}), as_json=args.json)


def _require_something_to_do(setup: Setup, args: Namespace) -> None:
    assignment = setup.assignment
    if args.task is None and args.say is None:
        raise BadInput("Give a task, or an instruction with --say.")
    if assignment.brief.name == UNNAMED and not (
        assignment.model or assignment.tune or assignment.program
    ):
        raise BadInput("An instruction alone needs a model: set OPENAI_API_KEY or OPENAI_BASE_URL.")


def follow(setup: Setup, *, as_json: bool) -> int:
    """Carry the run in `setup.folder` on to its end, and print what happens."""
    printer, cancel, folder, seed = (
        Printer(as_json=as_json),
        cancel_on_signals(),
        setup.folder,
        setup.seed,
    )
    assert folder
    write_whole(
        folder / SETUP_FILE,
        setup.model_dump_json(indent=1, exclude={"out": True, "folder": True, "hidden": {"watch"}}),
    )
    truths: dict[int, dict[str, Any] | None] = {
        n: saved_truth(folder, n) for n in saved_outcomes(folder)
    }
    diagnosed = set(saved_diagnostics(folder))
    if not setup.fast:
        say("starting the graph")
    with open_host(setup, cancel) as host:

        def print_new_rollouts() -> None:
            for number, outcome in saved_outcomes(folder).items():
                if number not in truths:
                    truths[number] = truth = host.truth(outcome.bag) if outcome.bag else None
                    save_truth(outcome, seed, truth)
                    printer.rollout(f"rollout {number}", outcome, seed, truth)
            for place, outcome in saved_diagnostics(folder).items():
                if place not in diagnosed:
                    diagnosed.add(place)
                    truth = host.truth(outcome.bag) if outcome.bag else None
                    save_truth(outcome, seed, truth)
                    printer.result(_diagnostic(place, outcome, truth))

        def report(rollout: int, phase: str, text: str) -> None:
            if phase == "recorded":
                print_new_rollouts()
            else:
                printer.progress(f"rollout {rollout}", phase, text)

        ending = host.run_agent(report, cancel)
        print_new_rollouts()
    # The tuner's last try need not be its best.
    judged = truths and setup.assignment.tune is None
    success = (truths[max(truths)] or {}).get("success") if judged else None
    printer.result(f"{ending.status}: {ending.reason}")
    if setup.assignment.model and setup.assignment.tune is None:
        for cited in ending.evidence:
            printer.result(f"  {cited.part}: {cited.finding} ({cited.source})")
        printer.result(f"declaration: {_declaration(ending, success, setup.cell.supervised)}")
        printer.result(f"rollouts: {len(truths)}, diagnostics: {len(diagnosed)}")
    printer.result(f"run: {folder}")
    leave_report(folder, setup, printer)
    if ending.status == "refused":
        return 2
    return 0 if ending.status == "completed" and success is not False else 1


def _diagnostic(folder: Path, outcome: Outcome, truth: dict[str, Any] | None) -> str:
    name = (
        f"{folder.name} of {folder.parent.name}".replace("-00", " ")
        .replace("-0", " ")
        .replace("-", " ")
    )
    reason = f": {outcome.reason}" if outcome.reason else ""
    undone = "\n  it undid the rollout's success (the twin's truth)" * bool(
        (truth or {}).get("undone")
    )
    return (
        f"{name}: {outcome.status}{reason}\n  peak force {outcome.metrics.peak_force:.1f} "
        f"N{undone}\n  bag: {outcome.bag}"
    )


def _declaration(ending: Ending, success: bool | None, supervised: bool) -> str:
    if ending.status != "completed":
        return "missing (the model did not declare success)"
    if success is None:
        return (
            "accepted by a person"
            if supervised
            else "unverified (the twin's scorer has no verdict)"
        )
    return "true (the twin's scorer agrees)" if success else "false (the twin's scorer disagrees)"
