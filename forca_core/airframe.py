"""Kinematics and mass of the aerial manipulator: a flying base, and an arm in its x-z plane.

Its ten joints are the base's x, y, z, yaw, roll and pitch, then shoulder, elbow, wrist and twist.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from forca_core import vec
from forca_core.kinematics import Frame, Kinematics, Margin
from forca_core.state import Joints
from forca_core.vec import Rot, Vec

if TYPE_CHECKING:
    from forca_core.config import Flight, Tool

JOINT_NAMES = ("shoulder_joint", "elbow_joint", "wrist_joint", "twist_joint")
PITCHES = (-0.85, 1.7)
"""The tool's range below the horizontal."""
MAX_TWIST = 1.75
UPPER_ARM, FOREARM = (0.3, 0.41), (0.1, 0.57)
"""Each link's pitch when the tool is level, and its share of the tool's pitch."""
STEEP = 0.5
"""With less of the tool's axis level than this, its twist begins to count towards the heading."""
HULL_SPHERES = 12
RIM = 0.75
"""Half the height of the rotors' guard at its rim, in rotor radii."""


class Inertia(NamedTuple):
    """Of the whole robot in the base's axes: where its mass is, and its moments about there."""

    centre: Vec
    xx: float
    yy: float
    zz: float
    xz: float

    def times(self, spin: Vec) -> Vec:
        x, y, z = spin
        return (self.xx * x + self.xz * z, self.yy * y, self.xz * x + self.zz * z)


def attitude(yaw: float, roll: float, pitch: float) -> Rot:
    """Turned about z, then x, then y: the arm's own pitch simply adds to the last."""
    cy, sy, cr, sr = math.cos(yaw), math.sin(yaw), math.cos(roll), math.sin(roll)
    cp, sp = math.cos(pitch), math.sin(pitch)
    ux, uy = sy * sr, -cy * sr
    return (
        (cp * cy - sp * ux, cp * sy - sp * uy, -sp * cr),
        (-sy * cr, cy * cr, sr),
        (sp * cy + cp * ux, sp * sy + cp * uy, cp * cr),
    )


def angles(R_WB: Rot) -> Vec:
    """The inverse of `attitude`."""
    x, y, z = R_WB
    return math.atan2(-y[0], y[1]), math.asin(vec.clip(y[2], -1, 1)), math.atan2(-x[2], z[2])


def posture(pitch: float) -> Vec:
    """Shoulder, elbow and wrist: the arm reaches out for a level tool, and hangs for a steep one."""
    upper, fore = UPPER_ARM[0] + UPPER_ARM[1] * pitch, FOREARM[0] + FOREARM[1] * pitch
    return upper, fore - upper, pitch - fore


class Airframe(Kinematics):
    """Each pose of the tool has just one set of joints, so a planned path is flown as checked."""

    home = (0.0,) * 10
    lever = 0.8
    unmoved = 0.06

    def __init__(self, flight: "Flight", tool: "Tool") -> None:
        self.flight, self.tool_length = flight, tool.length
        self.radii = (flight.link_radius,) * 4
        turns = np.linspace(0, math.tau, HULL_SPHERES, endpoint=False)
        ring = flight.rotor_circle * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
        self.hull = np.vstack([ring, (0.0, 0.0, 0.0)])
        self.hull_radius = flight.rotor_radius + flight.clearance
        self.mass = flight.mass + sum(flight.link_masses) + tool.mass
        upper, fore, wrist = flight.links
        self._reaches = (upper / 2, fore / 2, wrist / 2, wrist + tool.centre_of_mass[2])
        self._masses = (*flight.link_masses, tool.mass)

    def frames(self, joints: Joints) -> list[Frame]:
        """The base, shoulder, elbow and wrist (all in the base's axes), the flange, and the tip."""
        x, y, z, yaw, roll, pitch, shoulder, elbow, wrist, twist = joints
        (f0, f1, f2), (l0, l1, l2), (u0, u1, u2) = R_WB = attitude(yaw, roll, pitch)
        ahead, _, up = self.flight.shoulder
        frames: list[Frame] = [((x, y, z), R_WB)]
        x, y, z = x + ahead * f0 + up * u0, y + ahead * f1 + up * u1, z + ahead * f2 + up * u2
        angle = c = s = 0.0
        for turn, length in zip((shoulder, elbow, wrist), self.flight.links, strict=True):
            frames.append(((x, y, z), R_WB))
            angle += turn
            c, s = math.cos(angle), math.sin(angle)
            a0, a1, a2 = c * f0 - s * u0, c * f1 - s * u1, c * f2 - s * u2
            x, y, z = x + length * a0, y + length * a1, z + length * a2
        d0, d1, d2 = -s * f0 - c * u0, -s * f1 - c * u1, -s * f2 - c * u2
        c, s = math.cos(twist), math.sin(twist)
        R_WT = (
            (s * d0 - c * l0, s * d1 - c * l1, s * d2 - c * l2),
            (s * l0 + c * d0, s * l1 + c * d1, s * l2 + c * d2),
            (a0, a1, a2),
        )
        tool = self.tool_length
        return [*frames, ((x, y, z), R_WT), ((x + tool * a0, y + tool * a1, z + tool * a2), R_WT)]

    def solve(self, seed: Joints, position: Vec, rotation: Rot) -> Joints:
        """The base heads where the tool points or, under a steep tool, where its camera's top does."""
        across, down, (ax, ay, az) = rotation
        weight = math.copysign(max(0.0, 1 - math.hypot(ax, ay) / STEEP) ** 2, az)
        yaw = math.atan2(ay + weight * down[1], ax + weight * down[0])
        yaw = seed[3] + math.remainder(yaw - seed[3], math.tau)
        aside = ay * math.cos(yaw) - ax * math.sin(yaw)
        roll = math.atan(-aside / az) if weight else 0.0
        forward, left, up = attitude(yaw, roll, 0.0)
        pitch = math.atan2(-vec.dot(rotation[2], up), vec.dot(rotation[2], forward))
        twist = math.atan2(vec.dot(down, left), -vec.dot(across, left))
        shoulder, elbow, wrist = posture(pitch)
        (ahead, _, above), (upper, fore, hand) = self.flight.shoulder, self.flight.links
        hand += self.tool_length
        ahead += upper * math.cos(shoulder) + fore * math.cos(shoulder + elbow)
        above -= upper * math.sin(shoulder) + fore * math.sin(shoulder + elbow)
        wrist_at = vec.add_scaled(position, rotation[2], -hand)
        base = vec.add_scaled(vec.add_scaled(wrist_at, forward, -ahead), up, -above)
        return (*base, yaw, roll, 0.0, shoulder, elbow, wrist, twist)

    def base(self, joints: Joints) -> Frame:
        return (joints[0], joints[1], joints[2]), attitude(joints[3], joints[4], joints[5])

    def corners(self, frames: list[Frame]) -> list[Vec]:
        return [origin for origin, _ in frames[:-1]]

    def margins(self, joints: Joints, frames: list[Frame]) -> list[Margin]:
        pitch = joints[6] + joints[7] + joints[8]
        return [
            (pitch - PITCHES[0], "the tool points up too steeply (48° is the most)"),
            (PITCHES[1] - pitch, "the tool points back under the base"),
            (
                MAX_TWIST - abs(joints[9]),
                "the camera is beneath the tool (give the fingers the opposite `opening`)",
            ),
            (0.7 * self.flight.tilt - abs(joints[4]), "the base would have to tilt too far"),
        ]

    def inertia(self, joints: Joints) -> Inertia:
        """The links and the tool count as points."""
        flight = self.flight
        parts = [(flight.mass, flight.centre_of_mass[0], flight.centre_of_mass[2])]
        (x, _, z), angle = flight.shoulder, 0.0
        for index, length in enumerate(flight.links):
            angle += joints[6 + index]
            c, s = math.cos(angle), math.sin(angle)
            for k in (2, 3) if index == 2 else (index,):
                parts.append((self._masses[k], x + c * self._reaches[k], z - s * self._reaches[k]))
            x, z = x + c * length, z - s * length
        mx = mz = xx = zz = xz = 0.0
        for mass, x, z in parts:
            mx, mz = mx + mass * x, mz + mass * z
            xx, zz, xz = xx + mass * x * x, zz + mass * z * z, xz + mass * x * z
        cx, cz = mx / self.mass, mz / self.mass
        xx, zz, xz = xx - mx * cx, zz - mz * cz, xz - mx * cz
        roll, pitch, yaw = flight.inertia
        return Inertia((cx, 0.0, cz), roll + zz, pitch + xx + zz, yaw + xx, -xz)
