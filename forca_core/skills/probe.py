"""Finding a surface, and its stiffness, by touch."""

from collections import deque
from collections.abc import Generator
from itertools import islice

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Overload
from forca_core.goals import Probe, Touch
from forca_core.pose import Array
from forca_core.skills.base import Rig
from forca_core.skills.stiffness import ARM_STIFFNESS, STIFFNESS_RANGE, fit_hinge
from forca_core.state import STILL, State, Twist

DEFAULT_SPEED = 0.006
FIT_FORCES = (1.8, 4.0)
STIFF = 5e3
"""Above this, the skew between force and position spoils a fit to the approach."""
FRICTION = 0.5
"""On something rigid the arm bends sideways, and friction passes that on."""
FELT = 0.7
SHARP_RISE = 0.6
"""Newtons in `RISE_TICKS`: the surface is so stiff that waiting for the full force would overshoot."""
RISE_TICKS = 5
SETTLE_TICKS = 45
REGULATE_TICKS = 130
REGULATE_GAIN = 11.0
SHOVE = 2.5
"""Newtons too many: the surface is coming on, which also made it seem stiffer than it is."""
CREEP_SPEED = 0.0006
CREEP_TICKS = 1500
YIELD_GAIN = 0.006
YIELD_SPEED = 0.05

Script = Generator[Twist, None, None]


class ProbeSkill:
    """Advances until it touches, then extrapolates the spring back to no force."""

    def __init__(self, goal: Probe, rig: Rig, state: State) -> None:
        self._goal, self._rig, self._state = goal, rig, state
        self._direction = vec.unit(goal.direction)
        limits = rig.guard.limits
        rig.guard.allow_force("The probe", goal.force)
        self._speed = min(goal.speed or DEFAULT_SPEED, limits.approach_speed, limits.speed)
        self._origin = rig.drive.position
        self._side_limit = limits.free_force + goal.force + vec.norm(state.force)
        self._samples: deque[tuple[float, float]] = deque(maxlen=3000)
        self._force = 0.0
        self._script = self._run()

    def step(self, state: State) -> Twist | Touch:
        self._state, self._force = state, vec.dot(state.force, self._direction)
        aside = vec.norm(vec.add_scaled(state.force, self._direction, -self._force))
        if aside > self._side_limit + FRICTION * max(0.0, self._force):
            raise Overload("The probe was pushed aside", state)
        self._samples.append(
            (self._depth(state.position), vec.dot(state.unfiltered_force, self._direction))
        )
        try:
            return next(self._script)
        except StopIteration as end:
            touch: Touch = end.value
            return touch

    def _run(self) -> Generator[Twist, None, Touch]:
        speed = self._speed
        while True:
            yield from self._approach(speed)
            for _ in range(SETTLE_TICKS):
                yield STILL
            if np.array(self._samples)[-10:, 1].mean() > FELT:
                break
            if self._left() < 1e-6:
                return Touch(touched=False, position=self._state.position, force=self._state.force)
            # It bounced off something hard, or the thing moved away.
            speed = max(speed / 2, 0.002)

        surface, stiffness = _fit_hinge(np.array(self._samples))
        if stiffness > STIFF:
            yield from self._load_and_unload(stiffness, 1.0)
            if self._bounced():
                # It is stiffer than it first seemed, and the loop has hammered on it.
                yield from islice(self._approach(CREEP_SPEED), CREEP_TICKS)
                yield from self._load_and_unload(stiffness := STIFFNESS_RANGE[1], 0.5)
            surface, stiffness = _fit_line(np.array(self._samples)) or (surface, stiffness)
        elif abs(self._force - self._goal.force) > 0.4:
            yield from self._regulate(self._goal.force, stiffness)
        self._rig.stiffness = stiffness
        position = vec.add_scaled(self._origin, self._direction, surface)
        return Touch(touched=True, position=position, stiffness=stiffness, force=self._state.force)

    def _load_and_unload(self, stiffness: float, share: float) -> Script:
        self._samples.clear()
        for force in (max(self._goal.force, FIT_FORCES[1]), FIT_FORCES[0], self._goal.force):
            yield from self._regulate(force, stiffness, share)

    def _bounced(self) -> bool:
        forces = np.array(self._samples)[-REGULATE_TICKS * 2 :, 1]
        return bool(forces.max() > self._goal.force + 1.5 * SHOVE and forces.min() < FELT / 2)

    def _approach(self, speed: float) -> Script:
        drive, acceleration = self._rig.drive, self._rig.guard.limits.acceleration
        recent = deque([self._force] * RISE_TICKS)
        while (left := self._left()) > 1e-7 and self._force < self._goal.force:
            recent.append(self._force)
            if self._force - recent.popleft() > SHARP_RISE and self._force > FELT:
                # Take back what the arm has not yet carried out.
                lead = self._depth(drive.position) - self._depth(self._state.position)
                for _ in range(2):
                    yield Twist(regulated=vec.scale(self._direction, -max(lead, 0.0) / 2 / PERIOD))
                return
            pace = min(speed, vec.norm(drive.linear) + acceleration * PERIOD, left / PERIOD)
            yield Twist(vec.scale(self._direction, pace))

    def _regulate(self, force: float, stiffness: float, share: float = 1.0) -> Script:
        gain = share * REGULATE_GAIN * (1 / stiffness + 1 / ARM_STIFFNESS)
        for _ in range(REGULATE_TICKS):
            most = min(self._speed, max(0.0, self._left()) / PERIOD)
            pace = vec.clip(gain * (force - self._force), -self._speed, most)
            if (excess := self._force - force - SHOVE) > 0:
                pace = max(pace - YIELD_GAIN * excess, -YIELD_SPEED)
            yield Twist(regulated=vec.scale(self._direction, pace))

    def _depth(self, position: vec.Vec) -> float:
        return vec.dot(vec.sub(position, self._origin), self._direction)

    def _left(self) -> float:
        return self._goal.distance - self._depth(self._rig.drive.position)


def _binned(samples: Array, size: int) -> Array:
    """Averaging takes most of the encoders' noise out of the depths."""
    means: Array = samples[len(samples) % size :].reshape(-1, size, 2).mean(axis=1)
    return means


def _fit_hinge(samples: Array) -> tuple[float, float]:
    """The surface and stiffness of the spring through the resting point that best fits the rest."""
    depth, force = samples[-15:].mean(axis=0)
    stiffness = fit_hinge(_binned(samples, 5)[-300:], depth, force, steps=240)
    return float(depth - force / stiffness), stiffness


def _fit_line(samples: Array) -> tuple[float, float] | None:
    depths, forces = _binned(samples, 15).T
    touching = forces > FELT / 2
    if touching.sum() < 4 or np.ptp(forces[touching]) < 1.0:
        return None
    softness, surface = np.polyfit(forces[touching], depths[touching], 1)
    return float(surface), 1 / vec.clip(float(softness), *(1 / k for k in STIFFNESS_RANGE[::-1]))
