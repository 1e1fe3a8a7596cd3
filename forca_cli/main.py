"""The `forca` command. It imports nothing heavy until it knows what is asked."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

TASK_HELP = "a built-in task, such as drawer or surface, or a task's YAML file"


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {least} to {most}"
            )
        return int(text)

    return parse


def _shared() -> dict[str, argparse.ArgumentParser]:
    groups = {
        name: argparse.ArgumentParser(add_help=False)
        for name in ("cell", "json", "fast", "out", "model", "budget")
    }
    cell = groups["cell"].add_argument
    cell("--cell", metavar="FILE", help="a cell's file, or twin (default: the task's own twin)")
    cell("--seed", type=_whole_number(0, 2**62), default=0, metavar="N", help="of the twin's world")
    cell(
        "--set",
        dest="conditions",
        action="append",
        metavar="KEY=VALUE",
        help="fix one of the task's conditions",
    )
    cell(
        "--no-force",
        dest="force",
        action="store_false",
        help="vision only: no wrench in programs or evidence",
    )
    groups["json"].add_argument(
        "--json", action="store_true", help="print one JSON line for each result"
    )
    groups["fast"].add_argument(
        "--fast", action="store_true", help="run in lockstep, without ROS, repeatably"
    )
    groups["out"].add_argument(
        "--out",
        type=Path,
        default=Path("runs"),
        metavar="DIR",
        help="where run folders go (default: runs)",
    )
    groups["model"].add_argument(
        "--model", metavar="NAME", help="needs OPENAI_API_KEY or OPENAI_BASE_URL"
    )
    budget = groups["budget"].add_argument
    budget("--max-rollouts", type=_whole_number(1, 20), metavar="N", help="default: 20")
    budget("--max-minutes", type=_whole_number(1, 240), metavar="N", help="default: 240")
    budget("--max-tokens", type=_whole_number(1, 10**10), metavar="N", help="default: 3000000")
    return groups


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="forca", description="Force-aware robot programs, written and revised by a model."
    )
    commands, groups = (
        top.add_subparsers(dest="command", required=True, metavar="COMMAND"),
        _shared(),
    )

    def command(name: str, text: str, *shared: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=text, description=text, parents=[groups[g] for g in shared]
        )

    run = command("run", "write, roll out and revise a program until the task is done", *groups)
    run.add_argument("task", metavar="TASK", help=TASK_HELP)
    run.add_argument("--say", metavar="TEXT", help="an instruction in place of the task's own")
    run.add_argument(
        "--from-scratch", action="store_true", help="hide every kept program, routine and note"
    )
    run.add_argument(
        "--basic-skills", dest="basic", action="store_true", help="no press and no contact skills"
    )
    run.add_argument(
        "--tune", type=Path, metavar="FILE", help="tune this program's numbers; needs no model"
    )

    resume = command(
        "resume",
        "go on with an interrupted run; no motion is repeated unasked",
        "json",
        "model",
        "budget",
    )
    resume.add_argument("folder", type=Path, metavar="DIR")

    library = command("library", "list, show, export or remove the programs that have been kept")
    library.add_argument(
        "action", nargs="?", default="list", choices=("list", "show", "export", "remove")
    )
    library.add_argument(
        "name", nargs="?", metavar="NAME", help="an entry; for list, words to search for"
    )
    library.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="for export (default: NAME.py)"
    )

    execute = command("exec", "check one program and roll it out", "cell", "json", "fast", "out")
    execute.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="default: the library's program"
    )
    execute.add_argument("--task", required=True, help=TASK_HELP)
    execute.add_argument(
        "--trials",
        type=_whole_number(1, 100_000),
        default=1,
        metavar="N",
        help="seeds, from --seed on",
    )

    check = command("check", "check a program without moving anything", "cell", "json")
    check.add_argument("file", type=Path, metavar="FILE")
    check.add_argument("--task", required=True, help=TASK_HELP)

    bench = command(
        "bench", "run the library's programs over many seeds, in lockstep", "cell", "json", "out"
    )
    bench.add_argument("tasks", nargs="*", metavar="TASK", help="default: every task with a goal")
    bench.add_argument(
        "--trials",
        type=_whole_number(1, 100_000),
        default=20,
        metavar="N",
        help="seeds, from --seed on (default: 20)",
    )
    bench.add_argument(
        "--jobs",
        type=_whole_number(1, 1024),
        default=-1,
        metavar="N",
        help="default: one for each core",
    )

    bench.add_argument("--program", type=Path, metavar="FILE", help="in place of the library's")

    up = command("up", "start the node graph, until Ctrl-C", "cell", "out", "model")
    up.add_argument("--task", default="drawer", help=f"{TASK_HELP} (default: drawer)")

    command("env", 'print what ros2 needs to find forca; use as: eval "$(forca env)"')
    return top


def main(argv: list[str] | None = None) -> int:
    args = parser().parse_args(argv)
    # Our matrices are tiny, and idle BLAS threads would spin on the other core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from forca_cli.output import say  # noqa: PLC0415
    from forca_core.errors import BadInput, Halt  # noqa: PLC0415

    try:
        command = importlib.import_module(f"forca_cli.commands.{args.command}")
        # A tick makes hundreds of short-lived tuples, and no cycles.
        gc.set_threshold(50_000)
        status: int = command.main(args)
    except (BadInput, Halt) as error:
        say(f"forca: {error}")
        return 2 if isinstance(error, BadInput) else 1
    except KeyboardInterrupt:
        return 1
    return status


if __name__ == "__main__":
    sys.exit(main())
