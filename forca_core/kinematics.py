"""What any robot's kinematics offer; and a six-joint arm's, nominal or as its factory calibrated it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from forca_core import vec
from forca_core.arms import UR5E, Link
from forca_core.pose import Array
from forca_core.state import Joints
from forca_core.vec import IDENTITY, ZERO, Rot, Vec

BASE: Rot = ((-1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, 1.0))
"""The table starts from the controller's `base`, which is `base_link` turned by half a turn."""

TABLE_HEIGHT = 0.0
"""Of the arm's table, and of a flying robot's floor."""
JOINT_MARGIN = 0.1
SINGULAR_SINE = 0.06
BASE_CLEARANCE = 0.16
LINEAR_RANGE = 0.002
"""Radians over which one Jacobian stays good to two micrometres."""

Frame = tuple[Vec, Rot]
Capsule = tuple[Vec, Vec, float]
"""Its two ends, and its radius."""
Margin = tuple[float, str]
"""It is negative past a limit, which the text names. Each has its own unit."""
Origin = tuple[float, float, float, float, float, float]
"""A joint in the link before it, as in a URDF: x, y, z, roll, pitch and yaw."""


def chained(X_AB: Frame, X_BC: Frame) -> Frame:
    return vec.add(X_AB[0], vec.rotate(X_AB[1], X_BC[0])), vec.compose(X_AB[1], X_BC[1])


def inverted(X_AB: Frame) -> Frame:
    return vec.unrotate(X_AB[1], vec.scale(X_AB[0], -1)), vec.transpose(X_AB[1])


def origin_frame(origin: Origin) -> Frame:
    x, y, z, roll, pitch, yaw = origin
    tilt = vec.compose(vec.from_rotvec((0.0, pitch, 0.0)), vec.from_rotvec((roll, 0.0, 0.0)))
    return (x, y, z), vec.compose(vec.from_rotvec((0.0, 0.0, yaw)), tilt)


def nominal_origins(links: Sequence[Link]) -> list[Origin]:
    before = [(0.0, 0.0), *((link.a, link.alpha) for link in links[:-1])]
    return [
        (a, -link.d * math.sin(alpha), link.d * math.cos(alpha), alpha, 0.0, 0.0)
        for (a, alpha), link in zip(before, links, strict=True)
    ]


def _along_z(distance: float) -> Frame:
    return (0.0, 0.0, distance), IDENTITY


class Kinematics(ABC):
    """Where a robot's parts are for its joints, which may include the pose of a base that moves."""

    tool_length: float
    home: Joints
    """Any valid joints, for until the robot is first heard."""
    radii: tuple[float, ...]
    """Of the capsules between the `corners`."""
    lever: float
    """Metres by which a turn of the tool by one radian may move a part."""
    unmoved: float
    """Joints that differ by less than this are those of a robot that has stayed where it was."""
    hull: Array = np.zeros((0, 3))
    hull_radius = 0.0
    """Spheres on the base that must never touch anything, nor enter space that was not seen."""

    @abstractmethod
    def frames(self, joints: Joints) -> list[Frame]:
        """The base's frame comes first. The last two are the flange's, `tool0`, and the tip's."""

    @abstractmethod
    def solve(self, seed: Joints, position: Vec, rotation: Rot) -> Joints | None:
        """The joints near `seed` that put the tip at this pose, or None."""

    @abstractmethod
    def corners(self, frames: list[Frame]) -> list[Vec]:
        """The points at which the arm's middle line bends, from the base to the flange."""

    @abstractmethod
    def margins(self, joints: Joints, frames: list[Frame]) -> list[Margin]:
        """What this pose leaves to each of the robot's own limits, always in the same order."""

    def room(self, joints: Joints, frames: list[Frame]) -> Margin:
        return min(self.margins(joints, frames))

    def base(self, joints: Joints) -> Frame:
        """`base_link` in `world`."""
        return ZERO, IDENTITY

    def segments(self, joints: Joints) -> list[Capsule]:
        """The arm's outline as capsules: two ends and a radius."""
        path = self.corners(self.frames(joints))
        return list(zip(path[:-1], path[1:], self.radii, strict=True))


class Chain(Kinematics):
    """The arm with a tool whose tip lies `tool_length` along the flange's z axis.

    `links` are nominal. With a calibration's `origins`, each frame stays where the table has it
    along its joint's axis, and so differs from the nominal one only by the calibration.
    """

    home = (0.0,) * 6
    lever = 0.2
    unmoved = 0.01

    def __init__(
        self, tool_length: float, links: tuple[Link, ...] = UR5E, origins: Sequence[Origin] = ()
    ) -> None:
        self.links = links
        self.radii = tuple(links[index].radius for index in (0, 0, 1, 1, 2, 3, 4, 5))
        self.tool_length = tool_length
        self.reach = sum(abs(link.a) + abs(link.d) for link in links[1:]) + tool_length
        self.origins = [origin_frame(origin) for origin in origins or nominal_origins(links)]
        """Of the joints, each in the link before it."""
        feet = [chained(X, _along_z(-k.d)) for X, k in zip(self.origins, links, strict=True)]
        self.root = chained((ZERO, BASE), feet[0])
        self.steps = [
            chained(_along_z(link.d), foot)
            for link, foot in zip(links, [*feet[1:], _along_z(0.0)], strict=True)
        ]
        """From each frame, once its joint has turned it, to the next."""
        self._rows = [(*p, *R[0], *R[1], *R[2]) for p, R in self.steps]

    def frames(self, joints: Joints) -> list[Frame]:
        (p0, p1, p2), ((x0, x1, x2), (y0, y1, y2), (z0, z1, z2)) = self.root
        frames: list[Frame] = [self.root]
        for angle, (a, b, d, xi, xj, xk, yi, yj, yk, zi, zj, zk) in zip(
            joints, self._rows, strict=True
        ):
            c, s = math.cos(angle), math.sin(angle)
            i0, i1, i2 = c * x0 + s * y0, c * x1 + s * y1, c * x2 + s * y2
            j0, j1, j2 = c * y0 - s * x0, c * y1 - s * x1, c * y2 - s * x2
            p0 += a * i0 + b * j0 + d * z0
            p1 += a * i1 + b * j1 + d * z1
            p2 += a * i2 + b * j2 + d * z2
            x0, y0 = xi * i0 + xj * j0 + xk * z0, yi * i0 + yj * j0 + yk * z0
            x1, y1 = xi * i1 + xj * j1 + xk * z1, yi * i1 + yj * j1 + yk * z1
            x2, y2 = xi * i2 + xj * j2 + xk * z2, yi * i2 + yj * j2 + yk * z2
            z0 = zi * i0 + zj * j0 + zk * z0
            z1 = zi * i1 + zj * j1 + zk * z1
            z2 = zi * i2 + zj * j2 + zk * z2
            frames.append(((p0, p1, p2), ((x0, x1, x2), (y0, y1, y2), (z0, z1, z2))))
        flange, rotation = frames[-1]
        frames.append((vec.add_scaled(flange, rotation[2], self.tool_length), rotation))
        return frames

    def solve(self, seed: Joints, position: Vec, rotation: Rot) -> Joints | None:
        joints, swept = seed, math.inf
        for _ in range(60):
            frames = self.frames(joints)
            if swept > LINEAR_RANGE:
                inverse, swept = inverse_jacobian(frames), 0.0
            step = inverse.dot(pose_error(frames[-1], position, rotation)).tolist()
            size = max(map(abs, step))
            if not size < 1e6:
                return None
            share = min(1.0, 0.3 / size) if size else 1.0
            joints = tuple([q + share * dq for q, dq in zip(joints, step, strict=True)])
            swept += size
            if size < 1e-5:
                return joints
        return None

    def corners(self, frames: list[Frame]) -> list[Vec]:
        origins = [origin for origin, _ in frames]
        beside = vec.scale(frames[1][1][2], self.links[1].beside)
        return [
            *origins[:2],
            vec.add(origins[1], beside),
            vec.add(origins[2], beside),
            *origins[2:7],
        ]

    def margins(self, joints: Joints, frames: list[Frame]) -> list[Margin]:
        links = self.links
        wrist, flange, tip = frames[5][0], frames[6][0], frames[7][0]
        travel = min([link.limit - abs(q) for link, q in zip(links, joints, strict=True)])
        lowest = min(frames[2][0][2], frames[3][0][2], frames[4][0][2], wrist[2]) - links[1].radius
        # The flange is a disc, so a short tool that points down may bring it close to the table.
        rim = flange[2] - links[1].radius * math.hypot(*frames[6][1][2][:2])
        inmost = min([math.hypot(x, y) for x, y, _ in (wrist, flange, tip)])
        return [
            (travel - JOINT_MARGIN, "a joint reaches the end of its range"),
            (abs(math.sin(joints[2])) - SINGULAR_SINE, "the elbow is fully stretched or folded"),
            (abs(math.sin(joints[4])) - SINGULAR_SINE, "the wrist is at its singularity"),
            (min(lowest, rim) - TABLE_HEIGHT, "the arm would hit the table"),
            (inmost - BASE_CLEARANCE, "the tool is too close to the arm's own base"),
        ]


def inverse_jacobian(frames: list[Frame]) -> Array:
    """Maps the tip's twist to joint speeds; huge at a singularity."""
    tx, ty, tz = frames[-1][0]
    columns: list[float] = []
    for (x, y, z), (_, _, (i, j, k)) in frames[:6]:
        dx, dy, dz = tx - x, ty - y, tz - z
        columns += (j * dz - k * dy, k * dx - i * dz, i * dy - j * dx, i, j, k)
    try:
        return np.linalg.inv(np.array(columns).reshape(6, 6).T)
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
        i, j, k = i * speed, j * speed, k * speed
        x, y, z = tx - x, ty - y, tz - z
        vx, vy, vz = vx + j * z - k * y, vy + k * x - i * z, vz + i * y - j * x
        wx, wy, wz = wx + i, wy + j, wz + k
    return (vx, vy, vz), (wx, wy, wz)
