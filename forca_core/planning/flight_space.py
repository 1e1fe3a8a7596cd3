"""An aerial manipulator's search space."""

from collections.abc import Sequence

import numpy as np

from forca_core.airframe import PITCHES, Airframe, posture
from forca_core.kinematics import Frame
from forca_core.planning.space import MARGIN, ROOMY, Search, Space
from forca_core.pose import Array
from forca_core.state import Joints

SCALES = np.array([1.0, 1.0, 1.0, 0.85, 0.65, 0.15])


class FlightSpace(Space):
    """The base's position and heading, and the tool's pitch and twist."""

    chain: Airframe
    metric = SCALES[:, None] * np.vstack([np.eye(10)[:4], np.eye(10)[6:9].sum(0), np.eye(10)[9]])
    searches = (
        Search(0.5, 0.01, ROOMY, 120),
        Search(1.2, 0.01, ROOMY, 250),
        Search(3.0, 0.01, MARGIN, 600),
    )
    stride, smoothing = 0.7, (70, 35, 15, 5, 1)
    fixed_segments, inner_segments, slack = 0, 2, 0.012

    def joints(self, coordinates: Sequence[float]) -> Joints:
        x, y, z, yaw, pitch, twist = (coordinates / SCALES).tolist()
        return (x, y, z, yaw, 0.0, 0.0, *posture(pitch), twist)

    def bounds(self, start: Joints, goal: Joints, search: Search) -> tuple[Array, Array]:
        ends = np.array([start, goal]) @ self.metric.T
        stray = np.repeat([search.body, search.tilt], (4, 2))
        lowest = np.array([*self.workspace.low, -np.inf, PITCHES[0] * SCALES[4], -np.inf])
        highest = np.array([*self.workspace.high, np.inf, PITCHES[1] * SCALES[4], np.inf])
        low, high = ends.min(axis=0), ends.max(axis=0)
        return np.clip(lowest, low - stray, low), np.clip(highest, high, high + stray)

    def reach(self, joints: Joints, target: Frame) -> Joints | None:
        solved = self.chain.solve(joints, *target)
        return solved if self.chain.room(solved, [])[0] >= 0 else None

    def followed(self, path: Array) -> Array:
        """They differ only where a steep tool is twisted."""
        chain = self.chain
        if np.abs(path[:, 9]).max() < 0.01:
            return path
        return np.array([chain.solve(q, *chain.frames(q)[-1]) for q in path.tolist()])
