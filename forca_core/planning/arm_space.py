"""A six-joint arm's search space."""

import math
from collections.abc import Sequence

import numpy as np

from forca_core import vec
from forca_core.kinematics import Frame
from forca_core.planning.space import MARGIN, ROOMY, Search, Space
from forca_core.pose import Array
from forca_core.state import Joints

SINGULAR_SINE = 0.2
SAME_SHOULDER = 1.0


class ArmSpace(Space):
    """The joints, scaled; but the fourth coordinate is the wrist's pitch, a sum of three of them."""

    metric = np.diag([0.8, 0.8, 0.5, 0.3, 0.3, 0.12]) @ (
        np.eye(6) + np.outer(np.eye(6)[3], (0, 1, 1, 0, 0, 0))
    )
    to_joints = np.linalg.inv(metric)
    searches = (
        Search(0.6, 0.01, ROOMY, 150),
        Search(0.8, 0.01, MARGIN, 400),
        Search(1.5, 0.8, MARGIN, 1200),
    )
    stride, smoothing = 0.25, (10, 5, 2.5, 1)
    fixed_segments, inner_segments, slack = 2, 5, 0.0

    def joints(self, coordinates: Sequence[float]) -> Joints:
        return tuple((self.to_joints @ coordinates).tolist())

    def bounds(self, start: Joints, goal: Joints, search: Search) -> tuple[Array, Array]:
        ends, scales = np.array([start, goal]) @ self.metric.T, np.diag(self.metric)
        stray = np.repeat([search.body, search.tilt], 3) * scales
        low, high = ends.min(axis=0) - stray, ends.max(axis=0) + stray
        for joint in (2, 4):  # Each is singular at every half turn.
            last = math.floor(start[joint] / math.pi) * math.pi
            sine = min(SINGULAR_SINE, *(abs(math.sin(q[joint])) for q in (start, goal)))
            keep_off = math.asin(sine) - 1e-6
            low[joint] = max(low[joint], (last + keep_off) * scales[joint])
            high[joint] = min(high[joint], (last + math.pi - keep_off) * scales[joint])
        return low, high

    def reach(self, joints: Joints, target: Frame) -> Joints | None:
        """The elbow, the wrist and the shoulder each stay on their present side."""
        chain = self.chain
        (x, y, _), (to_x, to_y, _) = chain.frames(joints)[-1][0], target[0]
        pan = joints[0] + math.remainder(math.atan2(to_y, to_x) - math.atan2(y, x), math.tau)
        elbow, wrist = (math.copysign(math.pi / 2, math.sin(joints[i])) for i in (2, 4))
        pitch = sum(joints[1:4])
        postures = [
            (pan, joints[1], elbow, pitch + turn - joints[1] - elbow, wrist, joints[5])
            for turn in (0.0, 1.2, -1.2)
        ]
        for seed in ((pan, *joints[1:]), *postures):
            if (solved := chain.solve(self._spun(seed, target), *target)) is None:
                continue
            near = tuple(
                q + math.remainder(s - q, math.tau) for q, s in zip(joints, solved, strict=True)
            )
            same_sides = all(math.sin(near[i]) * math.sin(joints[i]) > 0 for i in (2, 4))
            if same_sides and abs(near[0] - pan) < SAME_SHOULDER:
                # Near the end of its range, the last joint goes the long way round.
                for spin in (near[5], near[5] - math.copysign(math.tau, near[5])):
                    if chain.room(found := (*near[:5], spin), chain.frames(found))[0] > 0:
                        return found
        return None

    def _spun(self, joints: Joints, target: Frame) -> Joints:
        x, y, _ = vec.unrotate(self.chain.frames(joints)[-1][1], target[1][0])
        return (*joints[:5], joints[5] + math.atan2(y, x))
