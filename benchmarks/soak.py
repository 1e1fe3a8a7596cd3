"""Many rollouts, or one long one, on one graph: does anything grow, and is any sample lost?

./forca --dev python benchmarks/soak.py many [200]     # rollouts
./forca --dev python benchmarks/soak.py long [600]     # seconds

A scripted model drives the agent, so the evidence and the reports are part of the load. The twin
runs free, unless a busy machine needs --paced. A witness notes every wrench that it sends.
"""

import argparse
import math
import os
import queue
import signal
import subprocess
import sys
import time
from array import array
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from isolation import (
    FORCA,
    PACED,
    PRESS,
    Usage,
    call,
    census,
    isolated,
    orphaned_files,
    others,
    print_table,
    scripted_model,
    shared_memory,
)

from forca_agent.jobs import Outcome
from forca_agent.recording.bag_files import read_messages
from forca_agent.run_folder import saved_outcomes
from forca_cli.graph.visitor import visiting
from forca_cli.twin.hidden import LOAD
from forca_skills import topics, wire

PER_RUN = 20
SAMPLE_SECONDS = 10.0
PATIENT_CELL = "kind: twin\ntimeouts: {sensor: 5, runner: 5, tick: 5, thinking: 30, camera: 60}"
"""A busy machine still pauses the arm, but does not end the soak."""
SHORT = """
def run(robot):
    robot.move_by((0, 0, 0.002))
    for tick in robot.servo(rate=100):
        tick.command(velocity=(0.01, 0, 0))
        if tick.time > 0.2:
            break
    {}
"""
ENDINGS = (
    *["robot.note('done', x=robot.time)"] * 10,
    *["robot.observe()"] * 4,
    *["assert robot.probe((0, 0, 1), 0.001).touched"] * 4,
    *["robot.move_by((0, 0, -0.07), max_force=3)"] * 2,
)
"""Of a run's rollouts. The last six end in an exception, or at the guard."""


def missing_samples(bag: Path, sent: np.ndarray) -> tuple[int, int, int]:
    """Of the wrenches sent during the rollout: how many, and those not in the bag, raw and conditioned."""
    raw, conditioned, marks = array("q"), array("q"), {}

    def mark(ns: int, data: bytes) -> None:
        marks[wire.read_event(data).kind] = ns

    sinks = {
        topics.RAW_WRENCH.recorded: lambda ns, _: raw.append(ns),
        topics.WRENCH.recorded: lambda ns, _: conditioned.append(ns),
        topics.EVENTS.recorded: mark,
    }
    assert not read_messages(bag, lambda channel: sinks.get(channel.topic))
    due = sent[(marks["begin"] <= sent) & (sent <= marks["end"])]

    def absent(kept: array) -> int:  # A stamp that has been a float is off by up to a microsecond.
        stamps = np.sort(kept)
        return int((stamps.searchsorted(due - 2000) == stamps.searchsorted(due + 2000)).sum())

    return len(due), absent(raw), absent(conditioned)


class Soak:
    def __init__(self, node: Any, *, timed: bool) -> None:
        self._agent, self._load = node.action(topics.RUN_TASK), node.service(LOAD)
        self._witness = node.inbox(topics.RAW_WRENCH, 100_000)
        node.await_peers([self._agent, self._load])
        self._timed, self._due = timed, math.inf
        self._sent = array("q")
        self.outcomes: list[Outcome] = []
        self.wrenches = np.zeros(3, int)
        self.samples: list[dict[str, Usage]] = []
        self.shared: list[tuple[int, float]] = []

    def run(self, seed: int) -> None:
        self._load.start({"seed": seed}).result(60)
        feedback: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

        def meanwhile() -> None:
            time.sleep(0.1)
            self._sent.extend(map(wire.stamp_ns, self._witness))
            while not feedback.empty():
                self._hear(feedback.get()["phase"])
            if time.monotonic() > self._due:
                self._due += SAMPLE_SECONDS
                self.sample()

        reply = self._agent.start(None, feedback.put).wait(3600, meanwhile)
        meanwhile()
        for outcome in saved_outcomes(Path(reply["run_dir"])).values():
            self.outcomes.append(outcome)
            self.wrenches += missing_samples(outcome.bag, np.array(self._sent))
        del self._sent[:]
        print(f"run {seed + 1}: {reply['reason']} Wrenches: {self.wrenches}", file=sys.stderr)

    def _hear(self, phase: str) -> None:
        if phase == "rollout" and self._timed and not self.samples:
            self._due = min(self._due, time.monotonic() + SAMPLE_SECONDS)
        elif phase == "recorded":
            self._due = math.inf

    def sample(self) -> None:
        self.samples.append(census())
        self.shared.append(shared_memory())
        sizes = {name: (round(mb, 1), *rest) for name, (mb, *rest) in self.samples[-1].items()}
        print(sizes, file=sys.stderr)


def asking(soak: Callable[[], Soak], answer: dict[str, str]) -> Callable[[], dict[str, str]]:
    """While the model is asked, every node is at rest, so the counts can be compared."""
    return lambda: (soak().sample(), answer)[1]


def print_growth(soak: Soak, unit: str, step: float) -> None:
    """The first fifth is warm-up: imports, caches, and the allocator's arenas."""
    settled = soak.samples[len(soak.samples) // 5 :]
    third, rows = max(len(settled) // 3, 1), []
    for name in sorted({name for sample in settled for name in sample}):
        used = np.array([sample[name] for sample in settled if name in sample])
        early, late = np.median(used[:third], axis=0), np.median(used[-third:], axis=0)
        slope = np.polyfit(np.arange(len(used)) * step, used[:, 0], 1)[0]
        counts = (f"{early[column]:.0f}, {late[column]:.0f}" for column in (1, 2))
        rows.append([name, f"{early[0]:.1f}, {late[0]:.1f}", f"{slope * 1e3:+.0f}", *counts])
    head = ["process", "MB early, late", f"kB per {unit}", "descriptors", "threads"]
    print_table(head, rows)


def main(folder: Path, mode: str, amount: int, *, paced: bool, minutes: float) -> None:
    task = {"scene": "surface", "instruction": "Do as told.", "tool": "stylus"}
    (folder / "task.yaml").write_text(yaml.safe_dump(task | {"time_limit": amount + 60}))
    (folder / "cell.yaml").write_text(Path(PACED).read_text() if paced else PATIENT_CELL)
    end = call("finish", success=False, summary="The script has ended.")
    if mode == "long":
        runs = [[call("run_program", source=PRESS.format(amount), diagnosis=""), end]]
    else:
        sources = [SHORT.format(ENDINGS[number % PER_RUN]) for number in range(amount)]
        calls = [asking(lambda: soak, call("run_program", source=s, diagnosis="")) for s in sources]
        runs = [[*calls[first : first + PER_RUN], end] for first in range(0, amount, PER_RUN)]
    deadline = time.monotonic() + 60 * minutes
    with scripted_model(answer for run in runs for answer in run):
        options = ["--task", "task.yaml", "--cell", "cell.yaml"]
        graph = subprocess.Popen([*FORCA, "up", *options], cwd=folder)
        with visiting(None, "witness") as node:
            soak = Soak(node, timed=mode == "long")
            for seed in range(len(runs)):
                if time.monotonic() < deadline:
                    soak.run(seed)
        graph.send_signal(signal.SIGINT)
        graph.wait(60)
    outcomes, (due, raw, conditioned) = soak.outcomes, soak.wrenches
    print_growth(soak, *(("minute", SAMPLE_SECONDS / 60) if mode == "long" else ("rollout", 1)))
    early, late = soak.shared[len(soak.shared) // 5], soak.shared[-1]
    figures = {
        "rollouts": ", ".join(f"{n} {s}" for s, n in Counter(o.status for o in outcomes).items()),
        "robot seconds": f"{sum(outcome.duration for outcome in outcomes):.0f}",
        "wrenches sent during rollouts": due,
        "not in the bags: raw, conditioned": f"{raw}, {conditioned}",
        "shared memory: early, late": "{} files of {:.1f} MB, {} of {:.1f} MB".format(
            *early, *late
        ),
        "left after Ctrl-C": f"{len(others())} processes, {len(orphaned_files())} shared files",
        "load average": f"{os.getloadavg()[1]:.1f}",
    }
    print_table(["", mode], figures.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=("many", "long"))
    parser.add_argument("amount", type=int, nargs="?")
    parser.add_argument("--paced", action="store_true")
    parser.add_argument("--minutes", type=float, default=math.inf, help="no run begins later")
    args = parser.parse_args()
    with isolated() as scratch:
        main(
            scratch,
            args.mode,
            args.amount or {"many": 200, "long": 600}[args.mode],
            paced=args.paced,
            minutes=args.minutes,
        )
