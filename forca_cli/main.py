"""The `forca` command. It imports nothing heavy until it knows what is asked."""

import argparse
import gc
import importlib
import os
import sys

from forca_cli import arguments
from forca_cli.arguments import commissioning, fronts, recordings, running, supervising


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="forca", description="Force-aware robot programs, written and revised by a model."
    )
    commands, groups = (
        top.add_subparsers(dest="command", required=True, metavar="COMMAND"),
        arguments.shared_options(),
    )

    def command(name: str, text: str, *shared: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=text, description=text, parents=[groups[g] for g in shared]
        )

    for group in (running, recordings, supervising, fronts, commissioning):
        group.add(command)
    return top


def main(argv: list[str] | None = None) -> int:
    args = parser().parse_args(argv)
    # Our matrices are tiny, and idle BLAS threads would spin on the other core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and ticks make many objects and hardly any cycles, so collect seldom.
    gc.set_threshold(200_000)
    from forca_cli.output import say  # noqa: PLC0415
    from forca_core.errors import BadInput, Halt, system_fault  # noqa: PLC0415

    try:
        command = importlib.import_module(f"forca_cli.commands.{args.command.replace('-', '_')}")
        status: int = command.main(args)
    except (BadInput, Halt) as error:
        say(f"forca: {error}")
        return 2 if isinstance(error, BadInput) else 1
    except OSError as error:
        say(f"forca: {system_fault(error)}")
        return 1
    except KeyboardInterrupt:
        return 1
    return status


if __name__ == "__main__":
    sys.exit(main())
