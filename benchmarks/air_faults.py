"""What a flying robot does when a node dies or a stream fails, in flight, on a real cell's graph.

python -m benchmarks.air_faults [--paced] [FAULT ...]
"""

import argparse
import json
import math
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks.lab import PATIENCE, Lab, open_lab
from forca_agent.jobs import Outcome
from forca_cli.twin.hidden import SCORE, SNAPSHOTS, Snapshot
from forca_core import vec
from forca_core.errors import Halt, Rejected
from forca_core.state import Event, State
from forca_skills import topics, wire
from forca_skills.share import share

DOMAIN = 71
SWAYING = """import math
def run(robot):
    x, y, _ = robot.base.rotation[:, 0]
    for tick in robot.servo(rate=50):
        speed = -0.35 * math.sin(2 * tick.time)
        tick.command((speed * x, speed * y, 0))
"""
PACED = {
    "paced": True,
    "timeouts": {"pause": 3, "sensor": 5, "runner": 30, "tick": 30, "thinking": 60, "camera": 90},
}
FAULTS: dict[str, Callable[[Lab], object]] = {
    "kill-monitor": lambda lab: lab.host.supervisor.children["ft_monitor"].kill(),
    "kill-skills": lambda lab: lab.host.supervisor.children["skills"].kill(),
    "kill-runner": lambda lab: lab.host.supervisor.children["runner"].kill(),
    "silent-odometry": lambda lab: lab.inject(silent=["odometry"]),
}


class Aftermath(NamedTuple):
    """By the twin's truth: where the base hovers, by how much it wanders, and whether it crashed."""

    base: vec.Vec
    wander: float
    crashed: bool


def fail_in_flight(lab: Lab, deed: Callable[[], object]) -> tuple[Outcome, State]:
    """Also returns the last state before the deed."""
    states: list[State] = []

    def strike() -> None:
        states.append(lab.state(lambda state: vec.norm(state.velocity) > 0.3))
        deed()

    striker = threading.Thread(target=strike, daemon=True)
    try:
        outcome = lab.run(SWAYING, lambda _, text: "servo" in text and striker.start())
    except Halt as halt:  # A dead runner gives no outcome.
        outcome = Outcome(status=halt.status, reason=halt.reason, author="user")
    assert states, outcome.reason
    striker.join()
    return outcome, states[0]


def aftermath(lab: Lab, seconds: float) -> Aftermath:
    """It asks the twin alone, since the rest of the graph may be dead."""
    node = lab.node
    snapshots, score = node.inbox(SNAPSHOTS, raw=False), node.service(SCORE)
    publish = node.publisher(topics.EVENTS)
    views: list[Snapshot] = []
    while not views or views[-1].time < views[0].time + 0.4 + seconds:
        assert snapshots.wait(PATIENCE)
        views.append(Snapshot.model_validate_json(snapshots.latest().data))
    bases, name = [vec.vec(view.state[:3]) for view in views[1:]], str(views[0].time)
    wander = max(math.dist(base, bases[0]) for base in bases)
    node.await_peers([score])
    for _ in range(20):  # Until discovery lets the twin hear us.
        for kind in ("begin", "end"):
            publish(wire.event(Event(views[-1].time, kind, name)))
        try:
            truth = json.loads(score.start({"bag": name}).result(PATIENCE)["truth_json"])
        except Rejected:
            snapshots.wait(PATIENCE)
            snapshots.latest()
        else:
            return Aftermath(bases[-1], wander, truth["crashed"])
    raise TimeoutError("The twin gave no score.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=", ".join(FAULTS))
    parser.add_argument("--paced", action="store_true", help="for a busy machine")
    args = parser.parse_args()
    fields = yaml.safe_load((share() / "config" / "cells" / "air-stand-in.yaml").read_text())
    print("| fault | at, m/s | hovers from there, mm | wander in 3 s, mm | crashed | outcome |")
    print("|---|---|---|---|---|---|")
    for name in args.faults or FAULTS:
        with tempfile.TemporaryDirectory() as folder:
            cell = Path(folder, "cell.yaml")
            cell.write_text(yaml.safe_dump(fields | (PACED if args.paced else {})))
            with open_lab(cell, DOMAIN, "air-pick") as lab:
                outcome, state = fail_in_flight(lab, lambda: FAULTS[name](lab))  # noqa: B023
                after = aftermath(lab, 3.0)
        print(
            f"| {name} | {vec.norm(state.velocity):.2f} "
            f"| {math.dist(after.base, state.joints[:3]) * 1e3:.0f} | {after.wander * 1e3:.1f} "
            f"| {after.crashed} | {outcome.status}: {outcome.reason.splitlines()[0]} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
