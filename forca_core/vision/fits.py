"""Shapes fitted to points."""

from typing import NamedTuple

import numpy as np

from forca_core.pose import Array

BAR_BAND = 0.009
BAR_SLENDERNESS = 3.0


class Box(NamedTuple):
    """`axes` holds three unit rows, from the longest side to the shortest."""

    centre: Array
    axes: Array
    size: Array


class Bar(NamedTuple):
    centre: Array
    axis: Array
    length: float
    diameter: float


def principal_axes(points: Array) -> tuple[Array, Array]:
    """The mean, and unit rows from the widest spread to the narrowest."""
    mean = points.mean(axis=0, dtype=float)
    offsets = points - mean
    axes = np.linalg.eigh(offsets.T @ offsets)[1].T[::-1]
    # Eigenvectors have no sign of their own; this one does not flip from frame to frame.
    return mean, axes * np.sign(axes[np.arange(3), np.abs(axes).argmax(axis=1)])[:, None]


def fit_box(points: Array) -> Box:
    mean, axes = principal_axes(points)
    low, high = np.percentile((points - mean) @ axes.T, (1, 99), axis=0)
    return Box(mean + (low + high) / 2 @ axes, axes, (high - low) / 0.98)


def fit_bar(points: Array, viewpoint: Array, rng: np.random.Generator) -> Bar | None:
    """The rod that most of the points lie on, ignoring what holds it; None if there is none."""
    starts, ends = points[rng.integers(len(points), size=(2, 48))]
    axes = (ends - starts) / (np.linalg.norm(ends - starts, axis=1, keepdims=True) + 1e-9)
    offsets = points[None] - starts[:, None]
    across = (offsets**2).sum(axis=2) - np.einsum("kij,kj->ki", offsets, axes) ** 2
    on_bar = across[(across < BAR_BAND**2).sum(axis=1).argmax()] < BAR_BAND**2
    if on_bar.mean() < 0.5:
        return None
    for _ in range(2):
        mean, (axis, *_) = principal_axes(points[on_bar])
        on_bar = np.linalg.norm(np.cross(points - mean, axis), axis=1) < BAR_BAND
    sideways = np.cross(axis, mean - viewpoint)
    sideways /= np.linalg.norm(sideways)
    offsets = points[on_bar] - mean
    low, high = np.percentile(offsets @ axis, (0.5, 99.5))
    diameter = float(np.std(offsets @ sideways) * np.sqrt(12))
    if high - low < BAR_SLENDERNESS * diameter:
        return None
    # The camera sees the near half, whose points lie on average pi/4 of a radius before the axis.
    centre = mean + axis * (low + high) / 2 + np.cross(sideways, axis) * diameter * np.pi / 8
    return Bar(centre, axis, float(high - low), diameter)
