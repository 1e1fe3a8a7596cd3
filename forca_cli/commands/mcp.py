"""`forca mcp`: the agent's tools, for a coding assistant, on standard input and output."""

import contextlib
from argparse import Namespace

from forca_cli.assistant.server import serve
from forca_cli.assistant.workshop import Workshop
from forca_cli.commands.common import cancel_on_signals, setup_from
from forca_cli.options import standing_task
from forca_core.errors import BadInput


def main(args: Namespace) -> int:
    args.task = standing_task(args.task, args.cell)
    setup = setup_from(args)
    if setup.fast and setup.cell.supervised:
        raise BadInput(
            "This cell asks a person, who cannot reach a lockstep run. Leave out --fast, and answer "
            "with `forca attend` or `forca panel`."
        )
    assignment = setup.assignment.model_copy(update={"from_scratch": args.hide_library})
    over = cancel_on_signals()
    with contextlib.closing(Workshop(setup.model_copy(update={"assignment": assignment}))) as shop:
        serve(shop, over)
    return 0
