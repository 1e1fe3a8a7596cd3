"""From a frame to an observation: without the robot, segmented, and with the guard's obstacles."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from forca_core import vec
from forca_core.config import CameraName, CellConfig, Sphere, Workspace
from forca_core.errors import Rejected
from forca_core.kinematics import Capsule
from forca_core.pose import Array, Pose
from forca_core.state import Joints
from forca_core.vision.observation import ROBOT, Frame, Observation, deproject, project
from forca_core.vision.segmentation import STRIDE, Segment, Segmenter, coarse_normals

ARM_MARGIN = 0.03
TOOL_MARGIN = 0.009
SURROUNDINGS = 0.15
VOXEL = 0.012


def camera_pose(config: CellConfig, camera: CameraName, joints: Joints) -> tuple[Pose, float]:
    """The optical frame in `world`, and its calibration error."""
    if camera not in config.cameras:
        raise Rejected(f"This cell has no {camera} camera.")
    if camera == "fixed":
        return Pose(
            config.camera.position, config.camera.quaternion
        ), config.camera.calibration_error
    mount = config.wrist_camera
    assert mount
    flange, R_WF = config.kinematics.frames(joints)[-2]
    quaternion = vec.to_quaternion(vec.compose(R_WF, vec.from_quaternion(mount.quaternion)))
    return Pose(
        vec.add(flange, vec.rotate(R_WF, mount.position)), quaternion
    ), mount.calibration_error


class Perceiver:
    def __init__(self, config: CellConfig) -> None:
        self._config = config
        self._chain = config.kinematics

    def perceive(
        self,
        frame: Frame,
        name: CameraName,
        joints: Joints,
        finger_width: float,
        carried: Sequence[Sphere],
    ) -> Observation:
        camera, error = camera_pose(self._config, name, joints)
        viewpoint = camera.position
        points = deproject(frame.depth_mm, frame.intrinsics, camera)
        normals = coarse_normals(points[::STRIDE, ::STRIDE], viewpoint)
        robot = np.isfinite(points[..., 0])
        for start, end, radius in self._outline(joints, finger_width, carried):
            self._erase(points, frame, camera, np.array(start), np.array(end), radius)
        robot &= np.isnan(points[..., 0])
        points[~within(points, self._config.workspace)] = np.nan
        near = points.copy()
        near[frame.depth_mm > 1000 * self._config.fit_range] = np.nan

        segmenter = Segmenter(near, frame.color, frame.depth_mm == 0, viewpoint, error)
        planes = segmenter.planes(normals)
        segments = {"planes": planes, "objects": segmenter.objects()}
        obstacles = self._obstacles(points, robot[::STRIDE, ::STRIDE], segmenter.labels, planes)
        plain = {kind: [as_plain(entry) for entry in found] for kind, found in segments.items()}
        segmenter.labels[robot] = ROBOT
        return Observation(frame, camera, segmenter.labels, plain, obstacles, error)

    def _outline(self, joints: Joints, width: float, carried: Sequence[Sphere]) -> list[Capsule]:
        tip, rotation = self._chain.frames(joints)[-1]
        capsules = [(a, b, r + ARM_MARGIN) for a, b, r in self._chain.segments(joints)]
        for x, y, z, radius in (*self._config.spheres, *carried):
            centre = vec.add(tip, vec.rotate(rotation, (x, y, z)))
            capsules.append((centre, centre, radius + TOOL_MARGIN))
        for a, b, radius in self._config.tool.finger_capsules(width):
            root, end = (vec.add(tip, vec.rotate(rotation, p_T)) for p_T in (a, b))
            capsules.append((root, end, radius + TOOL_MARGIN))
        return capsules

    def _erase(
        self, points: Array, frame: Frame, camera: Pose, start: Array, end: Array, radius: float
    ) -> None:
        """Blank the points inside a capsule, looking only where it can appear in the image."""
        low, high = np.minimum(start, end) - radius, np.maximum(start, end) + radius
        corners = np.stack(np.meshgrid(*zip(low, high, strict=True)), axis=-1).reshape(-1, 3)
        u, v, depth = project(corners, frame.intrinsics, camera)
        if depth.max() < frame.nearest:
            return
        if depth.min() > 0:
            rows, columns = (slice(max(0, int(w.min())), max(0, int(w.max()) + 1)) for w in (v, u))
            points = points[rows, columns]
        offsets = points - start.astype(np.float32)
        axis = (end - start).astype(np.float32)
        if length := float(axis @ axis):
            offsets -= np.clip(offsets @ axis / length, 0, 1)[..., None] * axis
        points[np.einsum("...i,...i->...", offsets, offsets) < radius**2] = np.nan

    def _obstacles(
        self, points: Array, robot: Array, labels: Array, planes: list[Segment]
    ) -> Array:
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
        return thinned(seen[np.isfinite(seen[:, 0])])


def within(points: Array, space: Workspace) -> Array:
    """Which of an image's points are in the workspace, or close around it."""
    inside = np.ones(points.shape[:2], bool)
    for axis, (low, high) in enumerate(zip(space.low, space.high, strict=True)):
        inside &= np.abs(points[..., axis] - (low + high) / 2) <= (high - low) / 2 + SURROUNDINGS
    return inside


def thinned(obstacles: Array, voxel: float = VOXEL) -> Array:
    """One row for each voxel: the first, with those inside a face before the rest."""
    obstacles = obstacles[np.argsort(~obstacles[:, 3:].any(axis=1), kind="stable")]
    cells = np.floor(obstacles[:, :3] / voxel).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    return obstacles[np.unique(cells, return_index=True)[1]]


def as_plain(segment: Segment) -> Segment:
    return {
        key: as_plain(value) if isinstance(value, dict) else np.asarray(value).tolist()
        for key, value in segment.items()
    }
