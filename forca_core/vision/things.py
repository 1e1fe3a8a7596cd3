"""Things, told apart by colour as well as by shape, so that those which touch come apart."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from forca_core.config import Workspace
from forca_core.errors import Rejected
from forca_core.kinematics import TABLE_HEIGHT
from forca_core.pose import Array
from forca_core.vision.fits import Box
from forca_core.vision.observation import ROBOT, Observation, deproject
from forca_core.vision.perceiver import within
from forca_core.vision.segmentation import DEPTH_JUMP, MAX_OBJECTS, MIN_OBJECT_PIXELS, Segment

ABOVE_TABLE = 0.006
SUPPORT_WIDTH = 0.12
HUE_STEP = 0.07
FAR_JUMP = 0.012
DARK = 30.0
"""Added to a pixel's brightness, so that noise in dark pixels is not taken for colour."""
RING = 6
SAMPLE = 1200
KEPT, KEPT_OF_LARGE, LARGE = 2000, 8000, 0.2
"""Points. A large thing is grasped by a small part, such as its handle."""
MOSTLY = 0.7
NEAR_PIXELS = 4
DENSE = 4000
"""Pixels that are enough to describe a thing."""

Window = tuple[slice, slice]


class Things:
    """What one look shows."""

    def __init__(self, seen: Observation, workspace: Workspace) -> None:
        self._seen, frame = seen, seen.frame
        self.color = frame.color
        self.points = deproject(frame.depth_mm, frame.intrinsics, seen.camera)
        self.points[seen.labels == ROBOT] = np.nan
        # Depth's noise grows with the distance squared, and the steps that tell of an edge with it.
        self._jump = np.maximum((frame.depth_mm * np.float32(0.001)) ** 2 * FAR_JUMP, DEPTH_JUMP)
        lowest = np.where(self._jump > np.float32(DEPTH_JUMP), self._jump / 2, ABOVE_TABLE)
        self._solid = within(self.points, workspace) & (self.points[..., 2] > TABLE_HEIGHT + lowest)
        self.labels = self._pieces()
        """1 for the largest piece, and so on; 0 for none."""

    def at(self, column: float, row: float) -> Array:
        """The mask of the piece at a pixel, or just beside it."""
        u, v = round(column), round(row)
        near = self.labels[
            max(0, v - NEAR_PIXELS) : v + NEAR_PIXELS + 1,
            max(0, u - NEAR_PIXELS) : u + NEAR_PIXELS + 1,
        ]
        if not near.any():
            raise Rejected(
                f"There is no thing at pixel ({u}, {v}): only the table, the robot, or no depth."
            )
        mask: Array = self.labels == (self.labels[v, u] or np.bincount(near[near > 0]).argmax())
        return mask

    def within(self, left: float, top: float, right: float, bottom: float) -> Array:
        """The mask of all pieces that lie mostly inside a box."""
        inside = self.labels[round(top) : round(bottom) + 1, round(left) : round(right) + 1]
        chosen = np.bincount(inside.ravel(), minlength=256) > MOSTLY * np.bincount(
            self.labels.ravel(), minlength=256
        )
        chosen[0] = False
        if not chosen.any():
            raise Rejected("No thing lies mostly inside that box. Make it wider, or give a point.")
        return chosen[self.labels]

    def cleaned(self, mask: Array) -> Array:
        """A mask from colour alone, less its pixels that have no depth or fell on the background."""
        mask = mask & self._solid
        return mask & np.isin(
            self.labels,
            np.flatnonzero(np.bincount(self.labels[mask], minlength=1) > 0.05 * mask.sum()),
        )

    def box(self, mask: Array, window: Window) -> Box:
        """Upright, round the footprint, and down to what the thing stands on."""
        if (count := np.count_nonzero(mask)) < MIN_OBJECT_PIXELS / 3:
            raise Rejected(
                "That thing has hardly any depth: it is shiny, tiny, or too near the camera."
            )
        around = self.points[window]
        points = around[mask][:: 1 + count // SAMPLE].astype(float)
        angles = np.radians(np.arange(0, 180, 1.5))
        directions = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        spans, outliers = np.sort(directions @ points.T), round(0.005 * len(points))
        low, high = spans[:, outliers], spans[:, -1 - outliers]
        half = len(angles) // 2
        best = ((high - low)[:half] * (high - low)[half:]).argmin()
        sides = sorted((best, best + half), key=lambda k: low[k] - high[k])
        lowest, highest = np.quantile(points[:, 2], (0.01, 0.98))
        top = np.median(points[points[:, 2] > highest - 0.005, 2])
        ring = around[ndimage.maximum_filter(mask, 2 * (RING // window[0].step) + 1) & ~mask, 2]
        bottom = _support(ring[ring < top - 0.004], lowest)
        centre = (low + high)[sides] / 2 @ directions[sides] + (0, 0, (top + bottom) / 2)
        axes = np.array(
            [directions[sides[0]], np.cross((0, 0, 1), directions[sides[0]]), (0, 0, 1)]
        )
        return Box(centre, axes, np.append((high - low)[sides], max(top - bottom, 0.001)))

    def describe(self, labels: Array) -> Iterator[tuple[Segment, Array]]:
        """Each labelled thing, with some of its points. A wall is sampled more thinly than a cup."""
        for number, found in enumerate(ndimage.find_objects(labels, labels.max() or 1), 1):
            found = found or np.s_[0:0, 0:0]
            step = max(
                1, min(RING, int((np.count_nonzero(labels[found] == number) / DENSE) ** 0.5))
            )
            rows, columns = (slice(max(0, s.start - RING), s.stop + RING, step) for s in found)
            mask = labels[rows, columns] == number
            points = self.points[rows, columns][mask]
            segment = self._segment(mask, (rows, columns), number)
            kept = KEPT_OF_LARGE if segment["size"][0] > LARGE else KEPT
            yield segment, points[:: 1 + len(points) // kept]

    def _segment(self, mask: Array, window: Window, number: int) -> Segment:
        box, (rows, columns) = self.box(mask, window), np.nonzero(mask)
        middle = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
        down, across = window
        distance = np.linalg.norm(box.centre - self._seen.camera.position)
        return {
            "id": number,
            "pixel": (
                across.start + across.step * columns[middle],
                down.start + down.step * rows[middle],
            ),
            "color": np.median(self._seen.frame.color[window][mask], axis=0).astype(int),
            "position": box.centre,
            "axes": box.axes,
            "size": box.size,
            "error": self._seen.error + 2 * distance / self._seen.frame.intrinsics[0],
        }

    def _pieces(self) -> Array:
        seen, labels = self._seen, np.zeros(self._solid.shape, np.uint8)
        if not self._solid.any():
            return labels
        (window,) = ndimage.find_objects(self._solid.view(np.uint8))
        solid, points, color = (
            self._solid[window],
            self.points[window],
            seen.frame.color[window].astype(np.float32),
        )
        hue = (color + DARK / 3) / (color @ np.ones(3, np.float32) + DARK)[..., None]
        supports = [
            p["id"]
            for p in seen.segments["planes"]
            if p["normal"][2] > 0.95 and p["size"][1] > SUPPORT_WIDTH
        ]
        support = np.isin(seen.labels[window], supports)
        cores, jump = solid.copy(), self._jump[window]
        for before, after in ((np.s_[:-2], np.s_[2:]), (np.s_[:, :-2], np.s_[:, 2:])):
            edge = _differ(hue[before], hue[after], HUE_STEP) | _differ(
                points[before], points[after], jump[before]
            )
            edge |= support[before] != support[after]
            cores[before] &= ~edge
            cores[after] &= ~edge
        groups, _ = ndimage.label(cores)
        sizes = np.bincount(groups[cores], minlength=1)
        largest = np.argsort(-sizes, kind="stable")[:MAX_OBJECTS]
        largest = largest[sizes[largest] >= MIN_OBJECT_PIXELS / 2]
        numbers = np.zeros(len(sizes), np.uint8)
        numbers[largest] = 1 + np.arange(len(largest))
        pieces = numbers[groups]
        # Give the edges back, each pixel to a neighbour that is like it.
        rows, columns = np.nonzero(solid)
        for _ in range(3):
            left = pieces[rows, columns] == 0
            rows, columns = rows[left], columns[left]
            own_hue, own_points = hue[rows, columns], points[rows, columns]
            for down, right in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                beside = (
                    (rows + down).clip(0, len(pieces) - 1),
                    (columns + right).clip(0, pieces.shape[1] - 1),
                )
                unlike = _differ(own_hue, hue[beside], HUE_STEP) | _differ(
                    own_points, points[beside], jump[beside] / 2
                )
                pieces[rows, columns] = np.where(
                    unlike | (pieces[rows, columns] > 0), pieces[rows, columns], pieces[beside]
                )
        labels[window] = pieces
        return labels


def _differ(a: Array, b: Array, by: float | Array) -> Array:
    step = a - b
    step *= step
    return step[..., 0] + step[..., 1] + step[..., 2] > by**2


def _support(around: Array, lowest: float) -> float:
    """The level that the thing's lowest points meet; or, where those are hidden, a low one nearby."""
    meeting = around[np.abs(around - lowest + 0.004) < 0.008]
    if len(meeting) > 0.15 * len(around):
        return float(np.median(meeting))
    return (
        max(TABLE_HEIGHT, min(lowest, float(np.quantile(around, 0.25)))) if len(around) else lowest
    )
