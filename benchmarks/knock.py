"""Attempts that a knock program needs, as the object and the board change under its memory.

./forca --dev python benchmarks/knock.py [SEEDS [PROGRAM]]
"""

import contextlib
import sys
import tempfile
import threading
from pathlib import Path

import joblib

from forca_agent import library
from forca_cli.options import prepare
from forca_cli.twin.host import LockstepHost

FIRST_SEED = 1000
MAX_ATTEMPTS = 5
# Each differs from the one before in one thing. The first starts with an empty memory.
CONDITIONS = (
    ("cube", "whiteboard"),
    ("cube", "wood"),
    ("cylinder", "wood"),
    ("cylinder", "whiteboard"),
)


def attempts(source: str, seed: int) -> list[int]:
    """Until the scorer first agrees; one more than `MAX_ATTEMPTS` if it never does."""
    counts, memory = [], {}
    for thing, board in CONDITIONS:
        setup = prepare("knock", conditions=[f"object={thing}", f"board={board}"])
        with contextlib.closing(LockstepHost(setup)) as host, tempfile.TemporaryDirectory() as out:
            stage, count = host.stage(seed), 1
            while count <= MAX_ATTEMPTS:
                stage.prepare()
                changes = {"memory": memory, "folder": Path(out, str(count))}
                job = setup.assignment.job(source, "user").model_copy(update=changes)
                outcome = stage.run(job, lambda *_: None, threading.Event())
                memory = outcome.memory
                if outcome.bag and (host.truth(outcome.bag) or {}).get("success"):
                    break
                count += 1
            counts.append(count)
    return counts


def main(count: int, source: str) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    results = joblib.Parallel(n_jobs=-1)(joblib.delayed(attempts)(source, seed) for seed in seeds)
    print("| changed to | at most 2 attempts | mean | worst |\n|---|---|---|---|")
    for names, counts in zip(CONDITIONS, zip(*results, strict=True), strict=True):
        worst = f"{max(counts)} (seed {seeds[counts.index(max(counts))]})"
        quick = sum(number <= 2 for number in counts)
        print(f"| {', '.join(names)} | {quick}/{count} | {sum(counts) / count:.2f} | {worst} |")


if __name__ == "__main__":
    program = (
        Path(sys.argv[2]).read_text() if sys.argv[2:] else library.program_for("knock", force=True)
    )
    main(int(sys.argv[1]) if sys.argv[1:] else 50, program)
