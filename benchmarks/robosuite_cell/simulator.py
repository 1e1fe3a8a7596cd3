"""A robosuite task in the place of forca's twin and of its camera."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import robosuite
from robosuite.controllers import load_composite_controller_config

from benchmarks.robosuite_cell.cell_file import CAMERA, SENSOR, describe
from benchmarks.robosuite_cell.fingers import Fingers
from benchmarks.robosuite_cell.stock import start_episode
from forca_core.config import PERIOD
from forca_core.pose import Array
from forca_sim.camera import HEIGHT, WIDTH
from forca_sim.faults import HEALTHY
from forca_sim.readout import Reading
from forca_sim.twin import NOISE

SERVO = {
    "type": "JOINT_POSITION",
    "input_type": "absolute",
    "kp": 3000,
    "interpolation": None,
    "gripper": {"type": "GRIP"},
}
"""It trails by 2/sqrt(kp): 37 ms, like a real UR. At the default gain of 50 that is 280 ms."""
WRENCH_NOISE = NOISE[-6:]
"""The twin's. forca takes a sensor without any for a frozen one."""


def make(task: str) -> Any:
    controllers = load_composite_controller_config(robot="UR5e")
    controllers["body_parts"]["right"] = SERVO
    return robosuite.make(task, robots="UR5e", controller_configs=controllers, use_camera_obs=False)


class Simulator:
    """`env.step` taken apart, so that the arm can take a target on each of its 2 ms physics steps.

    The task is still updated and judged by robosuite's own code, at its own 20 Hz.
    """

    faults = HEALTHY
    readout = SimpleNamespace(plain=True, frame=SENSOR)

    def __init__(self, env: Any, seed: int) -> None:
        self.env, self._seed = env, seed
        self.gripper, self.ticks = Fingers(), 0
        self._every = round(env.control_timestep / PERIOD)
        self.config = describe(env)

    def reset(self) -> None:
        env = self.env
        # In place, since the placement sampler holds this very generator.
        env.rng.bit_generator.state = np.random.default_rng(self._seed).bit_generator.state
        start_episode(env)
        self.model, self.data = env.sim.model._model, env.sim.data._data
        self._servo = env.robots[0].part_controllers["right"]
        self._servo.ref_name = None  # Or it works out the Jacobians on each step, and uses none.
        self._target = self.data.qpos[:6].copy()
        self.gripper.take_over(self.data)
        self._noise = np.random.default_rng([self._seed, 1])
        self._verdict: bool | None = None

    def command(self, joints: Sequence[float]) -> None:
        self._target = np.array(joints)

    def step(self) -> Reading:
        env, data = self.env, self.data
        env.sim.step1()
        self._servo.set_goal(self._target)
        data.ctrl[:6] = self._servo.run_controller()
        self.gripper.step()
        env.sim.step2()
        self.ticks += 1
        if self.ticks % self._every == 0 and self._verdict is None:
            env.timestep += 1
            if env._post_action(None)[1]:  # The horizon, or one of Wipe's early terminations.
                self._verdict = bool(env._check_success())
        wrench = data.sensordata[:6] + WRENCH_NOISE * self._noise.standard_normal(6)
        return Reading(*(tuple(v[:6].tolist()) for v in (data.qpos, data.qvel, wrench)))

    def begin_scoring(self) -> None:
        """robosuite's episode has run since the reset."""

    def end_scoring(self) -> dict[str, Any]:
        """Success counts only if it lasts until the program or the episode ends."""
        success = self.env._check_success() if self._verdict is None else self._verdict
        return {"success": bool(success), "steps": self.env.timestep}


class Camera:
    """robosuite's own renderer and camera, as they are: without noise or holes."""

    def __init__(self, env: Any) -> None:
        self._env = env
        focal = HEIGHT / 2 / math.tan(math.radians(env.sim.model._model.camera(CAMERA).fovy[0]) / 2)
        self.intrinsics = (focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)

    def close(self) -> None:
        """The environment owns the renderer."""

    def color(self, *_: Any) -> Array:
        return self.color_and_depth()[0]

    def color_and_depth(self, *_: Any) -> tuple[Array, Array]:
        sim = self._env.sim
        color, depth = sim.render(WIDTH, HEIGHT, camera_name=CAMERA, depth=True)
        near, far = sim.model.stat.extent * np.array(
            [sim.model.vis.map.znear, sim.model.vis.map.zfar]
        )
        millimetres = np.rint(
            1000 * near / (1 - depth[::-1].astype(float) * (1 - near / far))
        ).clip(0, 65535)
        return np.ascontiguousarray(color[::-1]), millimetres.astype(np.uint16)
