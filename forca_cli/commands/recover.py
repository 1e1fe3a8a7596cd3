"""`forca recover`: a whole rosbag2 folder from an interrupted one."""

from argparse import Namespace
from pathlib import Path

from forca_agent.analyze.papers import is_attempt
from forca_agent.recording.recovery import recover
from forca_cli.destinations import default_parent
from forca_cli.output import Printer
from forca_core.errors import BadInput


def main(args: Namespace) -> int:
    if not args.bag.exists():
        raise BadInput(f"There is no {args.bag}.")
    bag = args.bag / "bag" if is_attempt(args.bag) else args.bag
    whole = bag.resolve()
    name = whole.parent.name if whole.name == "bag" else whole.stem
    folder = args.out or default_parent(Path(), [bag]) / f"{name}-recovered"
    messages, seconds, flaws = recover(bag, folder)
    lines = [*flaws, f"recovered {messages} messages, {seconds:.1f} s: {folder}"]
    Printer(as_json=False).result("\n".join(lines))
    return 0
