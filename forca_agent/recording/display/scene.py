"""Each look of a camera as a coloured point cloud in `world`, without the robot."""

import io
from collections import deque
from collections.abc import Iterable

import numpy as np
from PIL import Image

from forca_agent.recording.display.messages import cloud
from forca_core.config import Workspace
from forca_core.kinematics import Capsule
from forca_core.pose import Array, Pose
from forca_core.vision.observation import deproject
from forca_skills import images, topics, wire

STRIDE = 4
"""Pixels between points. JPEG decodes straight to a quarter of its size."""
BEYOND_WORKSPACE = 0.3
BEYOND_ROBOT = 0.015
GRID = 2.0**-11
"""Half a millimetre. Floats on a binary grid end in zeros, which compress."""


class Looks:
    """One camera's messages. A look waits here for its colour, its calibration and the arm's state."""

    def __init__(self, workspace: Workspace) -> None:
        self._low = np.subtract(workspace.low, BEYOND_WORKSPACE)
        self._high = np.add(workspace.high, BEYOND_WORKSPACE)
        self._depths: deque[tuple[int, bytes]] = deque()
        self._colors: deque[tuple[int, bytes]] = deque(maxlen=20)
        self._info = b""

    def add_depth(self, ns: int, data: bytes) -> None:
        self._depths.append((ns, data))

    def add_color(self, ns: int, data: bytes) -> None:
        self._colors.append((ns, data))

    def add_info(self, _: int, data: bytes) -> None:
        self._info = data

    @property
    def frame(self) -> str:
        return wire.decode(self._info, topics.COLOR_INFO.type).header.frame_id

    def take(self, before_ns: int) -> tuple[int, bytes] | None:
        ready = self._depths and self._depths[0][0] <= before_ns and self._colors and self._info
        return self._depths.popleft() if ready else None

    def cloud(self, ns: int, depth: bytes, camera: Pose, robot: Iterable[Capsule]) -> bytes:
        middle = STRIDE // 2
        depth_mm = images.to_array(_payload(depth))[middle::STRIDE, middle::STRIDE]
        fx, fy, cx, cy = wire.read_intrinsics(self._info)
        coarse = (fx / STRIDE, fy / STRIDE, (cx - middle) / STRIDE, (cy - middle) / STRIDE)
        points = deproject(depth_mm, coarse, camera).reshape(-1, 3)
        kept = np.flatnonzero(((points > self._low) & (points < self._high)).all(axis=1))
        kept = kept[~_within(points[kept], robot)]
        colors = self._color_near(ns, depth_mm.shape[::-1]).reshape(-1, 3)
        return cloud(ns, np.round(points[kept] / GRID) * GRID, colors[kept])

    def _color_near(self, ns: int, size: tuple[int, ...]) -> Array:
        _, data = min(self._colors, key=lambda color: abs(color[0] - ns))
        picture = Image.open(io.BytesIO(_payload(data)))
        width, height = size
        picture.draft("RGB", (width, height))
        return np.asarray(picture.resize((width, height)))


def _payload(data: bytes) -> bytes:
    return wire.decode(data, topics.JPEG.type).data.tobytes()


def _within(points: Array, capsules: Iterable[Capsule]) -> Array:
    within = np.zeros(len(points), bool)
    columns = np.ascontiguousarray(points.T)
    for start, end, radius in capsules:
        axis = np.subtract(end, start, dtype=np.float32)
        offsets = columns - np.array(start, np.float32)[:, None]
        offsets -= axis[:, None] * np.clip(axis @ offsets / (axis @ axis + 1e-12), 0, 1)
        within |= (offsets * offsets).sum(axis=0) < (radius + BEYOND_ROBOT) ** 2
    return within
