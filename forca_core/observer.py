"""The external wrench on a flying robot: what its thrust and weight leave unexplained of its motion."""

import math
from collections.abc import Sequence

from forca_core import vec
from forca_core.airframe import Airframe
from forca_core.conditioning import Conditioner
from forca_core.config import PERIOD, CellConfig
from forca_core.monitor import GRAVITY
from forca_core.state import Joints, State
from forca_core.vec import ZERO, Vec

BASE_FRAME = "base_link"
SAME_POSTURE = 0.002
STILL_ARM = 0.02
DRAUGHT = 0.5
LONGEST_COAST = 0.025
AHEAD = 0.05
"""Seconds over which the arm's motion is differenced."""


class Observer(Conditioner):
    """A momentum observer, in the place of a force sensor.

    `speeds` are the base's velocity in `world`, its spin in its own axes, and the arm's joints'.
    `wrench` is the rotors' about the base, in its axes, and then the busiest rotor's throttle.
    """

    rest_speed = 0.03
    bias_remedy = "check `flight.mass`, and the thrust that the flight stack reports."

    def __init__(self, config: CellConfig) -> None:
        super().__init__(config, (BASE_FRAME,))
        self._airframe = Airframe(config.aerial, config.tool)
        self._posture: Joints = (math.inf,) * 3
        self._inertia = self._airframe.inertia(self.state.joints)
        self._before: tuple[float, Vec, Vec] | None = None
        self._force = self._torque = ZERO

    def step(
        self, time: float, joints: Joints, speeds: Joints, wrench: Sequence[float], frame: str
    ) -> State:
        """A flight stack reports less often than this is called: in between, give the same `joints`."""
        if joints is self._last_joints and self._before and time - self._before[0] < LONGEST_COAST:
            return self._coast(time)
        if problem := self._inspect(joints, speeds, wrench, frame):
            self._before = None
            return self.invalid(time, problem, joints if problem.of_wrench else None)
        frames = self._airframe.frames(joints)
        (base, R_WB), (position, R_WT) = frames[0], frames[-1]
        if math.dist(joints[6:9], self._posture) > SAME_POSTURE:
            self._posture, self._inertia = joints[6:9], self._airframe.inertia(joints)
        centre, mass = self._inertia.centre, self._airframe.mass
        linear, spin = (speeds[0], speeds[1], speeds[2]), (speeds[3], speeds[4], speeds[5])
        p_BT = vec.unrotate(R_WB, vec.sub(position, base))
        of_centre, of_tip = vec.cross(spin, centre), vec.cross(spin, p_BT)
        turning = self._inertia.times(spin)
        if abs(speeds[6]) + abs(speeds[7]) + abs(speeds[8]) > STILL_ARM:
            shift, swing = self._arm_motion(joints, speeds, position)
            of_centre, of_tip = (
                vec.add(of_centre, shift),
                vec.add(of_tip, vec.unrotate(R_WB, swing)),
            )
            # Nearly all that moves is in the hand.
            turning = vec.add_scaled(turning, vec.cross(vec.sub(p_BT, centre), shift), 0.8 * mass)
        travel = vec.add(linear, vec.rotate(R_WB, of_centre))
        then, travelled, turned = self._before or (time, travel, turning)
        self._before = (time, travel, turning)
        # Whole periods, because stamps jitter and the flight stack's own clock does not.
        periods = max(1, round((time - then) / PERIOD))
        rate, blend = 1 / PERIOD / periods, 1 - (1 - self._blend) ** periods

        thrust, moment = (wrench[0], wrench[1], wrench[2]), (wrench[3], wrench[4], wrench[5])
        ax, ay, az = vec.scale(vec.sub(travel, travelled), mass * rate)
        f_B = vec.sub(vec.unrotate(R_WB, (ax, ay, az + mass * GRAVITY)), thrust)
        t_B = vec.add_scaled(vec.cross(spin, turning), vec.sub(turning, turned), rate)
        t_B = vec.add(vec.sub(t_B, moment), vec.cross(centre, thrust))
        self._force = vec.lerp(self._force, f_B, blend)
        self._torque = vec.lerp(self._torque, t_B, blend)
        velocity = vec.add(linear, vec.rotate(R_WB, of_tip))
        self._bias.recent.append((self._force, self._torque, velocity))

        # Subtracting from the bias also turns "on the tool" into "by the tool".
        f_B, t_B = vec.sub(self._bias.force, self._force), vec.sub(self._bias.torque, self._torque)
        t_B = vec.add(t_B, vec.cross(vec.sub(centre, p_BT), f_B))
        self._exerted = exerted = vec.rotate(R_WB, f_B), vec.rotate(R_WB, t_B)
        return self._conclude(time, joints, (position, R_WT), velocity, *exerted, wrench[6])

    def zero(self, *, known_free: bool) -> Vec:
        """A small sideways force is the draught of this moment, and would be wrong in the next."""
        x, y, z = super().zero(known_free=known_free)
        kept = max(0.0, 1 - DRAUGHT / (math.hypot(x, y) + 1e-9))
        self._bias.force = (kept * x, kept * y, z)
        return self._bias.force

    def _coast(self, time: float) -> State:
        last = self.state
        if recent := self._bias.recent:
            recent.append(recent[-1])
        tip = vec.add_scaled(last.position, last.velocity, time - last.time), last.rotation
        return self._conclude(time, last.joints, tip, last.velocity, *self._exerted, last.thrust)

    def _arm_motion(self, joints: Joints, speeds: Joints, tip: Vec) -> tuple[Vec, Vec]:
        """Due to the arm alone: the velocity of the mass's centre in the base, and of the tip."""
        arm = [q + AHEAD * speed for q, speed in zip(joints[6:], speeds[6:], strict=True)]
        soon = (*joints[:6], *arm)
        shift = vec.sub(self._airframe.inertia(soon).centre, self._inertia.centre)
        swing = vec.sub(self._airframe.frames(soon)[-1][0], tip)
        return vec.scale(shift, 1 / AHEAD), vec.scale(swing, 1 / AHEAD)
