"""The arm and its sensors as the UR driver shows them, stepped at 500 Hz."""

import math
import operator
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import BadInput
from forca_core.kinematics import Chain
from forca_core.metrics import Trace
from forca_core.pose import Array
from forca_core.state import Joints
from forca_sim.gripper import Wsg50
from forca_sim.robot import FINGERS, SERVO_LAG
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
ELBOW_UP: Joints = (0.0, -1.7, 2.0, -1.0, -math.pi / 2, 0.0)
REACHING_OUT: Joints = (-0.3, -1.7, 2.2, -0.5, 1.3, 0.0)


class Reading(NamedTuple):
    """`wrench` is what the tool's weight, inertia and contacts apply to the sensor, in `tool0`."""

    joints: Joints
    speeds: Joints
    wrench: Joints


class Twin:
    def __init__(self, world: World, gripper: Wsg50 | None = None) -> None:
        """A `gripper` from an earlier world keeps its connection."""
        self.world = world
        self.model = model = world.model
        self.data: Any = mujoco.MjData(model)
        self.gripper = gripper or Wsg50()
        self.gripper.attach(model, self.data)
        self.ticks = 0
        self.episode = -1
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
        first = model.body("tool").id
        self._pushes = self.data.cfrc_ext[first : first + 1 + len(FINGERS), 3:]
        self._trace: Trace | None = None
        self.reset()

    def reset(self) -> None:
        """Start an episode: the same hidden physics, with new noise and a new start pose."""
        world, model, data = self.world, self.model, self.data
        self.episode += 1
        self._scored: tuple[Trace, bool | None] | None = None
        mujoco.mj_resetData(model, data)
        pose = world.scene.start(model, data, world.rng("episode", self.episode))
        rotation = vec.from_quaternion(pose.quaternion)
        posture = ELBOW_UP if rotation[2][2] < -0.7 else REACHING_OUT
        joints = Chain(world.config.tool.length).solve(posture, vec.vec(pose.position), rotation)
        if joints is None:
            raise BadInput("With this tool the arm cannot reach the task's start pose.")
        self._qpos[:] = self._ctrl[:] = self._target = joints
        self.gripper.reset(world.scene.start_width)
        self._force = 0.0
        world.scene.step(0.0, 0.0)
        mujoco.mj_forward(model, data)
        self._targets = deque([joints] * self._delay)
        self._wrenches = deque([self._sensed.tolist()] * self._skew)
        self._noise_rng = world.rng("noise", self.episode)
        self._noise: list[Any] = []

    def command(self, joints: Sequence[float]) -> None:
        """What the forward position controller and the robot's script do with a message."""
        if len(joints) != len(self._target) or not math.isfinite(sum(joints)):
            return
        if math.dist(joints, self._target) > MAX_JUMP:
            jumps = np.minimum(
                np.abs(np.subtract(joints, self._target)), np.abs(joints - self._qpos)
            )
            if jumps.max() > MAX_JUMP:
                return
        self._target = tuple(joints)

    def step(self) -> Reading:
        data = self.data
        self._targets.append(self._target)
        self._ctrl[:] = self._targets.popleft()
        self.gripper.step()
        self.world.scene.step(data.time, self._force)
        mujoco.mj_step(self.model, data)
        self.ticks += 1
        palm, left, right = self._pushes.tolist()
        self._force = vec.norm(vec.add(palm, vec.add(left, right)))
        if self._trace is not None:
            self._trace.add(data.time, self._force)

        self._wrenches.append(self._sensed.tolist())
        noise = (self._noise or self._new_noise()).pop()
        return Reading(
            tuple(map(operator.add, noise[0], self._qpos.tolist())),
            tuple(map(operator.add, noise[1], self._qvel.tolist())),
            tuple(map(operator.sub, noise[2], self._wrenches.popleft())),
        )

    def zero_sensor(self) -> None:
        """The robot's own zero. Like the real one it knows the payload, and hides any contact."""
        rotation = self.data.site("flange").xmat.reshape(3, 3)
        self._bias = -self._drifted()
        self._bias[:3] -= self._pushes.sum(axis=0) @ rotation
        self._noise.clear()

    def begin_scoring(self) -> None:
        self._trace = Trace()

    def end_scoring(self) -> dict[str, Any]:
        """The scorer's view of the rollout. It goes to the user, and nowhere else.

        Whatever runs after it, before a reset, is a diagnostic, and can only undo its success.
        """
        trace, self._trace = self._trace or Trace(), None
        peak = float(trace.columns()[1].max(initial=0.0))
        if self._scored:
            scored, succeeded = self._scored
            undone = bool(succeeded and not self.world.scene.score(scored)["success"])
            return {"undone": undone, "peak_force": peak}
        truth = self.world.scene.score(trace)
        self._scored = (trace, truth["success"])
        return truth | {"peak_force": peak}

    def _drifted(self) -> Array:
        return self._drift * (1 - math.exp(-self.ticks * PERIOD * DRIFT_RATE / DRIFT_LIMIT))

    def _new_noise(self) -> list[Any]:
        block = self._noise_rng.normal(size=(NOISE_BLOCK, len(NOISE))) * NOISE
        block[:, 12:] += self._bias + self._drifted()
        self._noise = block.reshape(-1, 3, 6).tolist()
        return self._noise
