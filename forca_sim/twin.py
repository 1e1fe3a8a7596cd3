"""The arm and its sensors as the UR driver shows them, stepped at 500 Hz."""

import math
import operator
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import BadInput
from forca_core.kinematics import BASE, Frame, chained
from forca_core.pose import Array, Pose
from forca_core.state import Joints
from forca_sim.faults import Faults
from forca_sim.gripper import Wsg50
from forca_sim.readout import Reading, Readout
from forca_sim.robot import SERVO_LAG
from forca_sim.simulation import Simulation
from forca_sim.world import World

LAG_RANGE = (0.025, 0.045)
MAX_JUMP = 0.04
"""The robot's script ignores a target this far from both the last one and the joints."""
NOISE = np.repeat([1.5e-5, 2e-4, 0.3, 0.01], [6, 6, 3, 3])
"""Standard deviations of joints, joint speeds, force and torque. The first is a real UR5e's."""
BIAS = np.repeat([1.5, 0.05], 3)
DRIFT_RATE = 0.8 / 60
DRIFT_LIMIT = 4.0
NOISE_BLOCK = 500
LOOKAHEAD = 0.03
"""Of the robot's own servo loop, which its speed slider stretches."""
ELBOW_UP: Joints = (0.0, -1.7, 2.0, -1.0, -math.pi / 2, 0.0)
REACHING_OUT: Joints = (-0.3, -1.7, 2.2, -0.5, 1.3, 0.0)


class Twin(Simulation):
    def __init__(self, world: World, gripper: Wsg50 | None = None) -> None:
        super().__init__(world, Readout(world.config, world.rng("faults")), gripper)
        rng = world.robot_rng
        self._delay = round((rng.uniform(*LAG_RANGE) - SERVO_LAG) / PERIOD)
        self._skew = int(rng.integers(0, 3))
        self._bias = rng.uniform(-1, 1, 6) * BIAS
        self._drift = np.array([*vec.unit(vec.vec(rng.normal(size=3))), 0, 0, 0]) * DRIFT_LIMIT
        self._qpos, self._qvel, self._ctrl = (
            self.data.qpos[:6],
            self.data.qvel[:6],
            self.data.ctrl[:6],
        )
        self._sensed = self.data.sensordata[:6]
        self._flange = self.data.site("flange")
        self._following, self._listening, self._blend = True, True, 1.0
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._wrenches = deque([self._sensed.tolist()] * self._skew)
        self._noise_rng = self.world.rng("noise", self.episode)
        self._noise: list[Any] = []

    def _place(self, pose: Pose) -> None:
        rotation = vec.from_quaternion(pose.quaternion)
        posture = ELBOW_UP if rotation[2][2] < -0.7 else REACHING_OUT
        joints = self.world.config.chain.solve(posture, vec.vec(pose.position), rotation)
        if joints is None:
            raise BadInput("With this tool the arm cannot reach the task's start pose.")
        self._qpos[:] = self._ctrl[:] = joints
        self._take_up(joints)

    def inject(self, faults: Faults) -> None:
        before, was_following = self.faults, self._following
        super().inject(faults)
        scale = faults.status.speed_scale or 0.0
        self._listening, self._following = faults.listening, faults.listening and scale > 0
        self._blend = scale * PERIOD / (scale * PERIOD + LOOKAHEAD * (1 - scale))
        if was_following and not self._following:
            self._slowed = tuple(self._qpos.tolist())
            self._targets = deque([self._slowed] * self._delay)
        if faults.listening and not before.listening:
            self._take_up(self._slowed)
        elif self._following and not was_following:
            self._aim(self._pending)
        if faults.status.program_running and not before.status.program_running:
            self.zero_sensor()

    def jog(self, turns: Sequence[float]) -> None:
        """A person moves the joints of an arm that follows no commands."""
        self._qpos += turns
        self._slowed = tuple(self._qpos.tolist())
        self._targets = deque([self._slowed] * self._delay)

    def tcp_pose(self) -> Frame:
        """The robot's own tool pose, in its `base`. It stays true while the joint states lie."""
        true = self.world.config.chain.frames(tuple(self._qpos.tolist()))[-2]
        flange = chained((vec.ZERO, BASE), true)
        return chained(flange, (self.faults.tcp_offset, vec.IDENTITY))

    def command(self, joints: Sequence[float]) -> None:
        """What the forward position controller and the robot's script do with a message."""
        if len(joints) != 6 or not math.isfinite(sum(joints)) or not self._listening:
            return
        if not self.readout.plain:
            joints = tuple(map(operator.add, joints, self.readout.joint_errors))
        self._pending = tuple(joints)
        if self._following:
            self._aim(joints)

    def _take_up(self, joints: Joints) -> None:
        self._target = self._slowed = joints
        self._pending = joints
        self._targets = deque([joints] * self._delay)

    def _aim(self, joints: Sequence[float]) -> None:
        if math.dist(joints, self._target) > MAX_JUMP:
            jumps = np.minimum(
                np.abs(np.subtract(joints, self._target)), np.abs(joints - self._qpos)
            )
            if jumps.max() > MAX_JUMP:
                return
        self._target = tuple(joints)

    def step(self) -> Reading:
        if self._following and self._blend == 1:
            self._slowed = self._target
        elif self._following:
            pairs = zip(self._slowed, self._target, strict=True)
            self._slowed = tuple([q + self._blend * (aim - q) for q, aim in pairs])
        self._targets.append(self._slowed)
        self._ctrl[:] = self._targets.popleft()
        self._advance()
        self._wrenches.append(self._sensed.tolist())
        noise = (self._noise or self._new_noise()).pop()
        reading = Reading(
            tuple(map(operator.add, noise[0], self._qpos.tolist())),
            tuple(map(operator.add, noise[1], self._qvel.tolist())),
            tuple(map(operator.sub, noise[2], self._wrenches.popleft())),
        )
        if self.readout.plain:
            self.readout.remember(reading)
            return reading
        x, y, z = map(vec.vec, self._flange.xmat.reshape(3, 3).T.tolist())
        return self.readout.read(reading, (x, y, z), self.ticks)

    def zero_sensor(self) -> None:
        """The robot's own zero. Like the real one it knows the payload, and hides any contact."""
        if self.faults.zero_does_nothing:
            return
        self.readout.zero()
        rotation = self._flange.xmat.reshape(3, 3)
        self._bias = -self._drifted()
        self._bias[:3] -= self._pushes.sum(axis=0) @ rotation
        self._noise.clear()

    def _drifted(self) -> Array:
        return self._drift * (1 - math.exp(-self.ticks * PERIOD * DRIFT_RATE / DRIFT_LIMIT))

    def _new_noise(self) -> list[Any]:
        block = self._noise_rng.normal(size=(NOISE_BLOCK, len(NOISE))) * NOISE
        block[:, 12:] += self._bias + self._drifted()
        self._noise = block.reshape(-1, 3, 6).tolist()
        return self._noise
