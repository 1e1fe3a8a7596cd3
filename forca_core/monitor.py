"""Wrench conditioning: from the driver's joints and wrench to a `State`."""

import math
from collections import deque
from collections.abc import Sequence

from forca_core import vec
from forca_core.config import PERIOD, CellConfig
from forca_core.errors import Rejected
from forca_core.kinematics import BASE, Chain, tip_twist
from forca_core.state import Event, Joints, Problem, State
from forca_core.vec import IDENTITY, ZERO, Rot, Vec

GRAVITY = 9.81
ZERO_SAMPLES = 100
SETTLE_SECONDS = 0.1
"""How long to let the arm rest before sampling for a zero."""
FROZEN_SAMPLES = 20
DRIFT_PER_SECOND = 1.0 / 60
REST_SPEED = 0.003
TOUCH_SAMPLES = 4
RELEASE_SAMPLES = 25
SKEW_SAMPLES = 3
"""The wrench trails the joints by a few milliseconds, so inertia is averaged over as many."""
FLANGE_FRAMES = ("tool0", "tool0_controller")
FIXED_FRAMES: dict[str, Rot] = {"base": BASE, "base_link": IDENTITY, "world": IDENTITY}


class Monitor:
    """Takes the tool's weight, inertia and the sensor's bias out of the wrench, and finds contact.

    The driver's wrench is what the surroundings apply to the tool, about the flange.
    """

    def __init__(self, config: CellConfig) -> None:
        self._chain = Chain(config.tool.length)
        self._mass, self._centre = config.tool.mass, config.tool.centre_of_mass
        self._lever = vec.sub(self._centre, (0.0, 0.0, config.tool.length))
        self._sensor = config.sensor
        self._weight = GRAVITY * self._mass if config.sensor.includes_weight else 0.0
        self._blend = 1 - math.exp(-math.tau * config.sensor.cutoff * PERIOD)
        self._force_bias = self._torque_bias = self._free_bias = ZERO
        self._free_time = 0.0
        self._recent: deque[tuple[Vec, Vec, Vec]] = deque(maxlen=ZERO_SAMPLES)
        self._centre_velocities = deque([(0.0, ZERO)], maxlen=SKEW_SAMPLES)
        self._last_wrench: Sequence[float] = ()
        self._repeats = self._streak = 0
        self.state = State(0.0, (0.0,) * 6, ZERO, IDENTITY, ZERO, ZERO, ZERO, ZERO, False)
        self.events: list[Event] = []

    def step(
        self, time: float, joints: Joints, speeds: Joints, wrench: Sequence[float], frame: str
    ) -> State:
        if problem := self._inspect(joints, speeds, wrench, frame):
            return self.invalid(time, problem)
        frames = self._chain.frames(joints)
        position, R_WS = frames[-1]
        velocity, spin = tip_twist(frames, speeds)
        f_S, t_S = (wrench[0], wrench[1], wrench[2]), (wrench[3], wrench[4], wrench[5])
        if frame in FIXED_FRAMES:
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
        unfiltered = vec.rotate(R_WS, (fx, fy, fz))
        force = vec.lerp(self.state.force, unfiltered, self._blend)
        torque = vec.lerp(self.state.torque, vec.rotate(R_WS, about_tip_S), self._blend)
        in_contact = self._contact(time, position, force)
        self.state = State(
            time, joints, position, R_WS, velocity, force, torque, unfiltered, in_contact
        )
        return self.state

    def invalid(self, time: float, problem: Problem) -> State:
        """The last good state, marked as not to be acted on."""
        return self.state._replace(time=time, problem=problem)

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
        if not self.sampled:
            raise Rejected("Zeroing needs 0.2 s of valid wrench readings.")
        force, torque, velocity = map(_mean, zip(*self._recent, strict=True))
        if vec.norm(velocity) > REST_SPEED:
            raise Rejected("Zeroing is refused while the arm moves.")
        if known_free:
            offset, allowed = vec.norm(force), self._sensor.max_bias
        else:
            drift = DRIFT_PER_SECOND * (self.state.time - self._free_time)
            offset = math.dist(force, self._free_bias)
            allowed = min(self._sensor.touch_force + drift, self._sensor.max_bias)
        if offset > allowed or (self.state.in_contact and not known_free):
            raise Rejected(
                f"Zeroing is refused in contact: the sensor reads {offset:.1f} N. "
                "Move clear of everything first."
            )
        self._force_bias, self._torque_bias = force, torque
        if known_free:
            self._free_bias, self._free_time = force, self.state.time
        self.state = self.state._replace(force=ZERO, torque=ZERO, in_contact=False)
        return force

    def _inspect(
        self, joints: Joints, speeds: Joints, wrench: Sequence[float], frame: str
    ) -> Problem:
        self._repeats = self._repeats + 1 if wrench == self._last_wrench else 0
        self._last_wrench = wrench
        if not math.isfinite(sum(wrench)):
            return Problem.WRENCH_NOT_FINITE
        if not math.isfinite(sum(joints) + sum(speeds)):
            return Problem.JOINTS_NOT_FINITE
        if frame not in FLANGE_FRAMES and frame not in FIXED_FRAMES:
            return Problem.WRENCH_FRAME
        return Problem.WRENCH_FROZEN if self._repeats >= FROZEN_SAMPLES else Problem.NONE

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


def _mean(vectors: Sequence[Vec]) -> Vec:
    return vec.vec(sum(axis) / len(vectors) for axis in zip(*vectors, strict=True))
