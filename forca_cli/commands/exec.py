"""`forca exec`: check one program, and roll it out."""

import contextlib
from argparse import Namespace
from functools import partial

from forca_agent import library
from forca_agent.jobs import Outcome
from forca_agent.run_folder import new_run_folder, rollout_folder, save_truth
from forca_cli.commands.common import cancel_on_signals, leave_report, setup_from
from forca_cli.hosts import open_host
from forca_cli.options import Setup
from forca_cli.output import Printer, say
from forca_cli.program_file import load_program
from forca_cli.task_file import UNNAMED
from forca_core.errors import BadInput, Halt


def _label(setup: Setup, seed: int) -> str:
    return f"trial {seed + 1}" if setup.cell.real else f"seed {seed}"


def main(args: Namespace) -> int:
    setup, printer = setup_from(args), Printer(as_json=args.json)
    brief = setup.assignment.brief
    if brief.name == UNNAMED and not args.file:
        raise BadInput("Give a program's file, or a --task whose program is in the library.")
    source = (
        load_program(args.file) if args.file else library.program_for(brief.name, force=args.force)
    )
    job = setup.assignment.job(source, "user" if args.file else "library")
    folder = new_run_folder(setup.out, brief.name)
    cancel, good, seed = cancel_on_signals(), 0, args.seed
    if not args.fast:
        say("starting the graph")
    try:
        with open_host(setup, cancel) as host:
            for trial, seed in enumerate(range(args.seed, args.seed + args.trials), start=1):
                stage, label = host.stage(seed), _label(setup, seed)
                stage.prepare(cancel)
                trial_job = job.model_copy(update={"folder": rollout_folder(folder, trial)})
                outcome = stage.run(trial_job, partial(printer.progress, label), cancel)
                truth = host.truth(outcome.bag) if outcome.bag else None
                save_truth(outcome, seed, truth)
                printer.rollout(label, outcome, seed, truth)
                good += outcome.succeeded(truth)
                if outcome.status == "refused":
                    return 2
                if outcome.status == "fault" or cancel.is_set():
                    break
    except Halt as halt:
        printer.rollout(
            _label(setup, seed),
            Outcome(status=halt.status, reason=halt.reason, author=job.author),
            seed,
            None,
        )
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()  # Only if nothing was rolled out.
    if args.trials > 1:
        printer.result(f"{good} of {args.trials} trials succeeded")
    if folder.exists():
        leave_report(folder, setup, printer)
    return 0 if good == args.trials else 1
