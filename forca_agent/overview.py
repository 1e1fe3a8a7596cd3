"""The runner's look at the whole scene. A reset, the checks and the rollout can share one."""

import math
from typing import NamedTuple

from forca_core.cell import Cell
from forca_core.config import CellConfig
from forca_core.planning.bodies import PLANNING
from forca_core.state import State
from forca_core.vision.observation import Observation

FRESH_SECONDS = 2.0
FINGERS_UNMOVED = 0.001


class _Look(NamedTuple):
    seen: Observation
    state: State
    width: float


class Overview:
    def __init__(self, cell: Cell, config: CellConfig) -> None:
        self._cell, self._config = cell, config
        self.start_over()

    def start_over(self) -> None:
        """The scene has been reset."""
        self.surroundings = PLANNING[self._config.body].surroundings(self._config)
        self.outdate()

    def outdate(self) -> None:
        """The robot or a person may change the scene now."""
        self._last: _Look | None = None

    def fresh(self) -> Observation | None:
        """The last look, if it is recent and the robot has stood still since."""
        if (last := self._last) is None:
            return None
        state, width = self._cell.sense(), self._cell.fingers().width
        unchanged = (
            0 <= state.time - last.state.time <= FRESH_SECONDS
            and math.dist(state.joints, last.state.joints) <= self._config.kinematics.unmoved
            and abs(width - last.width) <= FINGERS_UNMOVED
        )
        return last.seen if unchanged else None

    def look(self) -> Observation:
        self.surroundings.start_at((state := self._cell.sense()).joints)
        width = self._cell.fingers().width
        self.surroundings.add(seen := self._cell.observe(self._config.cameras[0]))
        self._last = _Look(seen, state, width)
        return seen
