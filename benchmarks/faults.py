"""Kills and stalls each node, freezes each sensor and stops the robot, at full speed and in contact.

It runs a real cell on the graph, against the twin's stand-ins, on the wall clock. Times count from the
fault: the robot's, and in brackets the wall clock's, which is longer when a busy machine slows the twin.
The cell is then mended, but not cleared, and the arm must stay where it is.

./forca --dev python -m benchmarks.faults [--only WORD] [--pause SECONDS]
"""

import argparse
import contextlib
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import yaml

from benchmarks.lab import Lab, open_lab
from forca_agent.recording.reader import read_bag
from forca_cli.cell_file import load_cell
from forca_cli.graph.declaration import NODES
from forca_core.errors import Halt
from forca_core.pose import Array
from forca_core.state import State
from forca_skills import topics
from forca_skills.share import share

DOMAIN, PORT = 37, 21437
TRIES = 4
WATCH_SECONDS = 1.0
STILL = 0.0003
CELL = load_cell("twin", "stylus")


class Situation(NamedTuple):
    """The fault comes once the tool moves along `axis` at `speed`."""

    name: str
    source: str
    axis: int
    speed: float


SITUATIONS = (
    Situation("free", "def run(robot): robot.move_by((0, 0, 0.3))", 2, 0.25),
    Situation(
        "contact",
        """def run(robot):
            robot.probe((0, 0, -1), 0.1, force=4, speed=0.02)
            for tick in robot.servo():
                tick.command(velocity=(0.03, 0, 0), press=(0, 0, -6))
                if tick.time > 3:
                    break""",
        0,
        0.03,
    ),
)


class Case(NamedTuple):
    """The reason must match `named`. It injects `faults`, signals `node`, or is a person's."""

    name: str
    named: str
    faults: dict[str, Any] | None = None
    node: str = ""
    fatal: bool = False


CASES = (
    Case("protective stop", "protective stop", {"stop": "protective"}),
    Case("emergency stop", "emergency stop", {"stop": "emergency"}),
    Case("program stopped", "Press Play", {"program_running": False}),
    Case("controller inactive", "not active", {"controller": "inactive"}),
    Case("wrench frozen", "wrench is frozen", {"frozen": ["wrench"]}),
    Case("wrench silent", "wrench stopped", {"silent": ["wrench"]}),
    Case("wrench NaN", "NaN", {"not_finite": ["wrench"]}),
    Case("joints frozen", "joint states are frozen", {"frozen": ["joints"]}),
    Case("joints silent", "joint states stopped", {"silent": ["joints"]}),
    Case("driver silent", "driver is silent", {"silent": ["joints", "wrench"]}),
    Case("gripper fast stop", "fast stop", {"gripper": "fast_stop"}),
    Case("a person's stop", "A person stopped"),
    Case("cancel", "Cancelled"),
    Case("kill the program", "Killed", node="program", fatal=True),
    Case("stall ft_monitor", "ft_monitor", node="ft_monitor"),
    Case("stall skills", "skills node stalled", node="skills"),
    Case("stall runner", "runner", node="runner"),
    *(
        Case(f"kill {node.name}", f"{node.name} was killed", node=node.name, fatal=True)
        for node in NODES[2:]
    ),
    # One process stands in for the arm and the gripper, so either loss may be noticed first.
    Case("kill the driver", "driver is silent|has no connection", node="twin", fatal=True),
)


class Track:
    """The tool's commanded and true positions, at the times at which they were published."""

    def __init__(self, lab: Lab) -> None:
        self._commands = lab.node.inbox(topics.COMMANDS, 5000, raw=False)
        self._poses = lab.node.inbox(topics.TCP_POSE, 5000, raw=False)
        self.announcements = lab.node.inbox(topics.DESCRIPTION)

    def take(self) -> tuple[Array, Array]:
        """Rows of a time and a position, since the last call."""
        commands, poses, frames = self._commands, self._poses, CELL.chain.frames
        sent = [(commands.sent_ns * 1e-9, *frames(m.data)[-2][0]) for m in commands]
        true = [(poses.sent_ns * 1e-9, *_xyz(m.pose.position)) for m in poses]
        return np.reshape(sent, (-1, 4)), np.reshape(true, (-1, 4))


def _xyz(point: Any) -> tuple[float, float, float]:
    return point.x, point.y, point.z


def strike(lab: Lab, track: Track, case: Case, pause: float, cancel: threading.Event) -> float:
    """Cause the fault, and say when."""
    if case.faults:
        lab.inject(**case.faults)
        track.announcements.wait(1.0)  # The twin repeats its description as it takes a fault.
        track.announcements.latest()
        return track.announcements.sent_ns * 1e-9
    if not case.node:
        now = time.time()
        cancel.set() if case.name == "cancel" else lab.call(topics.STOP)
        return now
    nodes = lab.stand_ins.children | lab.host.supervisor.children
    if case.node == "program":
        process = max(psutil.Process(nodes["runner"].pid).children(), key=lambda child: child.pid)
    else:
        process = psutil.Process(nodes[case.node].pid)
    now = time.time()
    process.send_signal(signal.SIGKILL if case.fatal else signal.SIGSTOP)
    if not case.fatal:
        time.sleep(pause + 0.2)
        process.send_signal(signal.SIGCONT)
    return now


def trial(lab: Lab, track: Track, case: Case, where: Situation, pause: float) -> str | None:
    """A row of the table; None if the machine was too busy for the rollout to get that far."""
    struck: list[float] = []
    over, cancel = threading.Event(), threading.Event()

    def under_way(state: State) -> bool:
        return over.is_set() or state.velocity[where.axis] > 0.97 * where.speed

    def lie_in_wait() -> None:
        lab.state(under_way)
        track.announcements.latest()
        time.sleep(0.1)
        if not over.is_set():
            struck.append(strike(lab, track, case, pause, cancel))

    (waiting := threading.Thread(target=lie_in_wait)).start()
    try:
        reason = lab.run(where.source, cancel=cancel).reason
    except Halt as halt:
        reason = halt.reason
    over.set()
    waiting.join()
    if not struck:
        print(f"{case.name}: it ended early: {reason}", file=sys.stderr)
        return None
    if case.faults:
        lab.inject(heal=True)
    time.sleep(WATCH_SECONDS)
    figures = measure(*track.take(), struck[0], where)
    if figures is None:
        return None
    samples = len(read_bag(lab.folder / "bag").time)
    named = "yes" if re.search(case.named, reason) else f"NO: {reason.splitlines()[0]:.80}"
    return f"| {case.name} | {where.name} | {figures} | {named} | {samples} |"


def measure(sent: Array, true: Array, struck: float, where: Situation) -> str | None:
    """Braking begins after the last of the commands that go on at nine tenths of the speed."""
    steps = np.diff(sent[:, 1 + where.axis]) / 0.002
    going = sent[1:, 0][steps > 0.9 * where.speed]
    if not len(going) or going[-1] < struck - 0.05:
        return None
    after = true[true[:, 0] >= struck]

    def since(moment: float) -> str:
        return f"{2 * (after[:, 0] <= moment).sum()} ({max(0.0, moment - struck) * 1e3:.0f})"

    delay = since(going[-1])
    if len(after) < 100:
        return f"{delay} | | | "  # The robot's own script stops an arm whose driver has died.
    travel = np.linalg.norm(after[:, 1:] - after[0, 1:], axis=1)
    left = np.linalg.norm(after[:, 1:] - after[-1, 1:], axis=1)
    stopped = after[np.flatnonzero(left > STILL).max(initial=0), 0]
    later = left[after[:, 0] > struck + 0.5].max(initial=0.0)
    return f"{delay} | {since(stopped)} | {travel.max() * 1e3:.1f} | {later * 1e3:.2f}"


def write_cell(folder: Path, pause: float) -> Path:
    cell = yaml.safe_load((share() / "config" / "cells" / "stand-in.yaml").read_text())
    cell |= {
        "mounted": "stylus",
        "tools": {"stylus": CELL.tool.model_dump(mode="json")},
        "wrist_camera": "none",
        "timeouts": {"pause": pause},
    }
    cell["gripper"]["port"] = PORT
    (folder / "cell.yaml").write_text(yaml.safe_dump(cell))
    return folder / "cell.yaml"


def rows(cases: list[Case], cell: Path, pause: float) -> Iterator[str]:
    """One graph serves until a case ends it."""
    with contextlib.ExitStack() as stack:
        lab = None
        for case, where in ((case, where) for case in cases for where in SITUATIONS):
            for _ in range(TRIES):
                if lab is None:
                    track = Track(lab := stack.enter_context(open_lab(cell, DOMAIN)))
                lab.restore()
                track.take()
                row = trial(lab, track, case, where, pause)
                if lab.host.supervisor.died or lab.stand_ins.died:
                    stack.close()
                    lab = None
                if row:
                    break
            yield row or f"| {case.name} | {where.name} | the machine is too busy: try --pause |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="WORD", help="of a case's name")
    parser.add_argument("--pause", type=float, default=CELL.timeouts.pause, metavar="SECONDS")
    args = parser.parse_args()
    print(
        "| fault | in | braking after, ms | still after, ms | distance, mm | moved after 0.5 s, mm "
        f"| named | samples in the bag |\n{'|---' * 8}|"
    )
    with tempfile.TemporaryDirectory() as folder:
        cell = write_cell(Path(folder), args.pause)
        for row in rows([case for case in CASES if args.only in case.name], cell, args.pause):
            print(row, flush=True)


if __name__ == "__main__":
    main()
