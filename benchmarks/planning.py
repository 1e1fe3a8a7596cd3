"""Planning time, and collisions by the twin's truth, on tours between random poses among things.

python benchmarks/planning.py [FIRST_SEED [SEEDS]]
"""

import contextlib
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from forca_agent import library, motion
from forca_cli.options import prepare
from forca_cli.twin.host import LockstepHost
from forca_sim.twin import Twin

TOUR = """
def run(robot):
    rng = np.random.default_rng({seed})
    if {carrying}:
        pick(robot, find(robot.observe(), RED))
    robot.note("tour")
    reached = refused = 0
    while reached + refused < {moves}:
        position = rng.uniform((0.22, -0.4, 0.08), (0.85, 0.48, 0.3))
        turn, lean = rng.uniform(0, 6.3), rng.uniform(-0.3, 0.3, 2)
        pose = Pose.facing(position, (*lean, -1), (np.cos(turn), np.sin(turn), 0))
        if (robot.clearance(pose) or 0) > 0.02 and abs(position[1] - robot.position[1]) > 0.2:
            try:
                robot.move_to(pose)
                reached += 1
            except Rejected:
                refused += 1
    return dict(reached=reached, refused=refused)
"""


def touches(twin: Twin, carrying: bool) -> bool:
    """Whether the robot, or the thing in its fingers, meets anything else."""
    model = twin.model
    ours = model.body_rootid == model.body("link0").id
    ours[model.body("thing0").id] = carrying
    pairs = ours[model.geom_bodyid[twin.data.contact.geom]]
    return bool((pairs[:, 0] != pairs[:, 1]).any())


def tour(seed: int, moves: int, folder: Path) -> dict[str, Any]:
    carrying, setup = seed % 2 == 1, prepare("pick-place", seed=seed)
    source = library.program_for("pick-place", force=True) + TOUR.format(
        seed=seed, carrying=carrying, moves=moves
    )
    found: dict[str, Any] = {"planning": [], "checking": [], "collided": False, "touring": False}
    plan = motion.detour

    def timed(*arguments: Any) -> Any:
        began, way = time.thread_time(), None
        try:
            return (way := plan(*arguments))
        finally:
            if found["touring"]:
                found["planning" if way else "checking"].append(time.thread_time() - began)

    with contextlib.closing(LockstepHost(setup)) as host:
        stage, cell = host.stage(seed), host.cell
        step, log = cell.twin.step, cell.log

        def watched_step() -> Any:
            found["collided"] |= found["touring"] and touches(cell.twin, carrying)
            return step()

        def watched_log(kind: str, text: str, line: int = 0) -> None:
            found["touring"] |= text == "tour"
            log(kind, text, line)

        cell.twin.step, cell.log, motion.detour = watched_step, watched_log, timed
        try:
            stage.prepare()
            job = setup.assignment.job(source, "user").model_copy(update={"folder": folder})
            outcome = stage.run(job, lambda *_: None, threading.Event())
        finally:
            motion.detour = plan
    return found | {"outcome": outcome}


def main(first: int = 1000, seeds: int = 20) -> None:
    tours = []
    for seed in range(first, first + seeds):
        with tempfile.TemporaryDirectory() as folder:
            tours.append(found := tour(seed, 12, Path(folder)))
        if found["collided"] or found["outcome"].status != "completed":
            print(f"seed {seed}: collided {found['collided']}, {found['outcome'].reason}")
    for kind in ("planning", "checking"):
        times = [seconds for found in tours for seconds in found[kind]]
        median, p95, worst = np.percentile(times, (50, 95, 100))
        print(
            f"{kind}: {len(times)} moves, median {median:.3f} s, p95 {p95:.3f} s, worst {worst:.3f} s"
        )
    refused = sum((found["outcome"].result or {}).get("refused", 0) for found in tours)
    print(
        f"refused: {refused}; tours with a collision: {sum(found['collided'] for found in tours)}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
