"""Times the commands as a user runs them. Run it on an otherwise idle machine.

./forca --dev python benchmarks/speed.py
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from forca_agent import library
from forca_agent.evidence.report import gather
from forca_agent.jobs import Outcome
from forca_cli.options import prepare

MINUTE_OF_PRESSING = """
import math

def run(robot):
    for tick in robot.servo(rate=100):
        turn = 0.5 * tick.time
        tick.command(velocity=(0.03 * math.cos(turn), 0.03 * math.sin(turn), 0), press=(0, 0, -6))
        if tick.time > 60:
            break
"""


def forca(*arguments: str) -> tuple[float, list[dict[str, Any]]]:
    started = time.monotonic()
    command = [sys.executable, "-m", "forca_cli.main", *arguments]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return time.monotonic() - started, rows


def main(out: Path) -> None:
    (pressing := out / "press.py").write_text(MINUTE_OF_PRESSING)
    common = ("--json", "--seed", "1000", "--out", str(out))
    jobs = {
        "60 s of pressing": (str(pressing), "--task", "surface"),
        "drawer": ("--task", "drawer", "--trials", "3"),
    }
    print(
        "| on the graph | ends | ticks served | latency p50, p99 | worst gap | robot s / wall s |"
    )
    print("|---|---|---|---|---|---|")
    for name, arguments in jobs.items():
        for row in forca("exec", *arguments, *common)[1]:
            timing = row["timing"]
            print(
                f"| {name}, seed {row['seed']} | {row['status']}, success {row['truth']['success']} "
                f"| {timing['served']} of {timing['ticks']} "
                f"| {timing['latency_p50'] * 1e3:.2f}, {timing['latency_p99'] * 1e3:.2f} ms "
                f"| {timing['worst_gap'] * 1e3:.0f} ms | {row['duration']:.1f} / {row['wall']:.1f} |"
            )

    print("\n| with --fast | completed | times real time | the same, with start-up and checks |")
    print("|---|---|---|---|")
    jobs["drawer"] = ("--task", "drawer", "--trials", "20")
    jobs |= {
        task: ("--task", task, "--trials", "3")
        for task in ("surface", "door", "wipe", "peel", "knock")
    }
    for name, arguments in jobs.items():
        seconds, rows = forca("exec", *arguments, "--fast", *common)
        robot, wall = (sum(row[key] for row in rows) for key in ("duration", "wall"))
        good = sum(
            Outcome(status=row["status"], author="user").succeeded(row["truth"]) for row in rows
        )
        print(f"| {name} | {good}/{len(rows)} | {robot / wall:.1f} | {robot / seconds:.1f} |")
        if name.startswith("60"):
            long_bag = Path(rows[0]["bag"])

    started = time.monotonic()
    outcome = Outcome.model_validate_json((long_bag.parent / "outcome.json").read_bytes())
    gather(outcome, outcome, prepare("surface").cell, force=True)
    print(f"\nevidence of a 60 s rollout: {time.monotonic() - started:.2f} s")
    print(f"--help: {forca('--help')[0]:.2f} s")
    print(
        f"check: {forca('check', str(library.PROGRAMS / 'drawer.py'), '--task', 'drawer')[0]:.2f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
