"""The commands that read recordings."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from forca_cli.arguments import Command


def _number(*, zero: bool) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (1e-6 <= value < 1e9 or (zero and value == 0)):
            raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
        return value

    return parse


def _zero(text: str) -> float | str:
    return "none" if text.lower() == "none" else _number(zero=True)(text)


def _names(*counts: int) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name.strip() for name in text.split(",")]
        if len(names) not in counts or len(set(names)) < len(names) or not all(names):
            raise argparse.ArgumentTypeError(
                f"give {' or '.join(map(str, counts))} different columns, with commas between them"
            )
        return names

    return parse


def add(command: Command) -> None:
    analyze = command(
        "analyze", "metrics, contact events and a report, of a run or any force recording", "json"
    )
    add = analyze.add_argument
    add(
        "file", type=Path, metavar="FILE", help="a run, a rollout, a bag, an MCAP file or a CSV log"
    )
    add("other", type=Path, nargs="?", metavar="OTHER", help="a second one, to compare it with")
    add(
        "--limit",
        type=_number(zero=False),
        metavar="N",
        help="of force (default: the cell's, or 30)",
    )
    add("--csv", type=Path, metavar="FILE", help="export the samples")
    add("--report", type=Path, metavar="FILE", help="default: a run's own, or a new one in --out")
    add("--out", type=Path, metavar="DIR", help="where a new report's folder goes (default: runs)")
    add("--overwrite", action="store_true", help="let --csv and --report replace a file")

    add = analyze.add_argument_group("for other people's recordings").add_argument
    add("--topic", metavar="NAME", help="the wrench's, if a bag has several")
    add(
        "--columns",
        type=_names(3, 6),
        default=(),
        metavar="FX,FY,FZ[,TX,TY,TZ]",
        help="by heading, or by number from 1",
    )
    add("--time", type=_names(1, 2), default=(), metavar="COLUMN", help="or two: SEC,NANOSEC")
    add("--time-unit", choices=("s", "ms", "us", "ns"), type=str.lower)
    add(
        "--rate", type=_number(zero=False), metavar="HZ", help="rows per second, in place of a time"
    )
    add(
        "--zero",
        type=_zero,
        metavar="SECONDS|none",
        help="a moment at which the sensor was free, or none if it is zeroed (default: found)",
    )

    recover = command("recover", "make a whole bag from an interrupted one, which stays as it is")
    recover.add_argument("bag", type=Path, metavar="BAG", help="a rollout, a bag or one file of it")
    recover.add_argument(
        "--out", type=Path, metavar="DIR", help="the new bag (default: NAME-recovered, here)"
    )
