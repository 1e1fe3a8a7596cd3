"""The true peak force when a program dives at a plate at full speed, from 0.2 m above it.

./forca --dev python benchmarks/overshoot.py
"""

import contextlib
import tempfile
import threading
from pathlib import Path

from forca_cli.options import prepare
from forca_cli.twin.host import LockstepHost

SEEDS = range(1000, 1010)
DIVE = """
def run(robot):
    robot.move_by((0, 0, 0.2))
    for tick in robot.servo():
        tick.command(velocity=(0, 0, -1))
"""


def peak(stiffness: float, seed: int) -> float:
    setup = prepare("surface", conditions=[f"stiffness={stiffness}"])
    with contextlib.closing(LockstepHost(setup)) as host, tempfile.TemporaryDirectory() as out:
        stage = host.stage(seed)
        stage.prepare()
        job = setup.assignment.job(DIVE, "user").model_copy(update={"folder": Path(out)})
        outcome = stage.run(job, lambda *_: None, threading.Event())
        truth = outcome.bag and host.truth(outcome.bag)
        assert truth, outcome.reason
        return float(truth["peak_force"])


if __name__ == "__main__":
    print("| kN/m | mean peak, N | worst, N |\n|---|---|---|")
    for stiffness in (4e3, 10e3, 50e3, 100e3):
        peaks = [peak(stiffness, seed) for seed in SEEDS]
        print(f"| {stiffness / 1e3:g} | {sum(peaks) / len(peaks):.1f} | {max(peaks):.1f} |")
