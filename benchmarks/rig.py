"""The twin, the monitor and the controller on the `surface` task, with nothing else in the loop."""

import numpy as np

from forca_cli.cell_file import load_cell
from forca_cli.task_file import load_task
from forca_core import vec
from forca_core.config import PERIOD
from forca_core.control.controller import Controller
from forca_core.goals import Load, Move, Probe, Servo
from forca_core.monitor import Monitor
from forca_core.skills.base import Outcome
from forca_core.vec import Vec
from forca_sim.twin import Twin
from forca_sim.world import World
from forca_skills.wire import SENSOR_FRAME

TASK = load_task("surface")
CELL = load_cell("twin", TASK.tool)
DOWN: Vec = (0.0, 0.0, -1.0)


class Plate:
    """A zeroed, engaged cell above the plate. `forces` holds the true force of every tick."""

    def __init__(
        self, seed: int, force_limit: float = CELL.limits.force, **conditions: float
    ) -> None:
        limits = CELL.limits.model_copy(update={"force": force_limit})
        config = CELL.model_copy(update={"limits": limits})
        self.twin = Twin(World(config, "surface", TASK.conditions | conditions, seed))
        self.monitor, self.controller = Monitor(config), Controller(config)
        # Until the camera has looked, the guard holds every direction to 20 mm/s.
        self.controller.heed(np.zeros((0, 6)), Load())
        self._pushes = self.twin.data.body("tool").cfrc_ext[3:]
        self.forces: list[Vec] = []
        while not self.monitor.sampled:
            self.tick()
        self.monitor.zero(known_free=True)
        self.tick()
        self.controller.engage(self.state)

    @property
    def height(self) -> float:
        """The true height of the resting plate, where the tool first touches it."""
        return self.twin.end_scoring()["surface_height"]

    def tick(self) -> None:
        """Raises the controller's halt, if there is one."""
        reading = self.twin.step()
        self.state = self.monitor.step(self.twin.ticks * PERIOD, *reading, SENSOR_FRAME)
        if command := self.controller.step(self.state):
            self.twin.command(command)
        self.forces.append(vec.scale(self._pushes.tolist(), -1.0))
        if self.controller.halt:
            raise self.controller.halt

    def start(self, goal: Move | Probe | Servo) -> None:
        self.controller.start(self.controller.prepare(goal, self.state))

    def perform(self, goal: Move | Probe) -> Outcome | None:
        self.start(goal)
        while self.controller.skill:
            self.tick()
        return self.controller.outcome

    def hover(self, gap: float) -> None:
        """Skip most of the approach, which takes long to simulate."""
        self.perform(Move(position=(*self.state.position[:2], self.height + gap)))
