"""A flight stack's four streams, each at its own rate, as one sample every period."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from forca_core import vec
from forca_core.airframe import angles
from forca_core.config import PERIOD, Flight
from forca_core.observer import BASE_FRAME
from forca_core.state import Joints, Problem
from forca_core.vec import Quat, Vec
from forca_skills.sample import Sample

ARM_STANDS, THRUST_STANDS, THROTTLE_STANDS = 0.06, 0.025, 0.3
"""Seconds for which a last message stands. Any longer, and a thrust would pass for frozen."""
MAX_AHEAD = 0.02
"""The base is never predicted further than this past its odometry."""
MAX_BURST = 4
FROZEN_SECONDS = 0.05
LATE_STAMP = 0.05
"""Odometry that is up to this far out of order is dropped. Beyond, its clock has jumped."""


class Odometry(NamedTuple):
    """As in the message: the twist is in the base's axes."""

    time: float
    frames: tuple[str, str]
    position: Vec
    quaternion: Quat
    linear: Vec
    angular: Vec


class FlightSampler:
    """The odometry's clock is the only one. Anything else dates from the odometry that follows it.

    Between two of its messages the last sample is repeated, and the `Observer` coasts on it.
    """

    def __init__(self, flight: Flight) -> None:
        self._frames = (flight.world_frame, flight.base_frame)
        self._odometry: Odometry | None = None
        self._problem = Problem.NONE
        self._base: tuple[Joints, Joints] = ((), ())
        self._arm: tuple[Joints, Joints] = ((), ())
        self._thrust: Joints = ()
        self._label, self._throttle, self._yaw = "", 0.0, 0.0
        self._arm_at = self._thrust_at = self._throttle_at = -math.inf
        """Infinite from a message until the next odometry."""
        self._steps = deque([PERIOD], maxlen=5)
        self._origin = self._stamp = self._until = self._moved_at = 0.0
        self._tick = 1
        self._given: Sample | None = None

    def hear_arm(self, joints: Joints, speeds: Joints) -> None:
        self._arm, self._arm_at = (joints, speeds), math.inf

    def hear_thrust(self, wrench: Joints, frame: str) -> None:
        self._thrust, self._thrust_at = wrench, math.inf
        self._label = BASE_FRAME if frame == self._frames[1] else ""

    def hear_throttle(self, share: float) -> None:
        self._throttle, self._throttle_at = share, math.inf

    def hear_odometry(self, odometry: Odometry) -> Iterator[Sample]:
        """The samples up to its stamp that have not been given yet."""
        before, now = self._odometry, odometry.time
        step = now - before.time if before else -math.inf
        if -LATE_STAMP < step <= 0:
            return
        if step < 0:
            self._origin, self._tick, self._moved_at = now, 0, now
        else:
            self._steps.append(step)
        if not (before and before[2:] == odometry[2:] and any(odometry.linear + odometry.angular)):
            self._moved_at = now
        self._odometry, self._stamp, self._given = odometry, now, None
        self._arm_at, self._thrust_at = min(self._arm_at, now), min(self._thrust_at, now)
        self._throttle_at = min(self._throttle_at, now)
        self._problem = self._adopt(odometry)
        usual = sorted(self._steps)[len(self._steps) // 2]
        self._until = now + min(usual, MAX_AHEAD) - PERIOD / 2
        last = round((now - self._origin) / PERIOD)
        self._tick = max(self._tick, last + 1 - MAX_BURST)
        while self._tick <= last:
            yield self.next()

    @property
    def lead(self) -> float:
        """By how much the next sample follows the odometry; infinite if it is to wait for more."""
        time = self._origin + self._tick * PERIOD
        return time - self._stamp if time < self._until else math.inf

    def next(self) -> Sample:
        time = self._origin + self._tick * PERIOD
        self._tick += 1
        if problem := self._problem or self._silence(time):
            return Sample(time, problem)
        if self._given:
            return Sample(time, *self._given[1:])
        (base, pace), (arm, speeds) = self._base, self._arm
        x, y, z, yaw, roll, pitch = base
        vx, vy, vz, wx, wy, wz = pace
        dt, since = time - self._stamp, time - min(self._arm_at, self._stamp)
        # Stamps fall between the periods. The base is nearly level, so its spin is the rate of its angles.
        joints = (
            x + vx * dt, y + vy * dt, z + vz * dt, yaw + wz * dt, roll + wx * dt, pitch + wy * dt,
            *[angle + speed * since for angle, speed in zip(arm, speeds, strict=True)],
        )  # fmt: skip
        wrench = (*self._thrust, self._throttle)
        self._given = Sample(time, Problem.NONE, joints, pace + speeds, wrench, self._label)
        return self._given

    def _adopt(self, odometry: Odometry) -> Problem:
        time, frames, position, quaternion, linear, angular = odometry
        if frames != self._frames:
            return Problem.ODOMETRY_FRAME
        finite = math.isfinite(sum(position + linear + angular))
        frozen = time - self._moved_at > FROZEN_SECONDS
        if frozen or not (finite and 0.99 < math.hypot(*quaternion) < 1.01):
            return Problem.ODOMETRY_BROKEN
        R_WB = vec.from_quaternion(quaternion)
        yaw, roll, pitch = angles(R_WB)
        # Or a hover that heads along -x would seem to spin.
        self._yaw += math.remainder(yaw - self._yaw, math.tau)
        self._base = (*position, self._yaw, roll, pitch), vec.rotate(R_WB, linear) + angular
        return Problem.NONE

    def _silence(self, time: float) -> Problem:
        if time - self._thrust_at > THRUST_STANDS:
            return Problem.WRENCH_SILENT
        if time - self._arm_at > ARM_STANDS:
            return Problem.JOINTS_SILENT
        silent = time - self._throttle_at > THROTTLE_STANDS
        return Problem.THROTTLE_SILENT if silent else Problem.NONE
