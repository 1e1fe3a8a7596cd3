"""From the flange's wrench and the true joints to what this cell's drivers would publish."""

import math
import operator
from typing import NamedTuple

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD, CellConfig
from forca_core.kinematics import BASE
from forca_core.monitor import GRAVITY
from forca_core.state import Joints
from forca_core.vec import ZERO, Rot
from forca_sim.faults import HEALTHY, Faults

OWN_FRAME = "tool0_controller"


class Reading(NamedTuple):
    """On the twin's own cell, `wrench` is what weight, inertia and contacts apply, in `tool0`."""

    joints: Joints
    speeds: Joints
    wrench: Joints


class Readout:
    """Applies the sensor's mounting, sign and rate, and the faults that falsify a reading."""

    def __init__(self, config: CellConfig, rng: np.random.Generator) -> None:
        self._sensor, self._tool, self._rng = config.sensor, config.tool, rng
        self._last: Reading | None = None
        self._bias = ZERO
        self.faults = HEALTHY
        self.adopt(HEALTHY)

    def adopt(self, faults: Faults) -> None:
        sensor = self._sensor
        self._bias = vec.add(self._bias, vec.sub(faults.wrench_offset, self.faults.wrench_offset))
        self.faults = faults
        self.joint_errors = tuple(faults.calibration_error * k for k in (1, -1, 1, 1, -1, 1))
        """True joints, less the reported ones."""
        honest = sensor.frame if sensor.separate else OWN_FRAME
        self.frame = faults.wrench_label or ("base" if faults.wrench_axes == "base" else honest)
        ordinary = sensor.includes_weight and sensor.sign == "on_tool" and not sensor.separate
        self.plain = ordinary and faults == HEALTHY and self._bias == ZERO
        self._every = {name: _ticks(rate) for name, rate in faults.rates.items()}
        self._held = _ticks(sensor.rate) if sensor.separate else 1

    def zero(self) -> None:
        self._bias = ZERO

    def sends(self, stream: str, tick: int, usually_every: int = 1) -> bool:
        """Whether the stream has a message on this tick, or a separate sensor's last still stands."""
        every = self._every.get(stream, usually_every)  # type: ignore[call-overload]
        return stream not in self.faults.silent and bool(tick % every == 0)

    def sampled(self, tick: int) -> bool:
        return tick % self._held == 0

    def read(self, true: Reading, R_WF: Rot, tick: int) -> Reading:
        faults = self.faults
        joints = tuple(map(operator.sub, true.joints, self.joint_errors))
        reading = Reading(joints, true.speeds, self._wrench(true.wrench, R_WF))
        last = self._last or reading
        if "joints" in faults.frozen:
            reading = last._replace(wrench=reading.wrench)
        if "wrench" in faults.frozen or not self.sampled(tick):
            reading = reading._replace(wrench=last.wrench)
        self._last = reading
        return reading._replace(
            **{name: (math.nan,) * len(getattr(true, name)) for name in faults.not_finite}
        )

    def remember(self, reading: Reading) -> None:
        self._last = reading

    def _wrench(self, wrench: Joints, R_WF: Rot) -> Joints:
        faults, sensor = self.faults, self._sensor
        self._bias = vec.add(self._bias, (faults.wrench_drift / 60 * PERIOD, 0.0, 0.0))
        mass = faults.payload_error - (0.0 if sensor.includes_weight else self._tool.mass)
        weight = vec.unrotate(R_WF, (0.0, 0.0, -GRAVITY * mass))
        force = vec.add(vec.vec(wrench[:3]), weight)
        torque = vec.add(vec.vec(wrench[3:]), vec.cross(self._tool.centre_of_mass, weight))
        origin = sensor.position if sensor.separate else faults.tcp_offset
        torque = vec.sub(torque, vec.cross(origin, force))
        force = vec.add(force, self._bias)
        if faults.wrench_noise:
            force = vec.add_scaled(force, vec.vec(self._rng.normal(size=3)), faults.wrench_noise)
        if faults.wrench_axes == "base":
            force, torque = (vec.unrotate(BASE, vec.rotate(R_WF, v)) for v in (force, torque))
        elif sensor.separate:
            R_FS = vec.from_quaternion(sensor.quaternion)
            force, torque = vec.unrotate(R_FS, force), vec.unrotate(R_FS, torque)
        sign = faults.wrench_sign * (1 if sensor.sign == "on_tool" else -1)
        return (*vec.scale(force, sign), *vec.scale(torque, sign))


def _ticks(rate: float) -> int:
    return max(1, round(1 / rate / PERIOD))
