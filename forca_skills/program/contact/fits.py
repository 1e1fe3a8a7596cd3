"""Planes, edges and bars through a few touched points."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array, numbers
from forca_core.vision.fits import principal_axes

__all__ = ["Fit", "fit_bar", "fit_edge", "fit_plane"]

NEEDS_FORCE = False
MAX_ANGLE_ERROR = 0.1
"""Radians; a direction that is less certain than this is not determined."""
TRIAL_AXES = 400
REFINED_AXES = 12


@dataclass
class Fit:
    """A shape through points. Errors are one sigma, from their `noise` or scatter if that is more."""

    position: Array
    """On the plane, the edge or the bar's axis, amid the points."""
    direction: Array
    """Unit: the plane's normal, or along the edge or bar."""
    error: float
    """Of `position`, across the shape, in metres."""
    angle_error: float
    """Of `direction`, in radians."""
    scatter: float
    """Of the points about the shape. Far above `noise`, they are not on such a shape."""
    radius: float = 0.0
    """Of a bar."""


def fit_plane(points: ArrayLike, noise: float = 0.0002, towards: ArrayLike = (0, 0, 1)) -> Fit:
    """The plane through 3 or more points (n, 3), with its normal on the side of `towards`.

    Like the other fits, it raises ValueError for points that cannot determine the shape.
    """
    cloud = _cloud(points, "A plane", 3, noise)
    mean, axes = principal_axes(cloud)
    _, narrow, off = ((cloud - mean) @ axes.T).T
    scatter = _scatter(off, 3)
    sigma = max(noise, scatter)
    normal = axes[2] * math.copysign(1, axes[2] @ numbers(towards, "towards"))
    fit = Fit(mean, normal, sigma / math.sqrt(len(cloud)), _tilt(sigma, narrow), scatter)
    return _determined(fit, "plane", "Spread them wider, not along one line, and on one face.")


def fit_edge(face: ArrayLike, side: ArrayLike, noise: float = 0.0002) -> Fit:
    """The straight edge of a flat face, from 3 or more points on it and 2 or more on its `side`.

    The side is taken to be square to the face.
    """
    plane, cloud = fit_plane(face, noise), _cloud(side, "An edge's side", 2, noise)
    cloud -= np.outer((cloud - plane.position) @ plane.direction, plane.direction)
    mean, axes = principal_axes(cloud)
    along, off, _ = ((cloud - mean) @ axes.T).T
    scatter = _scatter(off, 2)
    sigma = max(noise, scatter)
    carried = plane.angle_error * math.dist(mean, plane.position)
    error = math.hypot(sigma / math.sqrt(len(cloud)), plane.error, carried)
    angle_error = math.hypot(_tilt(sigma, along), plane.angle_error)
    fit = Fit(mean, axes[0], error, angle_error, max(scatter, plane.scatter))
    return _determined(fit, "edge", "Spread those on the side further along it.")


def fit_bar(points: ArrayLike, noise: float = 0.0002, normals: ArrayLike | None = None) -> Fit:
    """The thinnest round bar through 6 or more points on it: say, from three sides at two places.

    Give points of contact, or the centres of a ball tip, whose radius then adds to the bar's. If
    a flat part of the tool touched, give any point of that flat, and its `normals` (n, 3), away
    from the bar.
    """
    cloud = _cloud(points, "A bar", 6, noise)
    mean, axes = principal_axes(cloud)
    offsets = cloud - mean
    if normals is None:
        trials = sorted((_circle(offsets, axis) for axis in _hemisphere()), key=lambda t: t[0])
        starts = [_circle(offsets, axes[0]), *trials[:REFINED_AXES]]
        fits = [_refined(offsets, frame, circle, noise) for _, frame, circle in starts]
    else:
        flats = np.array(normals, dtype=float)
        if (
            flats.shape != cloud.shape
            or not np.isfinite(flats).all()
            or not flats.any(axis=1).all()
        ):
            raise ValueError("normals must hold one finite, non-zero direction for each point.")
        flats /= np.linalg.norm(flats, axis=1, keepdims=True)
        fits = [_refined(offsets, np.linalg.svd(flats)[2], np.zeros(3), noise, flats)]
    # Six points often lie on a fat cylinder as well, across the true one.
    good_enough = min(fit.scatter for fit in fits) + 3 * noise
    fit = min((fit for fit in fits if fit.scatter <= good_enough), key=lambda fit: fit.radius)
    fit.position += mean
    if not fit.error < fit.radius / 4:
        fit.angle_error = math.inf
    return _determined(fit, "bar", "Touch it from three sides, at two places well apart.")


def _cloud(points: ArrayLike, shape: str, least: int, noise: float) -> Array:
    if not 0 < noise < math.inf:
        raise ValueError(f"noise must be a positive number of metres, not {noise}.")
    rows = np.atleast_1d(np.array(points, dtype=object))
    if len(rows) < least:
        raise ValueError(f"{shape} needs at least {least} points, not {len(rows)}.")
    return np.array([numbers(row, "each point") for row in rows])


def _scatter(residuals: Array, unknowns: int) -> float:
    spare = len(residuals) - unknowns
    return math.sqrt(residuals @ residuals / spare) if spare else 0.0


def _tilt(sigma: float, levers: Array) -> float:
    return sigma / (math.hypot(*levers) + 1e-12)


def _determined(fit: Fit, shape: str, remedy: str) -> Fit:
    if not fit.angle_error <= MAX_ANGLE_ERROR:
        raise ValueError(f"These points do not determine one {shape}. {remedy}")
    return fit


def _hemisphere() -> Array:
    """Evenly spread directions, on a Fibonacci spiral."""
    index = np.arange(TRIAL_AXES) + 0.5
    z, turn = index / TRIAL_AXES, index * math.pi * (3 - math.sqrt(5))
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z])


def _circle(offsets: Array, axis: Array) -> tuple[float, Array, Array]:
    """Seen along `axis`: the misfit, a frame whose last row is the axis, and (x, y, radius)."""
    frame = np.linalg.svd(axis[None])[2][::-1]
    flat = offsets @ frame[:2].T
    centre = np.linalg.lstsq(2 * flat, (flat**2).sum(axis=1), rcond=None)[0]
    distances = np.linalg.norm(flat - centre, axis=1)
    return float(distances.std()), frame, np.append(centre, distances.mean())


def _refined(
    offsets: Array, frame: Array, circle: Array, noise: float, flats: Array | None = None
) -> Fit:
    from scipy.optimize import least_squares  # noqa: PLC0415  It would slow every program's start.

    def line(guess: Array) -> tuple[Array, Array]:
        axis = frame[2] + guess[3:] @ frame[:2]
        return guess[:2] @ frame[:2], axis / np.linalg.norm(axis)

    def misses(guess: Array) -> Array:
        centre, axis = line(guess)
        radial = offsets - centre - np.outer((offsets - centre) @ axis, axis)
        out = np.linalg.norm(radial, axis=1) if flats is None else (radial * flats).sum(axis=1)
        return out - guess[2]

    found = least_squares(misses, np.append(circle, (0, 0)), method="lm", max_nfev=200)
    scatter = _scatter(found.fun, 5)
    _, gains, modes = np.linalg.svd(found.jac, full_matrices=False)
    errors = max(noise, scatter) * np.linalg.norm(modes / (gains[:, None] + 1e-12), axis=0)
    centre, axis = line(found.x)
    error, angle_error = math.hypot(*errors[:2]), math.hypot(*errors[3:])
    return Fit(centre, axis, error, angle_error, scatter, float(found.x[2]))
