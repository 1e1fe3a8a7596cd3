"""`forca attend`: be the person for a graph that `up` or the launch file has started."""

import os
from argparse import Namespace

from forca_cli import terminal
from forca_cli.commands.common import cancel_on_signals
from forca_cli.graph.visitor import visiting
from forca_core.errors import BadInput


def main(args: Namespace) -> int:
    if not terminal.at_terminal():
        raise BadInput(
            "`forca attend` needs a terminal. Without one, use the services in docs/operating.md."
        )
    over = cancel_on_signals()
    with visiting(args.cell, f"attend_{os.getpid()}") as node:
        from forca_cli.console import Console  # noqa: PLC0415  It needs the built messages.

        Console(node, follow=True).attend(over)
    return 0
