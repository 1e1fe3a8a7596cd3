"""Wrench conditioning: from the driver's joints and wrench to a `State`."""

import math
from collections import deque
from collections.abc import Sequence

from forca_core import vec
from forca_core.config import PERIOD, CellConfig
from forca_core.errors import Rejected
from forca_core.kinematics import BASE, Frame, tip_twist
from forca_core.robot_status import RobotStatus
from forca_core.state import Event, Joints, Problem, State
from forca_core.vec import IDENTITY, ZERO, Rot, Vec

GRAVITY = 9.81
ZERO_SAMPLES = 100
SETTLE_SECONDS = 0.1
"""How long to let the arm rest before sampling for a zero."""
FROZEN_SAMPLES = 13
"""Repeats, beyond two of the sensor's own periods. A healthy UR5e has shown six equal readings."""
DRIFT_PER_SECOND = 1.0 / 60
WAITING_SECONDS = 5.0
"""An arm that has not moved for this long since a reset has its zero kept up with the drift."""
UNMOVED_RAD = 0.001
TOUCH_SAMPLES = 4
RELEASE_SAMPLES = 25
SKEW_SAMPLES = 3
"""The wrench trails the joints by a few milliseconds, so inertia is averaged over as many."""
FLANGE_FRAMES = ("tool0", "tool0_controller")
FIXED_FRAMES: dict[str, Rot] = {"base": BASE, "base_link": IDENTITY, "world": IDENTITY}


class Monitor:
    """Takes the tool's weight, inertia and the sensor's bias out of the wrench, and finds contact.

    The driver's wrench is what the surroundings apply to the tool, about the flange; or that of a
    separate sensor, as the cell's file describes it.
    """

    rest_speed = 0.003
    bias_remedy = (
        "zero the robot's own sensor. That zero can answer success and do nothing, unless the "
        "pendant is in remote control."
    )

    def __init__(self, config: CellConfig) -> None:
        self._chain = config.chain
        self._mass, self._centre = config.tool.mass, config.tool.centre_of_mass
        self._lever = vec.sub(self._centre, (0.0, 0.0, config.tool.length))
        self._sensor = config.sensor
        self._weight = GRAVITY * self._mass if config.sensor.includes_weight else 0.0
        self._blend = 1 - math.exp(-math.tau * config.sensor.cutoff * PERIOD)
        self._force_bias = self._torque_bias = self._free_bias = ZERO
        self._free_time = 0.0
        self._recent: deque[tuple[Vec, Vec, Vec]] = deque(maxlen=ZERO_SAMPLES)
        self._centre_velocities = deque([(0.0, ZERO)], maxlen=SKEW_SAMPLES)
        self._waiting_at: Joints | None = None
        self._last_wrench: Sequence[float] = ()
        self._last_joints: Joints = ()
        self._repeats = self._joint_repeats = self._streak = 0
        self._frozen_at = FROZEN_SAMPLES + 2 * math.ceil(1 / config.sensor.rate / PERIOD)
        self._R_FM = vec.from_quaternion(config.sensor.quaternion)
        self._labels = (
            (config.sensor.frame,) if config.sensor.separate else (*FLANGE_FRAMES, *FIXED_FRAMES)
        )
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

    def step(
        self, time: float, joints: Joints, speeds: Joints, wrench: Sequence[float], frame: str
    ) -> State:
        if problem := self._inspect(joints, speeds, wrench, frame):
            return self.invalid(time, problem, joints if problem.of_wrench else None)
        frames = self._chain.frames(joints)
        R_WS = frames[-1][1]
        velocity, spin = tip_twist(frames, speeds)
        f_S, t_S = (wrench[0], wrench[1], wrench[2]), (wrench[3], wrench[4], wrench[5])
        if self._sensor.sign == "by_tool":
            f_S, t_S = vec.scale(f_S, -1.0), vec.scale(t_S, -1.0)
        if self._sensor.separate:
            f_S = vec.rotate(self._R_FM, f_S)
            t_S = vec.add(vec.rotate(self._R_FM, t_S), vec.cross(self._sensor.position, f_S))
        elif frame in FIXED_FRAMES:
            f_S, t_S = (vec.unrotate(R_WS, vec.rotate(FIXED_FRAMES[frame], v)) for v in (f_S, t_S))

        # Written out, since this runs 500 times a second: weight and inertia, then bias, then the tip.
        ox, oy, oz = vec.unrotate(R_WS, self._own_load(time, R_WS, velocity, spin))
        cx, cy, cz = self._centre
        fx, fy, fz = f_S = (f_S[0] - ox, f_S[1] - oy, f_S[2] - oz)
        t_S = (t_S[0] - cy * oz + cz * oy, t_S[1] - cz * ox + cx * oz, t_S[2] - cx * oy + cy * ox)
        self._recent.append((f_S, t_S, velocity))
        # Subtracting from the bias also turns "on the tool" into "by the tool".
        (bx, by, bz), (ux, uy, uz), length = (
            self._force_bias,
            self._torque_bias,
            self._chain.tool_length,
        )
        fx, fy, fz = bx - fx, by - fy, bz - fz
        about_tip_S = (ux - t_S[0] + length * fy, uy - t_S[1] - length * fx, uz - t_S[2])
        exerted = vec.rotate(R_WS, (fx, fy, fz)), vec.rotate(R_WS, about_tip_S)
        return self._conclude(time, joints, frames[-1], velocity, *exerted, 0.0)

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
        if self._waiting_at and time - self._free_time > WAITING_SECONDS:
            self._follow_drift(self._waiting_at)
        return self.state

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
        self._recent.clear()

    @property
    def sampled(self) -> bool:
        """There are enough readings for `zero`."""
        return len(self._recent) == ZERO_SAMPLES

    def zero(self, *, known_free: bool) -> Vec:
        """Take the last 0.2 s as the bias, and return the force part of it.

        `known_free` says that the scene was just reset. Any other zero must stay near that one,
        so that a row of small zeros cannot hide a large force from the guard.
        """
        if self.problem.robot_stopped or not self.sampled:
            raise Rejected(
                self.problem.describe() or "Zeroing needs 0.2 s of valid wrench readings."
            )
        force, torque, velocity = map(_mean, zip(*self._recent, strict=True))
        if vec.norm(velocity) > self.rest_speed:
            raise Rejected("Zeroing is refused while the arm moves.")
        if known_free:
            offset, allowed = vec.norm(force), self._sensor.max_bias
        else:
            drift = DRIFT_PER_SECOND * (self.state.time - self._free_time)
            offset = math.dist(force, self._free_bias)
            allowed = min(self._sensor.touch_force + drift, self._sensor.max_bias)
        if offset > allowed and known_free:
            raise Rejected(
                f"The sensor reads {offset:.1f} N where nothing should touch the tool, and no more "
                f"than {allowed:g} N is taken for its bias. Move the tool clear, check the payload, "
                f"and {self.bias_remedy}"
            )
        if offset > allowed or (self.state.in_contact and not known_free):
            raise Rejected(
                f"Zeroing is refused in contact: the sensor reads {offset:.1f} N. "
                "Move clear of everything first."
            )
        self._force_bias, self._torque_bias = force, torque
        if known_free:
            self._free_bias, self._free_time = force, self.state.time
            self._waiting_at = self.state.joints
        self.state = self.state._replace(force=ZERO, torque=ZERO, in_contact=False)
        return force

    def _follow_drift(self, joints: Joints) -> None:
        """A person may take half an hour to approve a program. Only slow change counts as drift."""
        if math.dist(self.state.joints, joints) > UNMOVED_RAD:
            self._waiting_at = None
        elif self.sampled and not self.state.in_contact:
            force = _mean([sample[0] for sample in self._recent])
            if vec.norm(force) <= self._sensor.max_bias:
                most = DRIFT_PER_SECOND * WAITING_SECONDS
                self._force_bias = self._free_bias = vec.towards(self._force_bias, force, most)
            self._free_time = self.state.time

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

    def _own_load(self, time: float, R_WS: Rot, velocity: Vec, spin: Vec) -> Vec:
        """The tool's weight and inertia, in `world`."""
        x, y, z = now = vec.add(velocity, vec.cross(spin, vec.rotate(R_WS, self._lever)))
        then, (i, j, k) = self._centre_velocities[0]
        # Whole periods, because stamps jitter and the robot's own clock does not.
        rate = (
            self._mass / PERIOD / max(len(self._centre_velocities), round((time - then) / PERIOD))
        )
        self._centre_velocities.append((time, now))
        return ((i - x) * rate, (j - y) * rate, (k - z) * rate - self._weight)

    def _contact(self, time: float, position: Vec, force: Vec) -> bool:
        was, size = self.state.in_contact, vec.norm(force)
        threshold = self._sensor.touch_force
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


def describe_zero(bias: Vec) -> str:
    return f"tared in software, by {vec.norm(bias):.2f} N"


def _mean(vectors: Sequence[Vec]) -> Vec:
    return vec.vec(sum(axis) / len(vectors) for axis in zip(*vectors, strict=True))
