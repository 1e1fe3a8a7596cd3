"""Pressing along a direction, with no gains to set: first the landing, then the hold."""

from collections import deque

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Halt
from forca_core.skills.base import Rig
from forca_core.skills.hold import Hold
from forca_core.skills.stiffness import fit_hinge
from forca_core.state import State
from forca_core.vec import Vec

LANDING_TRAVEL = 0.06
LANDING_SPEED = 0.008
FIRST_FORCE = 0.7
LANDING_FORCE = 1.8
SURE_FORCE = 2.2
"""One unfiltered reading above this is no noise, and a hard surface leaves no time for more."""
UNKNOWN_STIFFNESS = 2e4
ENCODER_BLEND = 0.05


class Press:
    """Depths grow along the pressing direction, and carry on smoothly as that direction turns."""

    def __init__(self, wanted: Vec, rig: Rig, state: State) -> None:
        self._rig = rig
        self.direction = vec.unit(wanted)
        self._position = state.position
        self._measured = self._depth = 0.0
        self._approach: deque[tuple[float, float]] = deque(maxlen=400)
        self._rising_ticks = 0
        self._hold: Hold | None = None

    def step(self, wanted: Vec, state: State) -> Vec:
        """The velocity along the pressing direction."""
        along = self.direction = vec.unit(wanted)
        self._measured += vec.beyond(state.position, self._position, along)
        self._position = state.position
        # The joints' speeds are far less noisy than their positions.
        self._depth += vec.dot(state.velocity, along) * PERIOD
        self._depth += ENCODER_BLEND * (self._measured - self._depth)
        target = vec.norm(wanted)
        self._hold = self._hold or self._touch_down(target, state)
        if not self._hold:
            return vec.scale(along, self._landing_speed())
        lead = vec.beyond(self._rig.drive.position, state.position, along)
        speed = self._hold.step(target, along, self._depth, self._measured + lead, state)
        return vec.scale(along, speed)

    def _touch_down(self, target: float, state: State) -> Hold | None:
        force = vec.dot(state.force, self.direction)
        unfiltered = vec.dot(state.unfiltered_force, self.direction)
        self._approach.append((self._depth, unfiltered))
        self._rising_ticks = self._rising_ticks + 1 if force > FIRST_FORCE else 0
        if force < vec.clip(0.8 * target, 1.0, LANDING_FORCE) and unfiltered < SURE_FORCE:
            return None
        if len(self._approach) < 10:
            stiffness = self._rig.stiffness or UNKNOWN_STIFFNESS
        else:
            samples = np.array(self._approach)
            depth, last = samples[-2 - self._rising_ticks // 2 :].mean(axis=0)
            stiffness = fit_hinge(samples, depth, last, steps=80)
        return Hold(self._rig, self._depth, force, stiffness)

    def _landing_speed(self) -> float:
        if self._depth > LANDING_TRAVEL:
            raise Halt("stopped", f"press found no surface within {LANDING_TRAVEL * 1e3:.0f} mm.")
        limits = self._rig.guard.limits
        present = vec.dot(self._rig.drive.linear, self.direction)
        return min(present + limits.acceleration * PERIOD, LANDING_SPEED, limits.approach_speed)
