"""Holding a force along a direction, with no gains to set."""

import math

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Halt
from forca_core.goals import Probe, Touch
from forca_core.skills.base import Rig
from forca_core.skills.probe import ARM_STIFFNESS, ProbeSkill
from forca_core.state import State
from forca_core.vec import ZERO, Vec

LANDING_TRAVEL = 0.06
LANDING_FORCE = 4.0
LOST_TRAVEL = 0.02
LOST_FORCE = 1.0
TOOL_MASS = 1.2
MAX_SPEED = 0.08


class Press:
    """Lands, measures the stiffness, then aims where the surface will be when the arm gets there.

    Depths grow along the pressing direction.
    """

    def __init__(self, wanted: Vec, rig: Rig, state: State) -> None:
        self._rig = rig
        self.direction = vec.unit(wanted)
        self._landing: ProbeSkill | None = None
        if rig.stiffness and vec.dot(state.force, self.direction) > LOST_FORCE:
            self._track(state, rig.stiffness)
        else:
            force = vec.clip(vec.norm(wanted), 1.5, LANDING_FORCE)
            goal = Probe(direction=wanted, distance=LANDING_TRAVEL, force=force)
            self._landing = ProbeSkill(goal, rig, state)

    def step(self, wanted: Vec, state: State) -> Vec:
        """The velocity along the pressing direction."""
        if self._landing is None:
            self.direction = vec.unit(wanted)
            return vec.scale(self.direction, self._regulate(vec.norm(wanted), state))
        wish = self._landing.step(state)
        if not isinstance(wish, Touch):
            return vec.add(wish.linear, wish.regulated)
        if not wish.touched:
            raise Halt("stopped", f"press found no surface within {LANDING_TRAVEL * 1e3:.0f} mm.")
        self._landing = None
        self._track(state, wish.stiffness)
        return ZERO

    def _track(self, state: State, stiffness: float) -> None:
        self._stiffness = stiffness
        self._position = state.position
        self._depth = self._smooth_depth = self._touching_depth = 0.0
        self._force = self._reference = vec.dot(state.force, self.direction)
        self._surface, self._surface_speed, self._surface_acceleration = (
            -self._force / stiffness,
            0.0,
            0.0,
        )
        self._offset = self._lead(state)

    def _lead(self, state: State) -> float:
        return vec.dot(vec.sub(self._rig.body.position, state.position), self.direction)

    def _regulate(self, target: float, state: State) -> float:
        h, stiffness = PERIOD, self._stiffness
        self._depth += vec.dot(vec.sub(state.position, self._position), self.direction)
        self._position = state.position
        smoothing = 0.7 * math.sqrt(TOOL_MASS / stiffness)
        blend = h / (h + smoothing)
        self._force += blend * (vec.dot(state.unfiltered_force, self.direction) - self._force)
        self._smooth_depth += blend * (self._depth - self._smooth_depth)
        touching = self._force > min(LOST_FORCE, target / 2)
        approach = self._rig.guard.limits.approach_speed

        r = math.exp(-vec.clip(22 * (stiffness / 1e4) ** 0.25, 12, 35) * h)
        s, v, a = self._surface, self._surface_speed, self._surface_acceleration
        s, v = s + v * h + a * h * h / 2, v + a * h
        error = self._smooth_depth - self._force / stiffness - s
        s += (1 - r**3) * error
        v = vec.clip(v + 1.5 * (1 - r) ** 2 * (1 + r) * error / h, -MAX_SPEED, MAX_SPEED)
        a = vec.clip(a + (1 - r) ** 3 * error / h**2, -0.5, 0.5)
        if touching:
            self._touching_depth = self._depth
        else:
            v, a = min(v, approach), 0.0
            if self._depth - self._touching_depth > LOST_TRAVEL:
                raise Halt(
                    "stopped",
                    f"press lost the surface, and found none within {LOST_TRAVEL * 1e3:.0f} mm.",
                )
        self._surface, self._surface_speed, self._surface_acceleration = s, v, a

        ramp = 10 * (target - self._reference) * h
        self._reference += ramp
        ahead = self._rig.body.lag + smoothing
        aim = s + ahead * v + ahead**2 * a / 2 + self._reference / stiffness + self._offset
        wanted = (aim - self._depth - self._lead(state)) / h
        speed = vec.clip(wanted, -MAX_SPEED, MAX_SPEED if touching else approach)
        self._offset += ramp / ARM_STIFFNESS
        if touching and abs(wanted - speed) < MAX_SPEED:
            softness = 1 / stiffness + 1 / ARM_STIFFNESS
            self._offset += 4 * (self._reference - self._force) * softness * h
        return speed
