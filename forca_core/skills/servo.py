"""Following a program's setpoints, at 500 Hz beneath its own loop."""

import math

from forca_core import vec
from forca_core.config import PERIOD, Timeouts
from forca_core.control.guard import ANGULAR_BRAKING, BRAKING
from forca_core.errors import Halt, Rejected
from forca_core.goals import Servo, Setpoint
from forca_core.skills.base import Pressing, Rig
from forca_core.state import State, Twist
from forca_core.vec import ZERO, Vec

HOLD = Setpoint()
ANGULAR_ACCELERATION = 4.0
SAME_PRESS = 0.87
"""The cosine beyond which a new pressing direction means a new surface."""


def went_silent(seconds: float) -> Halt:
    return Halt(
        "stopped",
        f"The program went silent for {seconds:g} s inside a servo loop. "
        "Do slow work before or after the loop.",
        relieve=True,
    )


class ServoSkill:
    """A setpoint lasts for its tick and a short grace; after that the tool brakes."""

    def __init__(self, goal: Servo, rig: Rig, state: State, timeouts: Timeouts) -> None:
        self._rig = rig
        self._lifetime = 1 / goal.rate + timeouts.pause
        self._patience = timeouts.tick
        self._setpoint = HOLD
        self._time = self._heard = state.time
        self._press: Pressing | None = None

    def follow(self, setpoint: Setpoint) -> None:
        self._setpoint, self._heard = setpoint, self._time

    def step(self, state: State) -> Twist:
        self._time = state.time
        setpoint, drive, limits = self._setpoint, self._rig.drive, self._rig.guard.limits
        velocity, angular, press = setpoint.velocity, setpoint.angular, setpoint.press
        if (age := state.time - self._heard) > self._lifetime:
            if age > self._patience + self._lifetime:
                raise went_silent(self._patience)
            # On a moving surface, holding the force is safer than holding still.
            velocity, angular, press = ZERO, ZERO, press if state.in_contact else ZERO
        present, regulated = drive.linear, self._pressing(press, state)
        if self._press:
            along = self._press.direction
            velocity, present = vec.across(velocity, along), vec.across(present, along)
        velocity = vec.capped(velocity, limits.speed)
        angular = vec.capped(angular, limits.angular_speed)
        # One share for both, so that a turn keeps step with its travel, also when the guard slows them.
        share = min(
            _reachable(present, velocity, self._rig.guard.acceleration, BRAKING),
            _reachable(drive.angular, angular, ANGULAR_ACCELERATION, ANGULAR_BRAKING),
        )
        if share < 1:
            velocity, angular = (
                vec.lerp(present, velocity, share),
                vec.lerp(drive.angular, angular, share),
            )
        return Twist(velocity, angular, regulated)

    def _pressing(self, wanted: Vec, state: State) -> Vec:
        if (force := vec.norm(wanted)) < 1e-3:
            self._press = None
            if not state.in_contact:
                self._rig.stiffness = None
            return ZERO
        try:
            self._rig.guard.allow_force("press", force)
            if self._press is None or vec.dot(wanted, self._press.direction) < SAME_PRESS * force:
                self._press = self._rig.press(wanted, self._rig, state)
        except Rejected as refusal:
            raise Halt("stopped", str(refusal), relieve=True) from None
        return self._press.step(wanted, state)


def _reachable(present: Vec, wanted: Vec, speeding: float, braking: float) -> float:
    """The share of a change of velocity that fits into one period."""
    if present == wanted:
        return 1.0
    step = (braking if vec.beyond(wanted, present, present) < 0 else speeding) * PERIOD
    change = math.dist(wanted, present)
    return 1.0 if change <= step else step / change
