"""Kills a run at random moments, or fills its disk, and resumes it each time.

./forca --dev python benchmarks/kills.py kill [--times 50] [--seed 0] [--fast]
./forca --dev python benchmarks/kills.py fill [--times 10] [--seed 0] [--fast]

The victim of a SIGKILL is the command, one of its processes, or all at once. The disk is a small
tmpfs, filled to a random number of bytes from its end, so that any file may be the one to fail.
"""

import argparse
import contextlib
import hashlib
import json
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import psutil
from isolation import (
    FORCA,
    PACED,
    call,
    isolated,
    others,
    print_table,
    role,
    scripted_model,
    shared_memory,
    shell,
)
from rosbags.rosbag2 import Reader

from forca_agent.recording.reader import read_bag
from forca_agent.recording.recovery import recover

PROGRAM = """
def run(robot):
    for tick in robot.servo(rate=100):
        tick.command(velocity=(0.01, 0, 0))
        if tick.time > 1.5:
            break
"""
ROLL_OUT = call("run_program", source=PROGRAM)
GIVE_UP = call("finish", success=False, summary="The script has ended.")
CUES = ("", "resetting", "checking", "asking", "servo", "servo", "servo")
"""A kill comes a random time after one of these is printed, so a slow machine sees every phase too."""
PATIENCE = 300
DISK_BYTES = 80_000_000


class Ordeal:
    """One run's folder, and what must stay true of it."""

    def __init__(self, home: Path, *, fast: bool) -> None:
        self._runs, self._scratch = home, home.parents[1]
        self._options = ["--out", str(home), "--cell", PACED, *["--fast"] * fast]
        self._digests: dict[Path, bytes] = {}
        self._opened: set[Path] = set()
        self.log = self._scratch / "log"

    @property
    def folder(self) -> Path | None:
        return next((file.parent for file in self._runs.glob("*/setup.json")), None)

    def start(self) -> subprocess.Popen[bytes]:
        words = ["resume", str(self.folder)] if self.folder else ["run", "surface", *self._options]
        with self.log.open("wb") as log:
            return subprocess.Popen([*FORCA, *words], stdout=log, stderr=log)

    def problems(self, tally: Counter[str]) -> list[str]:
        found = ["a traceback was printed"] * ("Traceback" in self.log.read_text())
        for file, digest in self._digests.items():
            if hashlib.sha256(file.read_bytes()).digest() != digest:
                found.append(f"{file} has changed")
        for program in sorted(self._runs.glob("*/rollout-*/program.py")):
            if program not in self._opened:
                self._opened.add(program)
                try:
                    tally[self._open(program.parent)] += 1
                except Exception as error:
                    found.append(f"{program.parent}: {error!r}")
        for file in self._runs.rglob("*.json"):
            try:
                json.loads(file.read_bytes())
            except ValueError:
                found.append(f"{file} is cut off")
        return found

    def _open(self, rollout: Path) -> str:
        """With `rosbags`, which is not our reader. A bag that was cut off is recovered first."""
        assert (rollout / "program.py").read_text() == PROGRAM
        bag = rollout / "bag"
        for file in (rollout / "program.py", *bag.glob("*")):
            self._digests[file] = hashlib.sha256(file.read_bytes()).digest()
        if not any(file.stat().st_size for file in bag.glob("*.mcap")):
            assert not (rollout / "outcome.json").exists() or "fault" in self.log.read_text()
            return "rollouts that ended before their bag began"
        assert read_bag(bag).source == PROGRAM
        if not (closed := (bag / "metadata.yaml").exists()):
            recover(bag, bag := self._scratch / f"recovered-{time.time_ns()}")
        with Reader(bag) as reader:
            assert sum(1 for _ in reader.messages()) == reader.message_count > 0
        return "whole bags" if closed else "bags that were cut off, and open"


def wait_until(done: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(done())


def kill(ordeal: Ordeal, draw: random.Random, _: Path) -> tuple[str, list[str]]:
    command, cue = ordeal.start(), draw.choice(CUES)
    if not wait_until(lambda: cue in ordeal.log.read_text(), PATIENCE):
        return "kills of nothing", ["it did not go on"]
    time.sleep(draw.uniform(0, 3.0))
    kind, share = draw.choice(("the command", "one process", "all processes")), draw.random()
    victims = others()
    if kind == "the command":
        victims = [psutil.Process(command.pid)]
    elif kind == "one process":
        # A program's death only fails its rollout, and the run goes on.
        nodes = sorted((p for p in victims if role(p) != "sandbox"), key=role)
        victims = [nodes[int(share * len(nodes))]]
    print(f"after {cue!r}: {', '.join(map(role, victims))}", file=sys.stderr)
    for victim in victims:
        with contextlib.suppress(psutil.NoSuchProcess):
            victim.kill()
    return f"kills of {kind}", ended(command)


def fill(ordeal: Ordeal, draw: random.Random, disk: Path) -> tuple[str, list[str]]:
    room = int(10 ** draw.uniform(4.3, 6.4))
    print(f"{room} bytes are left", file=sys.stderr)
    (filler := disk / "filler").write_bytes(bytes(psutil.disk_usage(str(disk)).free - room))
    found = ended(command := ordeal.start())
    filler.unlink()
    said = ordeal.log.read_text()
    if not (command.returncode and ("No space left" in said or "disk is full" in said)):
        found.append("it did not say that the disk is full")
    return "full disks", found


def ended(command: subprocess.Popen[bytes]) -> list[str]:
    if wait_until(lambda: command.poll() is not None and not others(), PATIENCE):
        return []
    return [f"left running: {', '.join(map(role, others()))}"]


def main(folder: Path, mode: str, times: int, seed: int, *, fast: bool) -> None:
    (disk := folder / "disk").mkdir()
    shell(f"mount -t tmpfs -o size={DISK_BYTES} forca {disk}")
    draw, tally, problems, most_shared = random.Random(seed), Counter[str](), [], 0.0

    def note(ordeal: Ordeal, found: list[str]) -> None:
        if found := found + ordeal.problems(tally):
            print(*found, ordeal.log.read_text()[-3000:], sep="\n", file=sys.stderr)
        problems.extend(found)
        for process in others():
            process.kill()

    per_run = 3 if fast else 8  # So that a run's 20 rollouts last.
    with scripted_model([]) as model:
        for first in range(0, times, per_run):
            ordeal = Ordeal(disk / f"runs-{first}", fast=fast)
            for _ in range(min(per_run, times - first)):
                model.answers = [ROLL_OUT] * 20
                what, found = {"kill": kill, "fill": fill}[mode](ordeal, draw, disk)
                tally[what] += 1
                most_shared = max(most_shared, shared_memory()[1])
                note(ordeal, found)
            model.answers = [ROLL_OUT, GIVE_UP]
            found = ended(ordeal.start())
            said = ordeal.log.read_text()
            went_on = ": completed" in said and "The script has ended" in said
            tally["runs resumed to their end"] += went_on
            note(ordeal, found + ["the last resume did not go on"] * (not went_on))
    shell(f"umount --lazy {disk}")
    figures = {
        "most shared memory after a blow": f"{most_shared:.0f} MB",
        "shared files at the end": shared_memory()[0],
        "problems": "; ".join(problems) or "none",
    }
    title = f"{mode}, {'in lockstep' if fast else 'on the graph'}"
    print_table(["", title], [*sorted(tally.items()), *figures.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=("kill", "fill"))
    parser.add_argument("--times", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fast", action="store_true")
    args = parser.parse_args()
    with isolated() as scratch:
        times = args.times or {"kill": 50, "fill": 10}[args.mode]
        main(scratch, args.mode, times, args.seed, fast=args.fast)
