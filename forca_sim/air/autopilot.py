"""The flight stack that the twin flies by. A lab brings its own.

Position is held by a spring and a damper, with just enough integral to trim the thrust, so that
contact gives a steady force. Attitude is a geometric PID, scheduled on the arm's posture.
"""

import math

from forca_core import vec
from forca_core.airframe import Airframe, attitude
from forca_core.monitor import GRAVITY
from forca_core.state import Joints
from forca_core.vec import ZERO, Rot, Vec
from forca_sim.air.vehicle import ROTOR_ANGLES

RATE = 250
DAMPING = 0.9
TRIM_RATE = 1.0
SIDEWAYS_TRIM, UPWARD_TRIM = 0.3, 1.5
"""Newtons."""
TILT_BAND, YAW_BAND, TURN_DAMPING = 19.0, 11.0, 0.8
TURN_TRIM_RATE, TURN_TRIM = 5.0, 9.0
PACE_BLEND = 0.2
FASTEST = 1.2
SAME_POSTURE = 0.002

SACRIFICES = [(1.0, 1.0), (0.7, 1.0), (0.4, 1.0), *((0.2, 1 - k / 100) for k in range(40))]

Wrench = tuple[float, ...]


class Rotors:
    """Each tilts about its own arm, and so pushes anywhere in the plane across it."""

    def __init__(self, circle: float) -> None:
        self._circle = circle
        self._axes = [(math.cos(angle), math.sin(angle)) for angle in ROTOR_ANGLES]

    def busiest(self, force: Vec, torque: Vec) -> float:
        """The largest thrust in the least-squares allocation."""
        lever = 3 * self._circle
        fx, fy, up = force[0] / 3, force[1] / 3, force[2] / 6
        tx, ty, spin = torque[0] / lever, torque[1] / lever, torque[2] / lever / 2
        return max(
            [math.hypot(up + tx * s - ty * c, spin + fy * c - fx * s) for c, s in self._axes]
        )

    def allocate(self, force: Vec, torque: Vec, centre: Vec, most: float) -> tuple[Wrench, float]:
        """The wrench about the base that they can give, and the throttle.

        Sideways force is given up first, then lift. Attitude is kept for longest.
        """
        x, y, z = force
        for sideways, lift in SACRIFICES:
            given = (sideways * x, sideways * y, lift * z)
            turning = vec.add(torque, vec.cross(centre, given))
            if (thrust := self.busiest(given, turning)) <= most:
                return (*given, *turning), thrust / most if sideways == 1 else 1.0
        return tuple(value * most / thrust for value in (*given, *turning)), 1.0


class Autopilot:
    """It holds the last setpoint for as long as no other comes."""

    def __init__(self, airframe: Airframe, setpoint: Joints, excess: float) -> None:
        """It starts in trim, for rotors that give the share `excess` more than it believes."""
        self._airframe, self.rotors = airframe, Rotors(airframe.flight.rotor_circle)
        self._stiffness, self._weight = airframe.flight.stiffness, airframe.mass * GRAVITY
        self._damping = 2 * DAMPING * math.sqrt(self._stiffness * airframe.mass)
        self.setpoint = self._before = setpoint
        self._posture, self._inertia = setpoint[6:9], airframe.inertia(setpoint)
        self._R_WD = attitude(*setpoint[3:6])
        self._pace = self._turning = self._turn_trim = ZERO
        self._trim = (0.0, 0.0, -self._weight * excess / (1 + excess))

    def step(self, joints: Joints, R_WB: Rot, speeds: Joints, most: float) -> tuple[Wrench, float]:
        """From the estimated state to the rotors' wrench and throttle. `most` is a rotor's thrust."""
        if math.dist(joints[6:9], self._posture) > SAME_POSTURE:
            self._posture, self._inertia = joints[6:9], self._airframe.inertia(joints)
        self._follow()
        force = vec.unrotate(R_WB, self._force(joints, speeds))
        return self.rotors.allocate(force, self._torque(R_WB, speeds), self._inertia.centre, most)

    def _follow(self) -> None:
        """Setpoints are poses alone, so their own motion is the feedforward."""
        now, before = self.setpoint, self._before
        pace = turning = ZERO
        if now is not before:
            self._before = now
            shift = (now[0] - before[0], now[1] - before[1], now[2] - before[2])
            pace = vec.capped(vec.scale(shift, RATE), FASTEST)
            if now[3:6] != before[3:6]:
                self._R_WD = attitude(*now[3:6])
                turn = (now[4] - before[4], 0.0, math.remainder(now[3] - before[3], math.tau))
                turning = vec.capped(vec.scale(turn, RATE), 2 * FASTEST)
        self._pace = vec.lerp(self._pace, pace, PACE_BLEND)
        self._turning = vec.lerp(self._turning, turning, PACE_BLEND)

    def _force(self, joints: Joints, speeds: Joints) -> Vec:
        goal, k, d, (vx, vy, vz) = self.setpoint, self._stiffness, self._damping, self._pace
        x, y, z = k * (goal[0] - joints[0]), k * (goal[1] - joints[1]), k * (goal[2] - joints[2])
        (tx, ty, tz), gain = self._trim, TRIM_RATE / RATE
        self._trim = (
            vec.clip(tx + gain * x, -SIDEWAYS_TRIM, SIDEWAYS_TRIM),
            vec.clip(ty + gain * y, -SIDEWAYS_TRIM, SIDEWAYS_TRIM),
            vec.clip(tz + gain * z, -UPWARD_TRIM, UPWARD_TRIM),
        )
        return (
            x + tx + d * (vx - speeds[0]),
            y + ty + d * (vy - speeds[1]),
            z + tz + d * (vz - speeds[2]) + self._weight,
        )

    def _torque(self, R_WB: Rot, speeds: Joints) -> Vec:
        (x, y, z), (to_x, to_y, to_z), (roll, _, yaw) = R_WB, self._R_WD, self._turning
        spring = self._inertia.times(
            (
                TILT_BAND**2 / 2 * (vec.dot(z, to_y) - vec.dot(y, to_z)),
                TILT_BAND**2 / 2 * (vec.dot(x, to_z) - vec.dot(z, to_x)),
                YAW_BAND**2 / 2 * (vec.dot(y, to_x) - vec.dot(x, to_y)),
            )
        )
        tilting, yawing = 2 * TURN_DAMPING * TILT_BAND, 2 * TURN_DAMPING * YAW_BAND
        damper = self._inertia.times(
            (tilting * (roll - speeds[3]), -tilting * speeds[4], yawing * (yaw - speeds[5]))
        )
        trim = vec.add_scaled(self._turn_trim, spring, TURN_TRIM_RATE / RATE)
        self._turn_trim = vec.capped(trim, TURN_TRIM)
        return vec.add(vec.add(spring, damper), self._turn_trim)
