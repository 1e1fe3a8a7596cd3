"""Kinematics of a six-joint arm from its Denavit-Hartenberg table, in `base_link`."""

import math
from typing import NamedTuple

import numpy as np

from forca_core import vec
from forca_core.pose import Array
from forca_core.state import Joints
from forca_core.vec import Rot, Vec


class Link(NamedTuple):
    joint: str
    a: float
    d: float
    alpha: float
    limit: float
    radius: float


UR5E = (
    Link("shoulder_pan_joint", 0.0, 0.1625, math.pi / 2, math.tau, 0.06),
    Link("shoulder_lift_joint", -0.425, 0.0, 0.0, math.tau, 0.054),
    Link("elbow_joint", -0.3922, 0.0, 0.0, math.pi, 0.04),
    Link("wrist_1_joint", 0.0, 0.1333, math.pi / 2, math.tau, 0.04),
    Link("wrist_2_joint", 0.0, 0.0997, -math.pi / 2, math.tau, 0.04),
    Link("wrist_3_joint", 0.0, 0.0996, 0.0, math.tau, 0.035),
)
JOINT_NAMES = tuple(link.joint for link in UR5E)
UPPER_ARM_OFFSET = 0.138
"""The upper arm's tube runs this far beside its DH line."""
BASE: Rot = ((-1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, 1.0))
"""The table starts from the controller's `base`, which is `base_link` turned by half a turn."""

Frame = tuple[Vec, Rot]


class Chain:
    """The arm with a tool whose tip lies `tool_length` along the flange's z axis."""

    def __init__(self, tool_length: float, links: tuple[Link, ...] = UR5E) -> None:
        self.links = links
        self.tool_length = tool_length
        self.reach = sum(abs(link.a) + abs(link.d) for link in links[1:]) + tool_length
        self._rows = [(k.a, k.d, math.cos(k.alpha), math.sin(k.alpha)) for k in links]

    def frames(self, joints: Joints) -> list[Frame]:
        """The base's frame, then each link's (the last is the flange, `tool0`), then the tip's."""
        (x0, x1, x2), (y0, y1, y2), (z0, z1, z2) = BASE
        p0 = p1 = p2 = 0.0
        frames: list[Frame] = [(vec.ZERO, BASE)]
        for angle, (a, d, ca, sa) in zip(joints, self._rows, strict=True):
            c, s = math.cos(angle), math.sin(angle)
            u0, u1, u2 = c * y0 - s * x0, c * y1 - s * x1, c * y2 - s * x2
            x0, x1, x2 = c * x0 + s * y0, c * x1 + s * y1, c * x2 + s * y2
            p0, p1, p2 = p0 + a * x0 + d * z0, p1 + a * x1 + d * z1, p2 + a * x2 + d * z2
            y0, y1, y2 = ca * u0 + sa * z0, ca * u1 + sa * z1, ca * u2 + sa * z2
            z0, z1, z2 = ca * z0 - sa * u0, ca * z1 - sa * u1, ca * z2 - sa * u2
            frames.append(((p0, p1, p2), ((x0, x1, x2), (y0, y1, y2), (z0, z1, z2))))
        flange, rotation = frames[-1]
        frames.append((vec.add_scaled(flange, rotation[2], self.tool_length), rotation))
        return frames

    def solve(self, seed: Joints, position: Vec, rotation: Rot) -> Joints | None:
        """The joints near `seed` that put the tip at this pose, or None."""
        joints = seed
        for _ in range(60):
            frames = self.frames(joints)
            step = (inverse_jacobian(frames) @ pose_error(frames[-1], position, rotation)).tolist()
            size = max(map(abs, step))
            if not size < 1e6:
                return None
            share = min(1.0, 0.3 / size) if size else 1.0
            joints = tuple(q + share * dq for q, dq in zip(joints, step, strict=True))
            if size < 1e-5:
                return joints
        return None

    def corners(self, frames: list[Frame]) -> list[Vec]:
        """The points at which the arm's middle line bends, from the base to the flange."""
        origins = [origin for origin, _ in frames]
        beside = vec.scale(frames[1][1][2], UPPER_ARM_OFFSET)
        return [
            *origins[:2],
            vec.add(origins[1], beside),
            vec.add(origins[2], beside),
            *origins[2:7],
        ]

    def segments(self, joints: Joints) -> list[tuple[Vec, Vec, float]]:
        """The arm's outline as capsules: two ends and a radius."""
        path = self.corners(self.frames(joints))
        radii = [self.links[index].radius for index in (0, 0, 1, 1, 2, 3, 4, 5)]
        return list(zip(path[:-1], path[1:], radii, strict=True))


def inverse_jacobian(frames: list[Frame]) -> Array:
    """Maps the tip's twist to joint speeds; huge at a singularity."""
    tip = frames[-1][0]
    columns = [(*vec.cross(R[2], vec.sub(tip, origin)), *R[2]) for origin, R in frames[:6]]
    try:
        return np.linalg.inv(np.array(columns).T)
    except np.linalg.LinAlgError:
        return np.full((6, 6), 1e300)


def pose_error(frame: Frame, position: Vec, rotation: Rot) -> tuple[float, ...]:
    return (*vec.sub(position, frame[0]), *vec.turn_between(frame[1], rotation))


def tip_twist(frames: list[Frame], joint_speeds: Joints) -> tuple[Vec, Vec]:
    """The tip's linear and angular velocity."""
    tx, ty, tz = frames[-1][0]
    vx = vy = vz = wx = wy = wz = 0.0
    for ((x, y, z), R), speed in zip(frames, joint_speeds, strict=False):
        i, j, k = R[2]
        i, j, k, x, y, z = i * speed, j * speed, k * speed, tx - x, ty - y, tz - z
        vx, vy, vz = vx + j * z - k * y, vy + k * x - i * z, vz + i * y - j * x
        wx, wy, wz = wx + i, wy + j, wz + k
    return (vx, vy, vz), (wx, wy, wz)
