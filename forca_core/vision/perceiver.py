"""From a frame to an observation: without the robot, segmented, and with the guard's obstacles."""

import numpy as np
from scipy import ndimage

from forca_core import vec
from forca_core.config import CellConfig
from forca_core.kinematics import Chain
from forca_core.pose import Array, Pose
from forca_core.state import Joints
from forca_core.vision.observation import Frame, Observation, deproject, project
from forca_core.vision.segmentation import STRIDE, Segment, Segmenter, coarse_normals

ARM_MARGIN = 0.03
TOOL_MARGIN = 0.009
SURROUNDINGS = 0.15
VOXEL = 0.012
SEEN_THROUGH = 0.02


class Perceiver:
    """Remembers obstacles from frame to frame, since the arm hides what it is about to touch."""

    def __init__(self, config: CellConfig) -> None:
        self._config = config
        self._chain = Chain(config.tool.length)
        self._camera = Pose(config.camera.position, config.camera.quaternion)
        self.forget()

    def forget(self) -> None:
        self._obstacles = np.zeros((0, 6), np.float32)

    def perceive(self, frame: Frame, joints: Joints, finger_width: float) -> Observation:
        viewpoint = self._camera.position
        points = deproject(frame.depth_mm, frame.intrinsics, self._camera)
        normals = coarse_normals(points[::STRIDE, ::STRIDE], viewpoint)
        space = self._config.workspace
        for axis, (low, high) in enumerate(zip(space.low, space.high, strict=True)):
            values = points[..., axis]
            points[(values < low - SURROUNDINGS) | (values > high + SURROUNDINGS)] = np.nan
        robot = np.isfinite(depths := points[::STRIDE, ::STRIDE, 0])
        for start, end, radius in self._outline(joints, finger_width):
            self._erase(points, frame, np.array(start), np.array(end), radius)
        robot &= np.isnan(depths)

        error = self._config.camera.calibration_error
        segmenter = Segmenter(points, frame.color, frame.depth_mm == 0, viewpoint, error)
        planes = segmenter.planes(normals)
        segments = {"planes": planes, "objects": segmenter.objects()}
        self._remember(frame, points, robot, segmenter.labels, planes)
        plain = {kind: [_plain(entry) for entry in found] for kind, found in segments.items()}
        return Observation(frame, self._camera, segmenter.labels, plain, self._obstacles)

    def _outline(self, joints: Joints, width: float) -> list[tuple[vec.Vec, vec.Vec, float]]:
        tip, rotation = self._chain.frames(joints)[-1]
        capsules = [(a, b, r + ARM_MARGIN) for a, b, r in self._chain.segments(joints)]
        for x, y, z, radius in self._config.tool.spheres:
            centre = vec.add(tip, vec.rotate(rotation, (x, y, z)))
            capsules.append((centre, centre, radius + TOOL_MARGIN))
        *span, radius = self._config.tool.fingers
        for side in (-1, 1):
            x = side * (width + radius) / 2
            root, end = (vec.add(tip, vec.rotate(rotation, (x, 0, z))) for z in span)
            capsules.append((root, end, radius + TOOL_MARGIN))
        return capsules

    def _erase(self, points: Array, frame: Frame, start: Array, end: Array, radius: float) -> None:
        """Blank the points inside a capsule, looking only where it can appear in the image."""
        low, high = np.minimum(start, end) - radius, np.maximum(start, end) + radius
        corners = np.stack(np.meshgrid(*zip(low, high, strict=True)), axis=-1).reshape(-1, 3)
        u, v, depth = project(corners, frame.intrinsics, self._camera)
        if depth.min() > 0:
            rows, columns = (slice(max(0, int(w.min())), max(0, int(w.max()) + 1)) for w in (v, u))
            points = points[rows, columns]
        offsets = points - start.astype(np.float32)
        axis = (end - start).astype(np.float32)
        if length := float(axis @ axis):
            offsets -= np.clip(offsets @ axis / length, 0, 1)[..., None] * axis
        points[np.einsum("...i,...i->...", offsets, offsets) < radius**2] = np.nan

    def _remember(
        self, frame: Frame, points: Array, robot: Array, labels: Array, planes: list[Segment]
    ) -> None:
        coarse = labels[::STRIDE, ::STRIDE]
        # Neither the robot's outline, with its depth shadow, nor a speckle is an edge of a plane.
        hidden = ndimage.maximum_filter(robot, size=(5, 15))
        normals = np.zeros((*coarse.shape, 3), np.float32)
        for plane in planes:
            cells = coarse == plane["id"]
            closed = ndimage.minimum_filter(ndimage.maximum_filter(cells, 3), 3)
            normals[cells & ndimage.minimum_filter(closed | hidden, 5)] = plane["normal"]
        rows = np.dstack([points[::STRIDE, ::STRIDE], normals])
        # Thin things can fall between the coarse grid's cells.
        thin = points[::2, ::2][labels[::2, ::2] > len(planes)]
        seen = np.vstack([rows.reshape(-1, 6), np.hstack([thin, np.zeros_like(thin)])])
        seen = np.vstack([seen[np.isfinite(seen[:, 0])], self._not_disproved(frame)])
        seen = seen[np.argsort(~seen[:, 3:].any(axis=1), kind="stable")]
        cells = np.floor(seen[:, :3] / VOXEL).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        self._obstacles = seen[np.unique(cells, return_index=True)[1]]

    def _not_disproved(self, frame: Frame) -> Array:
        u, v, depth = project(self._obstacles[:, :3], frame.intrinsics, self._camera)
        height, width = frame.depth_mm.shape
        rows = np.rint(v).astype(int).clip(0, height - 1)
        columns = np.rint(u).astype(int).clip(0, width - 1)
        return self._obstacles[frame.depth_mm[rows, columns] * 0.001 < depth + SEEN_THROUGH]


def _plain(segment: Segment) -> Segment:
    return {
        key: _plain(value) if isinstance(value, dict) else np.asarray(value).tolist()
        for key, value in segment.items()
    }
