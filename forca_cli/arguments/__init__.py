"""Each module adds some commands' arguments. None imports anything heavy, so `--help` is quick."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

TASK_HELP = "a built-in task, such as drawer or surface, or a task's YAML file"


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {least} to {most}"
            )
        return int(text)

    return parse


def shared_options() -> dict[str, argparse.ArgumentParser]:
    groups = {
        name: argparse.ArgumentParser(add_help=False)
        for name in ("cell", "json", "fast", "out", "model", "budget", "watch")
    }
    cell = groups["cell"].add_argument
    cell("--cell", metavar="FILE", help="a cell's file, or twin (default: the task's own twin)")
    cell("--seed", type=whole_number(0, 2**62), default=0, metavar="N", help="of the twin's world")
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
    groups["watch"].add_argument(
        "--watch", action="store_true", help="show the twin in a window, in real time"
    )
    groups["model"].add_argument(
        "--model", metavar="NAME", help="needs OPENAI_API_KEY or OPENAI_BASE_URL"
    )
    budget = groups["budget"].add_argument
    budget("--max-rollouts", type=whole_number(1, 20), metavar="N", help="default: 20")
    budget("--max-minutes", type=whole_number(1, 240), metavar="N", help="default: 240")
    budget("--max-tokens", type=whole_number(1, 10**10), metavar="N", help="default: 3000000")
    return groups


class Command(Protocol):
    def __call__(self, name: str, text: str, *shared: str) -> argparse.ArgumentParser:
        """Add a command, with these groups of `shared_options`."""
