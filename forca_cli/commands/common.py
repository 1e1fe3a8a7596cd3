"""What several commands share."""

import threading
from argparse import Namespace

from forca_cli.options import Setup, prepare
from forca_cli.signals import set_on_signals

OPTIONS = ("seed", "conditions", "say", "model", "force", "out", "max_rollouts")


def setup_from(args: Namespace) -> Setup:
    return prepare(
        args.task, args.cell, **{name: getattr(args, name) for name in OPTIONS if name in args}
    )


def cancel_on_signals() -> threading.Event:
    """From here on Ctrl-C asks for an orderly end: the arm stops, and the bag closes."""
    return set_on_signals(threading.Event())
