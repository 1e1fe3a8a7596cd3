"""Simulated seconds per second: forca's `--fast` wiping against robosuite's, in one run.

./forca --dev python benchmarks/side_by_side.py [--rounds 3]

In each round forca rolls out the library's wipe on its own twin, as `forca exec --fast` does: 500 Hz
control, the program in a new sandbox, perception, pictures and the bag. Then robosuite's UR5e wipes
for as many simulated seconds, twice: without images, and with as many as forca's bag holds, of the
same size and as many of them with depth. It has its default controller (OSC_POSE at 20 Hz, on 500 Hz
physics) and a scripted policy, and it stores nothing. Each draws its own scene, with the same OpenGL.

Start-up, a first round (forca's checks, numba's compiling) and robosuite's resets are not timed. CPU
time counts every thread, and forca's sandbox. Only it can be trusted on a busy machine, where forca's
two processes also wait for each other. The first use sets up robosuite's environment.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

os.environ.setdefault(
    "OPENBLAS_NUM_THREADS", "1"
)  # As the `forca` command does; so does robosuite's half.

from PIL import Image

from forca_agent import library
from forca_agent.recording.bag_files import read_messages
from forca_agent.recording.reader import read_bag
from forca_cli.hosts import Host, open_host
from forca_cli.options import Setup, prepare
from forca_skills import topics

STOCK = [
    str(Path(__file__).parent / "robosuite_cell/python"),
    "-m",
    "benchmarks.robosuite_cell.stock",
]
FIRST_SEED = 1000
WARM_UP_SECONDS = 2.0


class Cost(NamedTuple):
    seconds: float
    wall: float
    cpu: float
    contact: float
    """The share of the time in which the tool touches."""
    images: list[bool]
    """Whether each has depth."""
    size: tuple[int, int]


def cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def images_in(bag: Path) -> list[bool]:
    counts: Counter[str] = Counter()
    feeds = topics.CAMERAS.values()
    sinks = {feed.jpeg.recorded: lambda *_: counts.update(["color"]) for feed in feeds}
    sinks |= {feed.depth_png.recorded: lambda *_: counts.update(["depth"]) for feed in feeds}
    read_messages(bag, lambda channel: sinks.get(channel.topic))
    return [index < counts["depth"] for index in range(counts["color"])]


def forca_wipes(host: Host, setup: Setup, seed: int) -> Cost:
    job = setup.assignment.job(library.program_for("wipe", force=True), "library")
    job = job.model_copy(update={"folder": setup.out / str(seed)})
    stage = host.stage(seed)
    wall, cpu = time.monotonic(), cpu_seconds()
    stage.prepare()  # Its look is the rollout's first, so forca pays for its reset too.
    outcome = stage.run(job, lambda *_: None, threading.Event())
    wall, cpu = time.monotonic() - wall, cpu_seconds() - cpu
    if outcome.status != "completed" or not outcome.bag:
        raise SystemExit(f"forca's wipe ended as {outcome.status} on seed {seed}: {outcome.reason}")
    recording = read_bag(outcome.bag)
    size = Image.open(io.BytesIO(recording.images[0][1])).size
    contact = float((recording.load > setup.cell.sensor.touch_force).mean())
    return Cost(outcome.duration, wall, cpu, contact, images_in(outcome.bag), size)


def robosuite_wipes(stock: Any, like: Cost) -> Cost:
    order = {"seconds": like.seconds, "images": like.images, "size": like.size}
    print(json.dumps(order), file=stock.stdin, flush=True)
    if not (answer := stock.stdout.readline()):
        raise SystemExit("robosuite ended early. Its messages are above.")
    return like._replace(**json.loads(answer))


def speed(costs: list[Cost], clock: str) -> float:
    return sum(cost.seconds for cost in costs) / sum(getattr(cost, clock) for cost in costs)


def ratio(ours: list[Cost], theirs: list[Cost], clock: str) -> str:
    rounds = [speed([a], clock) / speed([b], clock) for a, b in zip(ours, theirs, strict=True)]
    return f"{speed(ours, clock) / speed(theirs, clock):.2f} ({min(rounds):.2f}-{max(rounds):.2f})"


def show(ours: list[Cost], blind: list[Cost], seeing: list[Cost]) -> None:
    print(
        "| wiping | simulated s | in contact | images (with depth) | per wall s | per CPU s "
        "| forca's ratio, wall (by round) | the same, CPU |\n|---|---|---|---|---|---|---|---|"
    )
    for name, costs in (
        ("forca, recording", ours),
        ("robosuite", blind),
        ("robosuite, same images", seeing),
    ):
        seconds = sum(cost.seconds for cost in costs)
        contact = sum(cost.contact * cost.seconds for cost in costs) / seconds
        images = [depth for cost in costs for depth in cost.images]
        ratios = ["" if costs is ours else ratio(ours, costs, clock) for clock in ("wall", "cpu")]
        print(
            f"| {name} | {seconds:.0f} | {contact:.0%} | {len(images)} ({sum(images)}) "
            f"| {speed(costs, 'wall'):.1f} | {speed(costs, 'cpu'):.1f} | {' | '.join(ratios)} |"
        )
    width, height = ours[0].size
    print(
        f"\nImages are {width}x{height}. Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores."
    )


def main(rounds: int) -> None:
    ours, blind, seeing = [], [], []
    with contextlib.ExitStack() as stack:
        setup = prepare(
            "wipe", fast=True, out=Path(stack.enter_context(tempfile.TemporaryDirectory()))
        )
        host = stack.enter_context(open_host(setup, threading.Event()))
        stock = stack.enter_context(
            subprocess.Popen(STOCK, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        first = forca_wipes(host, setup, FIRST_SEED - 1)
        robosuite_wipes(stock, first._replace(seconds=WARM_UP_SECONDS, images=[True]))
        for seed in range(FIRST_SEED, FIRST_SEED + rounds):
            ours.append(cost := forca_wipes(host, setup, seed))
            blind.append(robosuite_wipes(stock, cost._replace(images=[])))
            seeing.append(robosuite_wipes(stock, cost))
    show(ours, blind, seeing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=3)
    if (rounds := parser.parse_args().rounds) < 1:
        parser.error("--rounds must be 1 or more")
    main(rounds)
