"""Splits a point image into planes and the objects that stand out from them."""

from typing import Any

import numpy as np
from scipy import ndimage

from forca_core.pose import Array
from forca_core.vision.fits import fit_bar, fit_box, principal_axes

STRIDE = 4
PLANE_BAND = 0.006
BEND_NOISE = 0.012
"""Three sigmas of a second difference of depth at 1 m. It grows with the distance squared."""
MIN_PLANE_CELLS = 80
MIN_PLANE_WIDTH = 0.035
MIN_OBJECT_PIXELS = 60
MAX_PLANES = 10
MAX_OBJECTS = 40
FIT_POINTS = 1500
DEPTH_JUMP = 0.02
CLUSTER_CELL = 0.015
SHINY_HOLES = 0.08
SHINY_ERROR = 0.012

Segment = dict[str, Any]


def coarse_normals(coarse: Array, viewpoint: Array) -> Array:
    """Unit normals towards the camera; NaN at edges, holes and creases."""
    normals = np.full_like(coarse, np.nan)
    middle = coarse[2:-2, 2:-2]
    left, right, up, down = coarse[2:-2, :-4], coarse[2:-2, 4:], coarse[:-4, 2:-2], coarse[4:, 2:-2]
    inner = np.cross(down - up, right - left)
    inner /= np.sqrt(_dot(inner, inner))[..., None] + 1e-12
    sight = middle - viewpoint.astype(np.float32)
    allowed = (PLANE_BAND + BEND_NOISE * _dot(sight, sight)) ** 2
    for bend in (left + right - 2 * middle, up + down - 2 * middle):
        inner[~(_dot(bend, bend) < allowed)] = np.nan
    normals[2:-2, 2:-2] = inner
    return normals


class Segmenter:
    """`points` has NaN wherever there is no depth, or nothing of interest."""

    def __init__(
        self, points: Array, color: Array, holes: Array, viewpoint: Array, error: float
    ) -> None:
        self._points, self._color, self._holes = points, color, holes
        self._viewpoint, self._calibration_error = viewpoint, error
        self._rng = np.random.default_rng(0)
        self._free = np.isfinite(points[..., 0])
        self._count = 0
        self.labels = np.zeros(points.shape[:2], np.uint8)

    def planes(self, normals: Array) -> list[Segment]:
        coarse = self._points[::STRIDE, ::STRIDE]
        open_cells = np.isfinite(normals[..., 0]) & np.isfinite(coarse[..., 0])
        found: list[Segment] = []
        for _ in range(2 * MAX_PLANES):
            if open_cells.sum() < MIN_PLANE_CELLS or len(found) == MAX_PLANES:
                break
            # Fit within one smooth patch: across a step, a tilted plane would take both levels.
            patches, _ = ndimage.label(open_cells)
            patch = patches == 1 + np.bincount(patches[open_cells])[1:].argmax()
            if patch.sum() < MIN_PLANE_CELLS:
                break
            origin, normal = self._largest_plane(coarse[patch], normals[patch])
            cells = open_cells & _on_plane(coarse, normals, origin, normal)
            open_cells &= ~(cells if cells.sum() >= MIN_PLANE_CELLS else patch)
            cells = ndimage.binary_opening(cells)
            if cells.sum() >= MIN_PLANE_CELLS and (
                plane := self._claim_plane(coarse[cells], cells)
            ):
                found.append(plane)
                open_cells &= self._free[::STRIDE, ::STRIDE]
        return found

    def objects(self) -> list[Segment]:
        # Cut where the surface jumps, so that things which only overlap in the image come apart.
        free = self._free.copy()
        rows, columns = np.nonzero(free[:-1, :-1])
        here = self._points[rows, columns]
        for step in (
            self._points[rows + 1, columns] - here,
            self._points[rows, columns + 1] - here,
        ):
            jump = _dot(step, step) > DEPTH_JUMP**2
            free[rows[jump], columns[jump]] = False
        # Holes do not part an object: shiny things are full of them.
        bridged = free | (self._holes & _grown(_grown(free)))
        groups, _ = ndimage.label(bridged)
        # But a hole may also be the shadow that a near thing throws on a far one.
        pairs = groups[free].astype(np.int64) << 32 | _clusters(self._points[free])
        groups[:] = 0
        groups[free] = 1 + np.unique(pairs, return_inverse=True)[1]
        sizes = np.bincount(groups[free], minlength=1)
        windows = ndimage.find_objects(groups)
        found = []
        for group in np.argsort(-sizes)[:MAX_OBJECTS]:
            if sizes[group] >= MIN_OBJECT_PIXELS:
                window = windows[group - 1]
                found.append(self._claim_object(window, (groups[window] == group) & free[window]))
        return found

    def _largest_plane(self, points: Array, normals: Array) -> tuple[Array, Array]:
        sample = self._rng.integers(len(points), size=600)
        seeds = sample[:40]
        heights = points[sample] @ normals[seeds].T - _dot(points[seeds], normals[seeds])
        agree = (np.abs(heights) < PLANE_BAND) & (normals[sample] @ normals[seeds].T > 0.9)
        best = seeds[agree.sum(axis=0).argmax()]
        origin, normal = points[best], normals[best]
        points, normals = self._thinned(points), self._thinned(normals)
        for _ in range(4):
            if (inliers := _on_plane(points, normals, origin, normal)).sum() < 10:
                break
            origin, (_, _, normal) = principal_axes(points[inliers])
        return origin, normal

    def _claim_plane(self, points: Array, cells: Array) -> Segment | None:
        box = fit_box(self._thinned(points))
        if box.size[1] < MIN_PLANE_WIDTH:
            return None
        normal = box.axes[2] * np.sign(box.axes[2] @ (self._viewpoint - box.centre))
        reach = ndimage.maximum_filter(cells, size=13)
        ((rows, columns),) = ndimage.find_objects(reach.astype(np.uint8))
        window = tuple(slice(s.start * STRIDE, s.stop * STRIDE) for s in (rows, columns))
        centre = box.centre - normal * ((box.centre - points.mean(axis=0)) @ normal)
        heights = self._points[window] @ normal.astype(np.float32) - np.float32(centre @ normal)
        scatter = float(np.std((points - centre) @ normal))
        near = reach[rows, columns].repeat(STRIDE, axis=0).repeat(STRIDE, axis=1)
        mask = np.abs(heights) < max(PLANE_BAND, 4 * scatter)
        mask &= near[: mask.shape[0], : mask.shape[1]] & self._free[window]
        if not mask.any():
            return None
        return self._claim(window, mask) | {
            "position": centre,
            "normal": normal,
            "axes": box.axes[:2],
            "size": box.size[:2],
            "error": float(np.hypot(self._calibration_error, scatter)),
        }

    def _claim_object(self, window: tuple[slice, ...], mask: Array) -> Segment:
        points = self._thinned(self._points[window][mask])
        box, bar = fit_box(points), fit_bar(points, self._viewpoint, self._rng)
        inside = ndimage.binary_closing(np.pad(mask, 2), iterations=2)[2:-2, 2:-2]
        shiny = bool((inside & self._holes[window]).sum() > SHINY_HOLES * mask.sum())
        return self._claim(window, mask) | {
            "position": bar.centre if bar else box.centre,
            "axes": box.axes,
            "size": box.size,
            "bar": bar and {"axis": bar.axis, "length": bar.length, "diameter": bar.diameter},
            "shiny": shiny,
            "error": self._calibration_error + (SHINY_ERROR if shiny else PLANE_BAND / 2),
        }

    def _claim(self, window: tuple[slice, ...], mask: Array) -> Segment:
        self._count += 1
        self.labels[window][mask] = self._count
        self._free[window] &= ~mask
        pixels = self._thinned(np.flatnonzero(mask))
        rows, columns = np.divmod(pixels, mask.shape[1])
        middle = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
        return {
            "id": self._count,
            "pixel": (window[1].start + int(columns[middle]), window[0].start + int(rows[middle])),
            "color": np.median(self._color[window][rows, columns], axis=0).astype(int),
        }

    @staticmethod
    def _thinned(values: Array) -> Array:
        return values[:: 1 + len(values) // FIT_POINTS]


def _on_plane(points: Array, normals: Array, origin: Array, normal: Array) -> Array:
    direction = normal.astype(np.float32)
    near: Array = np.abs(points @ direction - np.float32(origin @ normal)) < PLANE_BAND
    return near & (np.abs(normals @ direction) > 0.85)


def _clusters(points: Array) -> Array:
    """A number for each point, shared by all that hang together in space."""
    if not len(points):
        return np.zeros(0, int)
    cells = ((points - points.min(axis=0)) / CLUSTER_CELL).astype(int)
    filled = np.zeros(cells.max(axis=0) + 1, bool)
    filled[*cells.T] = True
    clusters: Array = ndimage.label(filled, np.ones((3, 3, 3)))[0][*cells.T]
    return clusters


def _dot(a: Array, b: Array) -> Array:
    product: Array = np.einsum("...i,...i->...", a, b)
    return product


def _grown(mask: Array) -> Array:
    grown = mask.copy()
    grown[1:] |= mask[:-1]
    grown[:-1] |= mask[1:]
    grown[:, 1:] |= mask[:, :-1]
    grown[:, :-1] |= mask[:, 1:]
    return grown
