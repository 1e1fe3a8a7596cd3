"""Probing and pressing for a robot that is itself a soft spring, such as one that hovers."""

from collections import deque

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Halt, Overload
from forca_core.goals import Probe, Touch
from forca_core.skills.base import Rig
from forca_core.state import STILL, State, Twist
from forca_core.vec import Vec

GAIN = 0.008
"""m/s for each newton that is missing. The robot's own spring keeps this stable on anything."""
DEFAULT_SPEED = 0.02
FELT = 0.8
NEAR_ENOUGH = 0.3
STEADY_TICKS = 100
PATIENCE_TICKS = 1500
LANDING_TRAVEL = 0.06
LOST_TRAVEL = 0.02
RIGID = 5000.0
"""N/m. A hovering robot cannot tell anything stiffer from this."""


class SoftProbe:
    """The tip stops at the surface, and the command goes on until the spring gives the force."""

    def __init__(self, goal: Probe, rig: Rig, state: State) -> None:
        limits = rig.guard.limits
        rig.guard.allow_force("The probe", goal.force)
        self._goal, self._rig, self._direction = goal, rig, vec.unit(goal.direction)
        self._speed = min(goal.speed or DEFAULT_SPEED, limits.approach_speed, limits.speed)
        self._origin, self._commanded = state.position, rig.drive.position
        self._side_limit = limits.free_force + goal.force + vec.norm(state.force)
        self._loaded: deque[tuple[float, float]] = deque(maxlen=PATIENCE_TICKS)
        self._steady = self._resting = 0

    def step(self, state: State) -> Twist | Touch:
        goal, along, drive = self._goal, self._direction, self._rig.drive
        force = vec.dot(state.force, along)
        if vec.norm(vec.add_scaled(state.force, along, -force)) > self._side_limit:
            raise Overload("The probe was pushed aside", state)
        depth = vec.dot(vec.sub(state.position, self._origin), along)
        if force > FELT:
            self._loaded.append((depth, force))
        else:
            self._loaded.clear()
        self._steady += force > goal.force - NEAR_ENOUGH
        if self._steady > STEADY_TICKS and self._loaded:
            return self._touch(state, depth)
        # Only in contact may the command run past the distance, to wind the spring.
        sent = vec.dot(vec.sub(drive.position, self._commanded), along)
        left = goal.distance - (depth if self._loaded else max(sent, depth))
        if left < 1e-6:
            self._resting += 1
            if self._resting > 2 * STEADY_TICKS:
                return Touch(touched=False, position=state.position, force=state.force)
            return STILL
        ramp = vec.dot(drive.linear, along) + self._rig.guard.limits.acceleration * PERIOD
        pace = min(self._speed, ramp, left / PERIOD)
        if self._loaded:
            pace = vec.clip(1.5 * GAIN * (goal.force - force), -DEFAULT_SPEED, DEFAULT_SPEED)
            return Twist(regulated=vec.scale(along, pace))
        return Twist(vec.scale(along, pace))

    def _touch(self, state: State, depth: float) -> Touch:
        depths, forces = np.array(self._loaded).T
        give = np.polyfit(forces, depths, 1)[0] if np.ptp(forces) > 0.5 else 0.0
        stiffness = self._rig.stiffness = 1 / max(float(give), 1 / RIGID)
        surface = depths[-STEADY_TICKS:].mean() - forces[-STEADY_TICKS:].mean() / stiffness
        position = vec.add_scaled(state.position, self._direction, float(surface) - depth)
        return Touch(touched=True, position=position, stiffness=stiffness, force=state.force)


class SoftPress:
    """An admittance along the pressing direction."""

    def __init__(self, wanted: Vec, rig: Rig, state: State) -> None:
        self._rig, self.direction = rig, vec.unit(wanted)
        self._position, self._allowed, self._searched = state.position, LANDING_TRAVEL, 0.0

    def step(self, wanted: Vec, state: State) -> Vec:
        along = self.direction = vec.unit(wanted)
        force, target = vec.dot(state.force, along), vec.norm(wanted)
        self._searched += vec.dot(vec.sub(state.position, self._position), along)
        self._position = state.position
        if force > min(FELT, target / 2):
            self._allowed, self._searched = LOST_TRAVEL, 0.0
        elif self._searched > self._allowed:
            raise Halt("stopped", f"press found no surface within {self._allowed * 1e3:.0f} mm.")
        most = self._rig.guard.limits.approach_speed
        return vec.scale(along, vec.clip(GAIN * (target - force), -2 * most, most))
