"""The commands of the person at the cell."""

from forca_cli.arguments import Command


def add(command: Command) -> None:
    attend = command("attend", "answer a running graph's questions, stop it, or clear its faults")
    attend.add_argument("--cell", metavar="FILE", help="the graph's cell (default: twin)")
