"""A live view of the twin, in MuJoCo's own viewer. It has a process of its own, and only looks."""

import contextlib
import json
import os
import select
import socket
import subprocess
import sys
import time
from typing import Any

import numpy as np

from forca_agent.sandbox.inside import die_with_parent
from forca_cli.twin.hidden import Hidden
from forca_core.config import PERIOD, BodyName, CellConfig, Strict
from forca_core.vec import Vec
from forca_sim.camera import restore, snapshot
from forca_sim.simulation import Simulation
from forca_sim.world import World

FRAME_EVERY = 20
"""Ticks between two frames."""
MAX_FRAME = 1 << 18
VIEWS: dict[BodyName, tuple[Vec, float, float]] = {
    "arm": ((0.5, 0.0, 0.2), 1.6, -25),
    "aerial": ((0.0, 0.0, 0.6), 7.5, -40),
}
"""What the view first looks at, from how far, and at what elevation."""


class Shown(Strict):
    cell: CellConfig
    hidden: Hidden


class Window:
    """The twin never waits for it, and goes on if it is closed."""

    def __init__(self, cell: CellConfig, hidden: Hidden) -> None:
        self._link, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__], stdin=theirs.fileno(), stdout=subprocess.DEVNULL,
                env=os.environ | {"MUJOCO_GL": "glfw"}, process_group=0,
            )  # fmt: skip
        self._link.send(Shown(cell=cell, hidden=hidden).model_dump_json().encode())
        self._link.setblocking(False)
        self._due = 0.0

    def show(self, twin: Simulation, *, pace: bool = False) -> None:
        """Call it every `FRAME_EVERY` ticks. With `pace`, it holds a lockstep twin to real time."""
        with contextlib.suppress(OSError):
            self._link.send(json.dumps([twin.world.seed, snapshot(twin.model, twin.data)]).encode())
        if pace and self._process.poll() is None:
            self._due = max(self._due + FRAME_EVERY * PERIOD, time.monotonic())
            time.sleep(max(0.0, self._due - time.monotonic()))

    def close(self) -> None:
        self._link.close()
        self._process.kill()
        self._process.wait()


def aim(camera: Any, cell: CellConfig) -> None:
    middle, camera.distance, camera.elevation = VIEWS[cell.body]
    camera.lookat, camera.azimuth = np.array(middle), 65


def main() -> None:
    from mujoco import MjData, viewer  # noqa: PLC0415  Only this process has a screen.

    die_with_parent()
    os.nice(15)
    link = socket.socket(fileno=0)
    shown = Shown.model_validate_json(link.recv(MAX_FRAME))
    wanted = shown.hidden.seed
    while True:
        world = World(shown.cell, shown.hidden.scene, shown.hidden.conditions, seed := wanted)
        data = MjData(world.model)
        with viewer.launch_passive(
            world.model, data, show_left_ui=False, show_right_ui=False
        ) as window:
            aim(window.cam, shown.cell)
            while wanted == seed:
                newest = None
                while select.select([link], [], [], 0 if newest else 0.1)[0]:
                    if not (newest := link.recv(MAX_FRAME)):
                        return
                if not window.is_running():
                    return
                if newest and (wanted := (frame := json.loads(newest))[0]) == seed:
                    with window.lock():
                        restore(world, data, frame[1])
                    window.sync()


if __name__ == "__main__":
    main()
    os._exit(0)
