"""What several commands share."""

import threading
from argparse import Namespace
from pathlib import Path
from typing import Any

from forca_agent.assignment import Budget
from forca_cli.options import Setup, prepare
from forca_cli.output import Printer
from forca_cli.signals import set_on_signals
from forca_core.errors import BadInput

OPTIONS = (
    "seed",
    "conditions",
    "say",
    "model",
    "force",
    "basic",
    "from_scratch",
    "feedback",
    "program",
    "tune",
    "fast",
    "watch",
    "out",
    "part",
)


def setup_from(args: Namespace) -> Setup:
    options = {name: getattr(args, name) for name in OPTIONS if name in args}
    return prepare(args.task, args.cell, budget=Budget(**budget_from(args)), **options)


def budget_from(args: Namespace) -> dict[str, Any]:
    """Only what the user has set."""
    minutes = getattr(args, "max_minutes", None)
    given = {
        "rollouts": getattr(args, "max_rollouts", None),
        "tokens": getattr(args, "max_tokens", None),
        "seconds": minutes and 60 * minutes,
    }
    return {name: value for name, value in given.items() if value is not None}


def leave_report(folder: Path, setup: Setup, printer: Printer) -> None:
    from forca_agent.report import write_report  # noqa: PLC0415  Its libraries load slowly.

    try:
        printer.result(f"report: {write_report(folder, setup.cell.limits.force)}")
    except BadInput as error:
        printer.result(f"no report: {error}")


def cancel_on_signals() -> threading.Event:
    """From here on Ctrl-C asks for an orderly end: the arm stops, and the bag closes."""
    return set_on_signals(threading.Event())
