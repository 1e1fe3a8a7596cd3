"""Where on the tool a contact is, from the wrench and the tool's shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array, numbers
from forca_skills.program.contact.detectors import positive
from forca_skills.program.readings import Tick
from forca_skills.program.robot import Robot

__all__ = ["Block", "Capsule", "ContactLocator", "Spot", "gripper_shape", "locate_contact"]

FINGER = (0.008, 0.018, 0.075)
BODY = (0.146, 0.05, 0.072)
GRIPPER_LENGTH = 0.18
SPACING = 0.001
MOST_PER_SIDE = 50
LEAST_FORCE = 1.0
TORQUE_ERROR = 0.005
STEEPEST = 0.5
"""The cosine between a force and the surface's normal below which friction cannot hold it."""
UNEXPLAINED = 5.0
AVERAGING = 0.3


class Block:
    """A part of the tool: a box along its axes. Lengths are in the tool's frame, from the tip."""

    def __init__(self, name: str, centre: ArrayLike, size: ArrayLike) -> None:
        self.name, self._centre = name, numbers(centre, "centre")
        self._half = np.array([positive(side, "size") / 2 for side in numbers(size, "size")])

    def _surface(self) -> tuple[Array, Array]:
        faces = []
        for axis, side in product(range(3), (-1, 1)):
            lines = [_spread(-half, half) for half in self._half]
            lines[axis] = side * self._half[axis : axis + 1]
            faces.append(np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 3))
        normals = np.kron(np.eye(3), [[-1], [1]]).repeat([len(face) for face in faces], axis=0)
        return self._centre + np.vstack(faces), normals

    def _contains(self, points: Array) -> Array:
        return np.asarray((np.abs(points - self._centre) < self._half).all(axis=1))


class Capsule:
    """A part of the tool: a rod with round ends, or a ball if `start` is `end`."""

    def __init__(self, name: str, start: ArrayLike, end: ArrayLike, radius: float) -> None:
        self.name, self._radius = name, positive(radius, "radius")
        self._start = numbers(start, "start")
        self._span = numbers(end, "end") - self._start

    def _surface(self) -> tuple[Array, Array]:
        length, radius = math.hypot(*self._span), self._radius
        axis = self._span / length if length else np.array([0.0, 0.0, 1.0])
        _, u, v = np.linalg.svd(axis[None])[2]
        # From pole to pole: over one end, along the side, and over the other end.
        way = _spread(-radius * math.pi / 2, length + radius * math.pi / 2)[:, None, None]
        around = (_spread(0, math.tau * radius) / radius)[:-1, None]
        along = way.clip(0, length)
        tilt = (way - along) / radius
        normals = np.cos(tilt) * (np.cos(around) * u + np.sin(around) * v) + np.sin(tilt) * axis
        points = self._start + along * axis + radius * normals
        return points.reshape(-1, 3), normals.reshape(-1, 3)

    def _contains(self, points: Array) -> Array:
        offsets, span = points - self._start, self._span
        share = (offsets @ span / (span @ span + 1e-18)).clip(0, 1)
        return np.asarray(np.linalg.norm(offsets - np.outer(share, span), axis=1) < self._radius)


def _spread(low: float, high: float) -> Array:
    return np.linspace(low, high, min(MOST_PER_SIDE, 2 + int((high - low) / SPACING)))


def gripper_shape(width: float, reach: float = 0.0) -> list[Block | Capsule]:
    """The parts `+x finger`, `-x finger` and `body`, with the fingers `width` apart.

    With a tool whose tip lies `reach` beyond the fingers, add its own parts to the list.
    """
    x, z = (width + FINGER[0]) / 2, -reach - FINGER[2] / 2
    return [
        Block("+x finger", (x, 0, z), FINGER),
        Block("-x finger", (-x, 0, z), FINGER),
        Block("body", (0, 0, -reach - FINGER[2] - BODY[2] / 2), BODY),
    ]


@dataclass
class Spot:
    """The place on the tool that best explains the wrench as one contact."""

    part: str
    position: Array
    """In `world`."""
    on_tool: Array
    """In the tool's frame, from the tip."""
    error: float
    """RMS distance to all places that fit, in metres. It falls as the force grows."""
    certainty: float
    """0 to 1, that it is this part. Parts in line with the force cannot be told apart."""
    explained: bool
    """False if no one contact gives this wrench: there are several, or the shape is wrong."""


class ContactLocator:
    """`locate_contact` for your own loop, at up to 100 Hz.

    The sensor lies `length` behind the tip, and its force is `force_error` off: more if the last
    `robot.zero()` is over 10 s ago.
    """

    def __init__(
        self,
        shape: Sequence[Block | Capsule],
        length: float = GRIPPER_LENGTH,
        force_error: float = 0.2,
    ) -> None:
        if not shape:
            raise ValueError("shape has no parts. Start from gripper_shape(width).")
        self._names = [part.name for part in shape]
        surfaces = [part._surface() for part in shape]
        points, normals = map(np.vstack, zip(*surfaces, strict=True))
        parts = np.repeat(range(len(shape)), [len(surface[0]) for surface in surfaces])
        bare = ~np.any([part._contains(points + 1e-5 * normals) for part in shape], axis=0)
        self._points, self._normals, self._parts = points[bare], normals[bare], parts[bare]
        # An error in the force swings its line of action about the sensor.
        levers = np.linalg.norm(self._points + np.array([0, 0, positive(length, "length")]), axis=1)
        self._variances = TORQUE_ERROR**2 + (positive(force_error, "force_error") * levers) ** 2

    def locate(self, *ticks: Tick) -> Spot | None:
        """From the mean wrench of these ticks; None under 1 N."""
        pose = ticks[-1].pose
        force, torque = np.mean([(t.force, t.torque) for t in ticks], axis=0) @ pose.rotation
        if (size := math.hypot(*force)) < LEAST_FORCE:
            return None
        misses = torque - self._points @ np.cross(np.eye(3), force)
        variances = self._variances + (size * SPACING) ** 2
        costs = np.einsum("ij,ij->i", misses, misses) / variances
        costs[self._normals @ force < STEEPEST * size] = 1e9  # A contact can only push.
        weights = np.exp((costs.min() - costs) / 2)
        weights /= weights.sum()
        shares = np.bincount(self._parts, weights)
        part = int(shares.argmax())
        best = self._points[np.where(self._parts == part, costs, np.inf).argmin()]
        offsets = self._points - best
        return Spot(
            part=self._names[part],
            position=pose.position + pose.rotation @ best,
            on_tool=best.copy(),
            error=math.sqrt(weights @ np.einsum("ij,ij->i", offsets, offsets) + SPACING**2 / 4),
            certainty=float(shares[part]),
            explained=bool(costs.min() < UNEXPLAINED**2),
        )


def locate_contact(
    robot: Robot,
    shape: Sequence[Block | Capsule] | None = None,
    length: float = GRIPPER_LENGTH,
    force_error: float = 0.1,
) -> Spot | None:
    """Hold still for 0.3 s, and say where on the tool it touches; None under 1 N.

    `shape` defaults to the gripper as it is now. Zero the sensor shortly before the touch, and
    press firmly: the error is about 4 mm at 8 N.
    """
    parts = gripper_shape(robot.gripper.width) if shape is None else shape
    locator, ticks = ContactLocator(parts, length, force_error), []
    for tick in robot.servo(rate=100):
        ticks.append(tick)
        if tick.time >= AVERAGING:
            break
    return locator.locate(*ticks)
