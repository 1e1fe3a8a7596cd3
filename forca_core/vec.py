"""Vectors and rotations as plain floats.

At this size they run several times faster than numpy, which decides the cost of a 500 Hz tick.
A rotation is the tuple of its three columns; a quaternion is (x, y, z, w).
"""

import math
from collections.abc import Iterable

Vec = tuple[float, float, float]
Rot = tuple[Vec, Vec, Vec]
Quat = tuple[float, float, float, float]

ZERO: Vec = (0.0, 0.0, 0.0)
IDENTITY: Rot = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def vec(values: Iterable[float]) -> Vec:
    x, y, z = values
    return (float(x), float(y), float(z))


def add(a: Vec, b: Vec) -> Vec:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


def sub(a: Vec, b: Vec) -> Vec:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


def scale(a: Vec, k: float) -> Vec:
    return (a[0] * k, a[1] * k, a[2] * k)


def add_scaled(a: Vec, b: Vec, k: float) -> Vec:
    return (a[0] + b[0] * k, a[1] + b[1] * k, a[2] + b[2] * k)


def lerp(a: Vec, b: Vec, k: float) -> Vec:
    return (a[0] + (b[0] - a[0]) * k, a[1] + (b[1] - a[1]) * k, a[2] + (b[2] - a[2]) * k)


def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def beyond(a: Vec, b: Vec, direction: Vec) -> float:
    """How far `a` lies beyond `b`."""
    i, j, k = direction
    return (a[0] - b[0]) * i + (a[1] - b[1]) * j + (a[2] - b[2]) * k


def across(a: Vec, direction: Vec) -> Vec:
    """`a`, without its part along the unit vector `direction`."""
    (x, y, z), (i, j, k) = a, direction
    along = x * i + y * j + z * k
    return (x - along * i, y - along * j, z - along * k)


def cross(a: Vec, b: Vec) -> Vec:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def norm(a: Vec) -> float:
    return math.hypot(*a)


def unit(a: Vec) -> Vec:
    length = math.hypot(*a)
    return (a[0] / length, a[1] / length, a[2] / length)


def capped(a: Vec, length: float) -> Vec:
    actual = math.hypot(*a)
    return a if actual <= length else scale(a, length / actual)


def towards(a: Vec, b: Vec, step: float) -> Vec:
    """Move from `a` to `b`, by at most `step`."""
    gap = math.dist(a, b)
    return b if gap <= step else lerp(a, b, step / gap)


def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def rotate(R: Rot, a: Vec) -> Vec:
    (x0, x1, x2), (y0, y1, y2), (z0, z1, z2) = R
    i, j, k = a
    return (x0 * i + y0 * j + z0 * k, x1 * i + y1 * j + z1 * k, x2 * i + y2 * j + z2 * k)


def unrotate(R: Rot, a: Vec) -> Vec:
    (x0, x1, x2), (y0, y1, y2), (z0, z1, z2) = R
    i, j, k = a
    return (x0 * i + x1 * j + x2 * k, y0 * i + y1 * j + y2 * k, z0 * i + z1 * j + z2 * k)


def compose(R_AB: Rot, R_BC: Rot) -> Rot:
    return (rotate(R_AB, R_BC[0]), rotate(R_AB, R_BC[1]), rotate(R_AB, R_BC[2]))


def transpose(R: Rot) -> Rot:
    x, y, z = R
    return ((x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2]))


def from_quaternion(q: Iterable[float]) -> Rot:
    x, y, z, w = q
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return (
        (1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)),
        (s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)),
        (s * (x * z + y * w), s * (y * z - x * w), 1 - s * (x * x + y * y)),
    )


def to_quaternion(R: Rot) -> Quat:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = R
    # Each branch starts from a component that is far from zero there.
    if xx + yy + zz > 0:
        q = (yz - zy, zx - xz, xy - yx, 1 + xx + yy + zz)
    elif xx >= yy and xx >= zz:
        q = (1 + xx - yy - zz, xy + yx, zx + xz, yz - zy)
    elif yy >= zz:
        q = (xy + yx, 1 - xx + yy - zz, yz + zy, zx - xz)
    else:
        q = (zx + xz, yz + zy, 1 - xx - yy + zz, xy - yx)
    k = math.copysign(1.0 / math.hypot(*q), q[3])
    return (q[0] * k, q[1] * k, q[2] * k, q[3] * k)


def from_rotvec(a: Vec) -> Rot:
    angle = math.hypot(*a)
    if angle == 0.0:
        return IDENTITY
    k = math.sin(angle / 2) / angle
    return from_quaternion((a[0] * k, a[1] * k, a[2] * k, math.cos(angle / 2)))


def turn_between(R_from: Rot, R_to: Rot) -> Vec:
    """The shortest rotation vector, in the common frame, that turns one into the other."""
    x, y, z, w = to_quaternion(compose(R_to, transpose(R_from)))
    sine = math.hypot(x, y, z)
    return ZERO if sine == 0.0 else scale((x, y, z), 2 * math.atan2(sine, w) / sine)


def show(a: Iterable[float]) -> str:
    return "(" + ", ".join(f"{value:.4g}" for value in (round(v, 3) + 0.0 for v in a)) + ")"
