"""The commands that set a cell up."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from forca_cli.arguments import Command, whole_number

CELL_HELP = "a cell's file, in which what is to be measured may be empty (default: twin)"


def _up_to(most: float, unit: str, least: float = 0.0) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not {least:g} to {most:g} {unit}")
        return value

    return parse


def add(command: Command) -> None:
    doctor = command("doctor", "check a cell's set-up; it moves nothing", "json", "out", "model")
    doctor.add_argument("--cell", default="twin", metavar="FILE", help=CELL_HELP)
    doctor.add_argument(
        "--push", action="store_true", help="also test the force sensor by three guided pushes"
    )

    calibrate = command("calibrate", "measure the payload, the tip or a camera", "json", "out")
    add = calibrate.add_argument
    add("what", choices=("payload", "tip", "hand-eye", "board"), help="board: a PDF to print")
    add("--cell", default="twin", metavar="FILE", help=CELL_HELP)
    add("--camera", choices=("fixed", "wrist"), default="fixed", help="default: fixed")
    add("--by-hand", action="store_true", help="you move the arm, and press Enter at each pose")
    add("--seed", type=whole_number(0, 2**62), default=0, metavar="N", help="of the twin's world")
    add(
        "--square",
        type=_up_to(0.2, "metres", 0.01),
        default=0.035,
        metavar="M",
        help="the side of the board's squares, as printed (default: 0.035)",
    )
    add("--pdf", type=Path, default=Path("board.pdf"), metavar="FILE", help="default: board.pdf")
    add(
        "--pendant",
        type=_up_to(20, "kilograms or metres", -1),
        nargs=4,
        metavar=("KG", "X", "Y", "Z"),
        help="the pendant's payload, with its centre in metres (default: the tool in the file)",
    )
