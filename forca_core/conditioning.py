"""Wrench conditioning for any robot: from its driver's readings to a `State`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from forca_core import vec
from forca_core.bias import WAITING_SECONDS, ZERO_SAMPLES, Bias
from forca_core.config import PERIOD, CellConfig
from forca_core.errors import Rejected
from forca_core.kinematics import Frame
from forca_core.robot_status import RobotStatus
from forca_core.state import Event, Joints, Problem, State
from forca_core.vec import IDENTITY, ZERO, Vec

FROZEN_SAMPLES = 13
"""Repeats, beyond two of the sensor's own periods. A healthy UR5e has shown six equal readings."""
TOUCH_SAMPLES = 4
RELEASE_SAMPLES = 25


class Conditioner(ABC):
    """Checks the readings, filters the wrench that `step` finds in them, and finds contact.

    `labels` are the frames that a wrench may name.
    """

    rest_speed: float
    bias_remedy: str

    def __init__(self, config: CellConfig, labels: Sequence[str]) -> None:
        sensor = config.sensor
        self._labels, self._touch_force = labels, sensor.touch_force
        self._bias = Bias(sensor, self.rest_speed, self.bias_remedy)
        self._blend = 1 - math.exp(-math.tau * sensor.cutoff * PERIOD)
        self._last_wrench: Sequence[float] = ()
        self._last_joints: Joints = ()
        self._repeats = self._joint_repeats = self._streak = 0
        self._frozen_at = FROZEN_SAMPLES + 2 * math.ceil(1 / sensor.rate / PERIOD)
        self._status: RobotStatus | None = None
        self.hear(RobotStatus())
        self.state = State(
            0.0, config.kinematics.home, ZERO, IDENTITY, ZERO, ZERO, ZERO, ZERO, False
        )
        self.problem = Problem.NONE
        """Of the last state given out."""
        self.events: list[Event] = []

    def hear(self, status: RobotStatus) -> None:
        if status is not self._status:
            self._status, scale = status, status.speed_scale or 0.0
            self._robot = (status.problem, min(scale, 1.0) if scale > 0 else 0.0)

    @abstractmethod
    def step(
        self, time: float, joints: Joints, speeds: Joints, wrench: Sequence[float], frame: str
    ) -> State:
        """One period's readings, as a state."""

    def invalid(self, time: float, problem: Problem, joints: Joints | None = None) -> State:
        """The last good state, marked as not to be acted on.

        Good `joints` go with it, and what the robot says of itself comes first: an arm without
        power has no wrench, and a stopped one needs its target dropped with or without a wrench.
        """
        state = self.state._replace(time=time, problem=problem)
        if joints and math.isfinite(sum(joints)):
            own, scale = self._robot
            state = state._replace(joints=joints, problem=own or problem, speed_scale=scale)
        self.problem = state.problem
        return state

    def start_sampling(self) -> None:
        self._bias.recent.clear()

    @property
    def sampled(self) -> bool:
        """There are enough readings for `zero`."""
        return len(self._bias.recent) == ZERO_SAMPLES

    def zero(self, *, known_free: bool) -> Vec:
        """Take the last 0.2 s as the bias, and return the force part of it.

        `known_free` says that the scene was just reset.
        """
        if self.problem.robot_stopped or not self.sampled:
            raise Rejected(
                self.problem.describe() or "Zeroing needs 0.2 s of valid wrench readings."
            )
        self._bias.take(self.state, known_free=known_free)
        self.state = self.state._replace(force=ZERO, torque=ZERO, in_contact=False)
        return self._bias.force

    def _inspect(
        self, joints: Joints, speeds: Joints, wrench: Sequence[float], frame: str
    ) -> Problem:
        self._repeats = self._repeats + 1 if wrench == self._last_wrench else 0
        # A real arm at rest reports no speed, and its encoders may then stand still.
        stuck = joints == self._last_joints and any(speeds)
        self._joint_repeats = self._joint_repeats + 1 if stuck else 0
        self._last_wrench, self._last_joints = wrench, joints
        if not math.isfinite(sum(joints) + sum(speeds)):
            return Problem.JOINTS_NOT_FINITE
        if self._joint_repeats >= FROZEN_SAMPLES:
            return Problem.JOINTS_FROZEN
        if not math.isfinite(sum(wrench)):
            return Problem.WRENCH_NOT_FINITE
        if frame not in self._labels:
            return Problem.WRENCH_FRAME
        return Problem.WRENCH_FROZEN if self._repeats >= self._frozen_at else Problem.NONE

    def _conclude(
        self,
        time: float,
        joints: Joints,
        tip: Frame,
        velocity: Vec,
        unfiltered: Vec,
        torque: Vec,
        thrust: float,
    ) -> State:
        position, R_WS = tip
        force = vec.lerp(self.state.force, unfiltered, self._blend)
        torque = vec.lerp(self.state.torque, torque, self._blend)
        in_contact = self._contact(time, position, force)
        self.state = State(
            time,
            joints,
            position,
            R_WS,
            velocity,
            force,
            torque,
            unfiltered,
            in_contact,
            *self._robot,
            thrust,
        )
        self.problem = self._robot[0]
        if self._bias.waiting_at and time - self._bias.free_time > WAITING_SECONDS:
            self._bias.follow_drift(self.state)
        return self.state

    def _contact(self, time: float, position: Vec, force: Vec) -> bool:
        was, size = self.state.in_contact, vec.norm(force)
        threshold = self._touch_force
        changing = size < 0.6 * threshold if was else size > threshold
        self._streak = self._streak + 1 if changing else 0
        if self._streak < (RELEASE_SAMPLES if was else TOUCH_SAMPLES):
            return was
        self._streak = 0
        self.events.append(Event(time, "release" if was else "touch", f"at {vec.show(position)}"))
        return not was


def silence(*, joints: bool, wrench: bool) -> Problem:
    """The problem, given which of the two still arrive."""
    if joints:
        return Problem.NONE if wrench else Problem.WRENCH_SILENT
    return Problem.JOINTS_SILENT if wrench else Problem.DRIVER_SILENT
