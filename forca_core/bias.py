"""Zeroing: what the wrench reads while nothing touches the tool."""

import math
from collections import deque
from collections.abc import Sequence

from forca_core import vec
from forca_core.config import Sensor
from forca_core.errors import Rejected
from forca_core.state import Joints, State
from forca_core.vec import ZERO, Vec

ZERO_SAMPLES = 100
SETTLE_SECONDS = 0.1
"""How long to let the arm rest before sampling for a zero."""
DRIFT_PER_SECOND = 1.0 / 60
WAITING_SECONDS = 5.0
"""An arm that has not moved for this long since a reset has its zero kept up with the drift."""
UNMOVED_RAD = 0.001


class Bias:
    """`rest_speed` is the fastest that counts as at rest; `remedy` ends the refusal of a large bias."""

    def __init__(self, sensor: Sensor, rest_speed: float, remedy: str) -> None:
        self._sensor, self._rest_speed, self._remedy = sensor, rest_speed, remedy
        self.force = self.torque = self._free = ZERO
        self.recent: deque[tuple[Vec, Vec, Vec]] = deque(maxlen=ZERO_SAMPLES)
        """Force and torque, with the bias still in them, and the tip's velocity."""
        self.free_time = 0.0
        """When the tool was last known to be free."""
        self.waiting_at: Joints | None = None
        """The joints of the last reset, until the arm is found to have left them."""

    def take(self, state: State, *, known_free: bool) -> None:
        """From the recent readings, which end at `state`.

        A zero that is not `known_free` must stay near the last that was, so that a row of small
        zeros cannot hide a large force from the guard.
        """
        force, torque, velocity = map(_mean, zip(*self.recent, strict=True))
        if vec.norm(velocity) > self._rest_speed:
            raise Rejected("Zeroing is refused while the arm moves.")
        if known_free:
            offset, allowed = vec.norm(force), self._sensor.max_bias
        else:
            drift = DRIFT_PER_SECOND * (state.time - self.free_time)
            offset = math.dist(force, self._free)
            allowed = min(self._sensor.touch_force + drift, self._sensor.max_bias)
        if offset > allowed and known_free:
            raise Rejected(
                f"The sensor reads {offset:.1f} N where nothing should touch the tool, and no more "
                f"than {allowed:g} N is taken for its bias. Move the tool clear, check the payload, "
                f"and {self._remedy}"
            )
        if offset > allowed or (state.in_contact and not known_free):
            raise Rejected(
                f"Zeroing is refused in contact: the sensor reads {offset:.1f} N. "
                "Move clear of everything first."
            )
        self.force, self.torque = force, torque
        if known_free:
            self._free, self.free_time, self.waiting_at = force, state.time, state.joints

    def follow_drift(self, state: State) -> None:
        """A person may take half an hour to approve a program. Only slow change counts as drift."""
        assert self.waiting_at
        if math.dist(state.joints, self.waiting_at) > UNMOVED_RAD:
            self.waiting_at = None
        elif len(self.recent) == ZERO_SAMPLES and not state.in_contact:
            force = _mean([sample[0] for sample in self.recent])
            if vec.norm(force) <= self._sensor.max_bias:
                most = DRIFT_PER_SECOND * WAITING_SECONDS
                self.force = self._free = vec.towards(self.force, force, most)
            self.free_time = state.time


def describe_zero(bias: Vec) -> str:
    return f"tared in software, by {vec.norm(bias):.2f} N"


def _mean(vectors: Sequence[Vec]) -> Vec:
    return vec.vec(sum(axis) / len(vectors) for axis in zip(*vectors, strict=True))
