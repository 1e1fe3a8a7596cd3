"""The aerial manipulator as its flight stack shows it, stepped at 500 Hz."""

import math
import operator
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from forca_core import vec
from forca_core.airframe import Airframe, angles, attitude
from forca_core.config import PERIOD
from forca_core.monitor import GRAVITY
from forca_core.observer import BASE_FRAME
from forca_core.pose import Pose
from forca_core.state import Joints
from forca_core.vec import Rot
from forca_sim.air.autopilot import RATE, Autopilot, Rotors
from forca_sim.air.room import Room
from forca_sim.faults import Faults
from forca_sim.gripper import Wsg50
from forca_sim.readout import Reading, Readout
from forca_sim.simulation import Simulation
from forca_sim.world import World

# Position, attitude and the arm's joints; their speeds; the rotors' wrench and throttle.
COLUMNS = [3, 3, 4, 3, 3, 4, 3, 3, 1]
NOISE = np.repeat([2e-4, 3e-4, 1e-4, 3e-3, 3e-3, 3e-3, 0.15, 0.02, 0.0], COLUMNS)
DRIFT = np.repeat([0.002, 0.001, 0, 0, 0, 0, 0, 0, 0], COLUMNS)
"""Standard deviations by which the estimate wanders, and so the robot in a hover."""
DRIFT_BAND = (0.01, 0.15)
DRAUGHT = np.array([0.12, 0.12, 0.05])
"""Newtons, from the rotors' wash coming back off the walls."""
DRAUGHT_BAND = (0.05, 1.0)
WAVES = 4
BLOCK = 250
SETPOINT_DELAY = 3
CONTROL_EVERY = round(1 / RATE / PERIOD)
THROTTLE_BLEND = 0.05
REPORT_EVERY = 4
"""The flight stack reports at 125 Hz. Between, `step` gives the last reading again."""
UPSET = math.cos(math.radians(45))


class Wander:
    """Smooth noise: a few sines in a band, for each column."""

    def __init__(self, sizes: Any, band: tuple[float, float], rng: np.random.Generator) -> None:
        shape = (WAVES, len(sizes))
        self._rates = math.tau * np.exp(rng.uniform(math.log(band[0]), math.log(band[1]), shape))
        self._phases, self._sizes = rng.uniform(0, math.tau, shape), sizes * math.sqrt(2 / WAVES)

    def at(self, times: Any) -> Any:
        return np.sin(times[:, None, None] * self._rates + self._phases).sum(axis=1) * self._sizes


class FlightReadout(Readout):
    """Only a stream's own faults apply: silence, freezing and NaN."""

    def adopt(self, faults: Faults) -> None:
        super().adopt(faults)
        self.frame, self.joint_errors = faults.wrench_label or BASE_FRAME, (0.0,) * 10
        self._held = REPORT_EVERY

    def _wrench(self, wrench: Joints, R_WF: Rot) -> Joints:
        return wrench


class AerialTwin(Simulation):
    """`Reading.speeds` and `Reading.wrench` are as `forca_core.observer.Observer` takes them."""

    def __init__(self, world: World, gripper: Wsg50 | None = None) -> None:
        super().__init__(world, FlightReadout(world.config, world.rng("faults")), gripper)
        model, data, config = self.model, self.data, world.config
        self._airframe = Airframe(config.aerial, config.tool)
        self._qpos, self._qvel, self._given = data.qpos[:11], data.qvel[:10], data.act[:6]
        self._thrust, self._servos = data.ctrl[:6], data.ctrl[6:10]
        self._draught = data.xfrc_applied[model.body("base").id, :3]
        self._knock = data.cfrc_ext[model.body("hull").id, 3:]
        self._excess = float(model.actuator_gear[2, 2]) - 1
        assert isinstance(world.scene, Room)
        self._rated = self._thrust_to_carry(world.scene.payload_limit) / config.aerial.thrust
        self._throttle, self.crashed = 0.0, False
        """Since the reset, the rotors' guard has touched something, or the base has tipped over."""
        self.reset()

    def command(self, joints: Sequence[float]) -> None:
        if len(joints) == 10 and math.isfinite(sum(joints)):
            self._target = tuple(joints)

    def step(self) -> Reading:
        self._targets.append(self._target)
        target, control = self._targets.popleft(), self.ticks % CONTROL_EVERY == 0
        if control:
            self._fly(target)
        self._advance()
        if self.ticks % CONTROL_EVERY == 0:
            self._estimate_state()
        return self._sent

    def _estimate_state(self) -> None:
        noise = (self._noise or self._new_noise()).pop()
        x, y, z, w, i, j, k, *arm = self._qpos.tolist()
        R_WB = vec.from_quaternion((i, j, k, w))
        if R_WB[2][2] < UPSET or any(self._knock.tolist()):
            self.crashed = True
        true = (x, y, z, *angles(R_WB), *arm, *self._qvel.tolist(), *self._given.tolist())
        noisy = tuple(map(operator.add, noise, (*true, self._throttle)))
        self._estimate = reading = Reading(noisy[:10], noisy[10:20], noisy[20:])
        if self.readout.sampled(self.ticks):
            self._sent = self.readout.read(reading, R_WB, self.ticks)

    def end_scoring(self) -> dict[str, Any]:
        truth = super().end_scoring() | {"crashed": self.crashed}
        if "success" in truth:
            truth["success"] = bool(truth["success"] and not self.crashed)
        else:
            truth["undone"] |= self.crashed
        return truth

    def _fly(self, target: Joints) -> None:
        autopilot, (joints, speeds, _) = self._autopilot, self._estimate
        if target is not autopilot.setpoint:
            autopilot.setpoint, self._servos[:] = target, target[6:]
        most = self._rated * (1 - self.faults.thrust_loss)
        self._thrust[:], throttle = autopilot.step(joints, attitude(*joints[3:6]), speeds, most)
        self._throttle += THROTTLE_BLEND * (throttle - self._throttle)
        if self.ticks % (10 * CONTROL_EVERY) == 0:
            self._draught[:] = self._draughts[len(self._noise) - 1] + self.faults.gust

    def _place(self, pose: Pose) -> None:
        airframe = self._airframe
        rotation = vec.from_quaternion(pose.quaternion)
        joints = airframe.solve(airframe.home, vec.vec(pose.position), rotation)
        x, y, z, w = vec.to_quaternion(R_WB := attitude(*joints[3:6]))
        self._qpos[:], self._servos[:] = (*joints[:3], w, x, y, z, *joints[6:]), joints[6:]
        self._target, self._targets = joints, deque([joints] * SETPOINT_DELAY)
        self._autopilot = Autopilot(airframe, joints, self._excess)
        self._estimate = Reading(joints, (0.0,) * 10, ())
        self._given[:], self._throttle = self._autopilot.step(
            joints, R_WB, (0.0,) * 10, self._rated
        )
        self._thrust[:], self.crashed = self._given, False
        self._sent = Reading(joints, (0.0,) * 10, (*self._given.tolist(), self._throttle))
        self._noise_rng = rng = self.world.rng("noise", self.episode)
        self._drift, self._wind = (
            Wander(DRIFT[:6], DRIFT_BAND, rng),
            Wander(DRAUGHT, DRAUGHT_BAND, rng),
        )
        self._new_noise()

    def _thrust_to_carry(self, payload: float) -> float:
        """Of the busiest rotor, as the flight stack counts it, with the tool pointing down."""
        airframe, down = self._airframe, Pose.facing(vec.ZERO, (0, 0, -1), (0, -1, 0))
        joints = airframe.solve(airframe.home, vec.ZERO, vec.from_quaternion(down.quaternion))
        moment = airframe.mass * airframe.inertia(joints).centre[0] - payload * joints[0]
        lift = (0.0, 0.0, GRAVITY * (airframe.mass + payload))
        thrust = Rotors(airframe.flight.rotor_circle).busiest(lift, (0.0, -GRAVITY * moment, 0.0))
        return thrust / (1 + self._excess)

    def _new_noise(self) -> list[Any]:
        times = self.data.time + CONTROL_EVERY * PERIOD * np.arange(BLOCK)[::-1]
        block = self._noise_rng.normal(size=(BLOCK, len(NOISE))) * NOISE
        block[:, :6] += self._drift.at(times)
        self._noise: list[Any] = block.tolist()
        self._draughts = self._wind.at(times)
        return self._noise
