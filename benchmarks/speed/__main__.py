import argparse
import os
import tempfile
import time
from pathlib import Path

# As the `forca` command has it, and as an installed forca is: with its bytecode cached.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from benchmarks import speed
from benchmarks.speed import calls, commands, endpoints, load
from benchmarks.speed.bench import Bench
from forca_core.errors import Halt, Rejected

SECTIONS = {
    "commands": commands.one_off,
    "standing": commands.standing,
    "fast": commands.fast,
    "endpoints": endpoints.rows,
    "load": load.rows,
    "calls": calls.in_lockstep,
    "graph-calls": calls.on_the_graph,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=speed.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=7000, help="of the twin's worlds")
    parser.add_argument(
        "--paced", action="store_true", help="the twin waits for its graph: for a busy machine"
    )
    args = parser.parse_args()
    if unknown := set(args.sections) - SECTIONS.keys():
        parser.error(f"there is no section {min(unknown)!r}; use {', '.join(SECTIONS)}")
    failures: list[str] = []
    began, busy = time.monotonic(), os.getloadavg()[0]
    print("| what | small | large | goal |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.seed, paced=args.paced)
        for name in args.sections or SECTIONS:
            try:
                for row in SECTIONS[name](bench):
                    print(f"| {' | '.join(row)} |", flush=True)
            except (Halt, Rejected, SystemExit) as error:
                failures.append(f"The section {name} ended early. {error}")
    print(
        f"\n{time.monotonic() - began:.0f} s on {os.cpu_count()} cores, from a load of {busy:.1f}."
    )
    if failures:
        raise SystemExit("\n".join(failures))


main()
