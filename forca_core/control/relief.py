"""What the arm does past a limit."""

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.control.drive import Tracking
from forca_core.state import State
from forca_core.vec import ZERO, Vec

YIELD_SECONDS = 2.5
UNLOADED_FORCE = 0.7
UNLOADED_TORQUE = 0.5


class Relief:
    """Yields along the measured wrench, slowly and not far, until the load is gone."""

    def __init__(self, tool_length: float, tracking: Tracking) -> None:
        self._speed, self._furthest = tracking.relief
        self._travel = 0.0
        self._time = 0.0
        self._tool_length = tool_length
        self._gain, self._force = self._speed / 4, ZERO

    def step(self, state: State) -> tuple[Vec, Vec] | None:
        force, torque = vec.norm(state.force), vec.norm(state.torque)
        self._time += PERIOD
        if (force < UNLOADED_FORCE and torque < UNLOADED_TORQUE) or self._time > YIELD_SECONDS:
            return None
        # Slower as the load fades: on something stiff, full speed would load the other side.
        if vec.dot(state.force, self._force) <= 0 and force > 2 * UNLOADED_FORCE:
            # It has, so the grasp is rigid.
            self._gain /= 1 if self._force == ZERO else 6
            self._force = state.force
        linear = vec.capped(vec.scale(state.force, -self._gain), self._speed)
        angular = ZERO
        if torque >= UNLOADED_TORQUE and torque > force * self._tool_length / 2:
            angular = vec.scale(state.torque, -self._speed / self._tool_length / torque)
        self._travel += max(vec.norm(linear), vec.norm(angular) * self._tool_length) * PERIOD
        return None if self._travel > self._furthest else (linear, angular)
