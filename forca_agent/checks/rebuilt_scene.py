"""The scene as the camera alone tells it: points, with normals where they lie inside a flat face."""

import numpy as np
from scipy.spatial import KDTree

from forca_core import vec
from forca_core.config import Tool
from forca_core.kinematics import Frame
from forca_core.pose import Array
from forca_core.vec import ZERO, Vec

NEAR = 0.009
"""Every place on a seen surface is this close to one of its points."""
STEP = 0.004
LONGEST_MOVE = 2.0
SPRING = 3000.0


class RebuiltScene:
    def __init__(self, obstacles: Array, tool: Tool) -> None:
        self._tool = tool
        self._points, self._normals = obstacles[:, :3].astype(float), obstacles[:, 3:].astype(float)
        flat = self._normals.any(axis=1)
        self._faces, self._face_normals = self._points[flat], self._normals[flat]
        self._all_tree, self._face_tree = KDTree(self._points), KDTree(self._faces)

    def gap(self, start: Frame, width: float, direction: Vec, distance: float) -> float | None:
        """How far the tool can go before it touches something seen."""
        depths = np.arange(0, distance + STEP, STEP)
        parts = self._place(start, width)
        places = parts + np.multiply.outer(depths, direction)[:, None]
        apart, nearest = self._all_tree.query(places, distance_upper_bound=NEAR)
        for step, part in np.argwhere(np.isfinite(apart)):
            index = nearest[step, part]
            offset, normal = self._points[index] - parts[part], self._normals[index]
            closing = normal @ direction
            if closing < -0.3 or not normal.any():
                gap = offset @ normal / closing if normal.any() else offset @ direction
                if 0.001 < gap < distance:
                    return float(gap)
        return None

    def crossing(self, start: Frame, end: Frame, width: float) -> tuple[float, Vec]:
        """How deep a straight move takes any part of the tool through a face, and where."""
        shift, turn = (
            vec.capped(vec.sub(end[0], start[0]), LONGEST_MOVE),
            vec.turn_between(start[1], end[1]),
        )
        shares = np.linspace(0, 1, 2 + int(max(vec.norm(shift), 0.2 * vec.norm(turn)) / STEP))
        poses = (
            (
                vec.add_scaled(start[0], shift, k),
                vec.compose(vec.from_rotvec(vec.scale(turn, k)), start[1]),
            )
            for k in shares.tolist()
        )
        paths = np.array([self._place(pose, width) for pose in poses])
        apart, nearest = self._face_tree.query(paths, distance_upper_bound=NEAR)
        deepest, where = 0.0, ZERO
        for step, part in np.argwhere(np.isfinite(apart[:-1])):
            point, normal = (
                self._faces[nearest[step, part]],
                self._face_normals[nearest[step, part]],
            )
            heights = (paths[step:, part] - point) @ normal
            if heights[0] >= 0 > heights[1] and -heights.min() > deepest:
                deepest, where = float(-heights.min()), vec.vec(point)
        return deepest, where

    def push(self, tip: Vec) -> Vec:
        """The force with which the tip would press on the face that it is in."""
        apart, index = self._face_tree.query(tip, distance_upper_bound=2 * NEAR)
        if not np.isfinite(apart):
            return ZERO
        normal = self._face_normals[index]
        return vec.vec(normal * SPRING * min(0.0, (tip - self._faces[index]) @ normal))

    def _place(self, pose: Frame, width: float) -> Array:
        """Points that certainly lie inside the tool."""
        capsules = self._tool.finger_capsules(width)
        fingers = np.vstack([np.linspace(root, end, 6) for root, end, _ in capsules])
        tip = [(0, 0, 0)] if fingers[:, 2].max() < 0 else []
        parts = np.array([*tip, *fingers, *(sphere[:3] for sphere in self._tool.spheres)])
        return pose[0] + parts @ np.array(pose[1])
