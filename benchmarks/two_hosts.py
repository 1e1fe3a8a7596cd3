"""The cell on one host and the agent on another, with delay, loss and partitions between them.

./forca --dev python benchmarks/two_hosts.py [closed] [force] [partition] [cluster]

Each host is a network namespace with its own /dev/shm and its own folder for runs. Nothing here can
reach the machine's network. `cluster` needs the `dask` extra.
"""

import contextlib
import json
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from cable import Cable, Host
from isolation import FORCA, PRESS, call, isolated, print_table, scripted_model

from forca_agent.recording.bag_files import read_messages
from forca_agent.recording.reader import read_bag
from forca_agent.run_folder import saved_outcomes
from forca_skills import topics

CELL = """kind: twin
network: {}
timeouts: {{sensor: 5, runner: 5, tick: 5, thinking: 30, camera: 60}}  # for a busy machine
"""
VISITOR = """
import json, time
from forca_core.arms import JOINT_NAMES
from forca_cli.graph import interfaces
interfaces.activate()
from forca_skills import topics, wire
from forca_skills.ros.node import GraphNode

node = GraphNode("visitor")
joints, move = node.inbox(topics.JOINTS, 5000), node.action(topics.MOVE)
command, heard, last = node.publisher(topics.COMMANDS), 0, [0.3, -1.2, 1.2, -1.6, -1.6, 0.0]
for _ in range(80):
    time.sleep(0.1)
    for data in joints:
        state, heard = wire.decode(data, topics.JOINTS.type), heard + 1
        last = [dict(zip(state.name, state.position))[name] for name in JOINT_NAMES]
    command(wire.command((last[0] + 0.002, *last[1:])))
print(json.dumps([len(node.node.get_node_names()) - 1, heard, move.ready()]))
node.close()
"""
"""Plain ROS settings, with the cell's address as a static peer. It nudges the base joint."""
BASE_JOINT = """
from forca_cli.graph.visitor import visiting
from forca_skills import topics, wire
with visiting("cell.yaml", "witness") as node:
    assert (joints := node.inbox(topics.JOINTS)).wait(30)
    state = wire.decode(joints.latest(), topics.JOINTS.type)
    print(dict(zip(state.name, state.position))["shoulder_pan_joint"])
"""
OPTIONS = ("--cell", "cell.yaml", "--json")
LINKS = ((0.0, 0.0), (0.02, 0.01), (0.1, 0.05))
"""One-way delay, and the share of packets lost each way."""


class Lab:
    def __init__(self, folder: Path) -> None:
        self.agent = Host(folder, "10.0.0.2", here=True)
        self.cell = Host(folder, "10.0.0.1")
        self.cable = Cable(self.cell, self.agent)

    @contextlib.contextmanager
    def cell_up(self, network: str) -> Iterator[None]:
        for host in (self.cell, self.agent):
            (host.home / "cell.yaml").write_text(CELL.format(network))
        words = ("up", "--task", "surface", "--cell", "cell.yaml", "--part", "cell")
        with self.cell.start(*FORCA, *words, stderr=subprocess.PIPE) as graph:
            try:
                assert any("ready for an agent" in line for line in graph.stderr)
                threading.Thread(target=sys.stderr.writelines, args=[graph.stderr]).start()
                yield
            finally:
                graph.send_signal(signal.SIGINT)
                graph.wait()

    def execute(self, seconds: float) -> subprocess.Popen[str]:
        (self.agent.home / "press.py").write_text(PRESS.format(seconds))
        words = ("exec", "press.py", "--task", "surface", "--remote", *OPTIONS)
        return self.agent.start(*FORCA, *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def closed(lab: Lab) -> None:
    """The open network is the control: it shows that the visitor could succeed."""
    rows = []
    for network in ("loopback", "open"):
        with lab.cell_up(network):
            before, sent = (
                float(lab.cell.output(sys.executable, "-c", BASE_JOINT)),
                lab.cable.sent[0],
            )
            peer = f"ROS_STATIC_PEERS={lab.cell.address}"
            seen = json.loads(lab.agent.output("env", peer, sys.executable, "-c", VISITOR))
            sent = lab.cable.sent[0] - sent
            moved = float(lab.cell.output(sys.executable, "-c", BASE_JOINT)) - before
            rows.append([network, sent, *seen, f"{abs(moved) * 1e3:.0f} mrad"])
    head = ["network", "UDP packets from the cell", "nodes seen", "joint states", "move served"]
    print_table([*head, "base joint moved by"], rows)


def force(lab: Lab) -> None:
    rows = []
    for lab.cable.delay, lab.cable.loss in LINKS:
        started = time.monotonic()
        output, said = lab.execute(8).communicate()
        row, took = json.loads(output or sys.exit(said)), time.monotonic() - started
        if not row["bag"]:
            sys.exit(row["reason"])
        bag, timing = read_bag(Path(row["bag"])), row["timing"]
        stroke = next(event.time for event in bag.events if event.kind == "stroke")
        error = bag.force[bag.index(stroke + 1) : bag.index(stroke + 8), 2] + 6
        (original,) = lab.cell.home.glob(f"runs/remote{row['bag']}/*.mcap")
        same = original.read_bytes() == Path(row["bag"], original.name).read_bytes()
        rows.append([
            f"{lab.cable.delay * 1e3:.0f} ms, {lab.cable.loss:.0%}", row["status"],
            f"{np.sqrt(np.mean(error**2)):.2f} N", f"{row['metrics']['peak_force']:.1f} N",
            f"{timing['served']} of {timing['ticks']}", f"{timing['latency_p99'] * 1e3:.1f} ms",
            f"{original.stat().st_size / 1e6:.1f} MB, {'identical' if same else 'DIFFERENT'}",
            f"{row['wall']:.0f} s, {took:.0f} s",
        ])  # fmt: skip
    head = ["delay each way, loss", "ends", "RMS error at 6 N", "peak", "ticks served"]
    print_table([*head, "latency p99", "the agent's bag", "rollout, whole command"], rows)


def partition(lab: Lab) -> None:
    """A run is cut off while it presses and slides, and is then resumed."""
    rows, (lab.cable.delay, lab.cable.loss) = [], LINKS[1]
    first, second = (call("run_program", source=PRESS.format(s)) for s in (60, 1))
    for seconds in (3, 30):
        with scripted_model([first, second, call("finish", success=False, summary="")]):
            words = ("run", "surface", "--remote", "--out", f"cut-{seconds}", *OPTIONS)
            run = lab.agent.start(*FORCA, *words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            assert any("servo" in line for line in run.stderr)
            time.sleep(2)
            lab.cable.cut, cut_at = True, time.time()
            time.sleep(seconds)
            lab.cable.cut = False
            said = [line for line in run.communicate()[1].splitlines() if line.startswith("fault")]
            (folder,) = (lab.agent.home / f"cut-{seconds}").iterdir()
            lab.agent.output(*FORCA, "resume", str(folder), check=False)
        outcomes = saved_outcomes(folder)
        rows.append([
            f"{seconds} s", *stopping(outcomes[1].bag, cut_at), said[0].partition(". ")[0],
            ", ".join(outcome.status for outcome in outcomes.values()),
        ])  # fmt: skip
    head = ["partition", "stop begins after", "slid meanwhile", "force: peak, last", "last 30 ms"]
    print_table([*head, "the agent says", "rollouts after `resume`"], rows)


def stopping(bag: Path, cut_at: float) -> list[str]:
    recording = read_bag(bag)
    stamps: list[int] = []
    wrench = topics.WRENCH.recorded
    read_messages(bag, lambda c: (lambda ns, _: stamps.append(ns)) if c.topic == wrench else None)
    cut = cut_at - min(stamps) * 1e-9 + recording.time[0]
    stop = next(event.time for event in recording.events if event.kind == "stopped")
    after = slice(recording.index(cut), None)
    slid = np.linalg.norm(recording.position[-1, :2] - recording.position[after][0, :2])
    return [
        f"{stop - cut:.2f} s",
        f"{slid * 1e3:.0f} mm",
        f"{recording.load[after].max():.1f} N, {recording.load[-15:].mean():.1f} N",
        f"{np.ptp(recording.position[-15:], axis=0).max() * 1e3:.2f} mm",
    ]


def cluster(lab: Lab) -> None:
    """A worker on each host. Only the clock's figures and the folders may differ from a local run."""
    lab.cable.delay, lab.cable.loss = LINKS[1]
    address, dask = f"tcp://{lab.agent.address}:8786", (sys.executable, "-m", "distributed.cli")
    scheduler = (*dask[:2], f"{dask[2]}.dask_scheduler", "--host", address, "--no-dashboard")
    worker = (*dask[:2], f"{dask[2]}.dask_worker", address, "--nthreads", "1", "--no-dashboard")
    daemons = [lab.agent.start(*scheduler, stderr=subprocess.DEVNULL)]
    daemons += [host.start(*worker, stderr=subprocess.DEVNULL) for host in (lab.cell, lab.agent)]
    results: dict[str, list[dict[str, Any]]] = {}
    for where in (("--jobs", "2"), ("--cluster", address)):
        words = ("bench", "drawer", "--trials", "4", "--json", *where)
        lines = lab.agent.output(*FORCA, *words).splitlines()
        results[where[0]] = [json.loads(line) for line in lines]
    for daemon in reversed(daemons):
        daemon.terminate()
        daemon.wait()
    pairs = list(zip(*results.values(), strict=True))
    apart = {"bag": "", "wall": 0, "late_ticks": 0}
    forces = [[read_bag(Path(row["bag"])).force for row in pair] for pair in pairs]
    figures = {
        "trials": len(pairs),
        "with equal rows": sum(here | apart == there | apart for here, there in pairs),
        "with equal forces in their bags": sum(np.array_equal(*pair) for pair in forces),
        "MB from the other host's worker": f"{lab.cable.carried[0] / 1e6:.1f}",
    }
    print_table(["", "`--cluster` against `--jobs 2`"], figures.items())


def main(folder: Path, parts: list[str]) -> None:
    lab = Lab(folder)
    if "closed" in parts:
        closed(lab)
    if chosen := [part for part in (force, partition) if part.__name__ in parts]:
        with lab.cell_up("open"):
            for part in chosen:
                part(lab)
    if "cluster" in parts:
        lab.cable.carried[0] = 0
        cluster(lab)


if __name__ == "__main__":
    with isolated() as scratch:
        main(scratch, sys.argv[1:] or ["closed", "force", "partition", "cluster"])
