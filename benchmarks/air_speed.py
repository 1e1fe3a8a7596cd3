"""How fast `--fast` flies the library's programs, with and without the twin's rendering.

./forca --dev python benchmarks/air_speed.py [TASK ...]

Everything else counts: the sandbox, perception, planning and the bag. Run it on an idle machine.
"""

import contextlib
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from forca_agent.library import program_for
from forca_cli.options import prepare
from forca_cli.task_file import built_in_tasks
from forca_cli.twin.host import LockstepHost
from forca_sim.camera import Camera

SEED = 2000
rendering: list[float] = []


def timed(render: Callable[..., Any]) -> Callable[..., Any]:
    def draw(*arguments: Any) -> Any:
        started = time.monotonic()
        picture = render(*arguments)
        rendering.append(time.monotonic() - started)
        return picture

    return draw


def row(task: str, folder: Path) -> str:
    setup = prepare(task, fast=True)
    job = setup.assignment.job(program_for(task, force=True), "library")
    with contextlib.closing(LockstepHost(setup)) as host:
        (stage := host.stage(SEED)).prepare()
        stage.run(job, lambda *_: None, threading.Event())  # The checks, which then stand.
        rendering.clear()
        outcome = stage.run(
            job.model_copy(update={"folder": folder}), lambda *_: None, threading.Event()
        )
    flown, wall = outcome.duration, outcome.wall
    return (
        f"| {task} | {outcome.status} | {flown:.0f} | {len(rendering)} "
        f"| {flown / (wall - sum(rendering)):.1f} | {flown / wall:.1f} |"
    )


if __name__ == "__main__":
    Camera.color, Camera.color_and_depth = timed(Camera.color), timed(Camera.color_and_depth)
    print("| task | ends | flight, s | pictures | times real time | with rendering |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as out:
        for name in sys.argv[1:] or [t for t in built_in_tasks() if t.startswith("air-")]:
            print(row(name, Path(out) / name), flush=True)
