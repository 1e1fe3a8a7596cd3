"""What several commands share."""

import signal
import threading
from argparse import Namespace
from typing import Any

from forca_agent.jobs import Outcome
from forca_cli.options import Setup, prepare

OPTIONS = ("seed", "conditions", "say", "model", "force", "out", "max_rollouts")


def setup_from(args: Namespace) -> Setup:
    return prepare(
        args.task, args.cell, **{name: getattr(args, name) for name in OPTIONS if name in args}
    )


def cancel_on_signals() -> threading.Event:
    """From here on Ctrl-C asks for an orderly end: the arm stops, and the bag closes."""
    cancel = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: cancel.set())
    return cancel


def succeeded(outcome: Outcome, truth: dict[str, Any] | None) -> bool:
    return outcome.status == "completed" and (truth or {}).get("success") is not False
