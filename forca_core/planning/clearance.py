"""How far the robot, with its load, stays from things and from itself."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from forca_core import vec
from forca_core.config import CellConfig
from forca_core.kinematics import TABLE_HEIGHT
from forca_core.planning.bodies import PLANNING
from forca_core.pose import Array
from forca_core.state import Joints
from forca_core.vision.surroundings import Surroundings

FAR = 0.07
"""No clearance is measured beyond this."""
ON_TABLE = 0.01
LINK_SPACING = 0.045
CORE = 0.4
"""Of a sphere that is at least `BULKY`, this share of the radius is certainly solid."""
BULKY = 0.028
POINT_ERROR = 0.003
SOLIDS_REACH = 0.35
HULL_MARGIN = 0.04
"""Covers the notches between a hull's spheres, so that the guard never stops a planned path."""


class Obstacles:
    """Search trees for one state of the surroundings. The table is a plane, not points."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings, self.rows = surroundings, surroundings.obstacles
        self.points = self.rows[self.rows[:, 2] > TABLE_HEIGHT + ON_TABLE, :3]

    @cached_property
    def seen(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)

    @cached_property
    def hidden(self) -> KDTree:
        return KDTree(self._surroundings.hidden(), balanced_tree=False)


class Clearance:
    """The robot is a set of spheres. With `hidden`, space that lies behind things is solid too."""

    def __init__(
        self,
        config: CellConfig,
        obstacles: Obstacles,
        width: float,
        carried: Sequence[Sequence[float]],
    ) -> None:
        self.space = PLANNING[config.body].space(config)
        self.chain, self.workspace, self.obstacles = self.space.chain, config.workspace, obstacles
        self._flight = config.flight
        self._solids = config.solids
        fingers = [
            (x, y, z, 1.2 * radius)
            for (x, y, root), (_, _, end), radius in config.tool.finger_capsules(width)
            for z in np.linspace(root, end - radius / 2, 6)
        ]
        self.tool = np.array([*config.spheres, *fingers, *carried])
        """Rows of x, y, z from the tip, and radius."""
        # Against the arm itself, the guard counts the fingers as everywhere that they could be.
        self._own = self.tool if config.flight else np.array([*config.envelope, *fingers, *carried])
        weights, radii, owners = [], [], []
        segments = self.chain.segments(self.chain.home)
        for index, (start, stop, radius) in enumerate(segments):
            count = int(np.ceil(np.linalg.norm(np.subtract(stop, start)) / LINK_SPACING))
            for share in np.linspace(0, 1, count + 1):
                weights.append(
                    np.bincount([index, index + 1], [1 - share, share], len(segments) + 1)
                )
                radii.append(np.hypot(radius, LINK_SPACING / 2))
                owners.append(index)
        self._weights, self._link_radii = np.array(weights), np.array(radii)
        self._inner = np.array(owners) < self.space.inner_segments
        self._moving = np.array(owners) >= self.space.fixed_segments
        self._radii = np.concatenate([self._link_radii[self._moving], self.tool[:, 3]])
        self._before_fingers = int(self._moving.sum()) + len(config.spheres)

    def of(self, path: Sequence[Joints], *, hidden: bool = True, fingers: bool = True) -> Array:
        """One value for each of `path`; negative where something overlaps."""
        links, tool, centres = self._place(path)
        apart = centres[..., 2] - TABLE_HEIGHT
        # A robot with a hull lets its hand go where no camera has seen: the hand can feel.
        groping = hidden and not self._flight
        for tree in (
            (self.obstacles.seen, self.obstacles.hidden) if groping else (self.obstacles.seen,)
        ):
            apart = np.minimum(
                apart, tree.query(centres, distance_upper_bound=FAR + self._radii.max())[0]
            )
        inner = links[:, self._inner]
        squares = (
            (tool**2).sum(2)[..., None]
            + (inner**2).sum(2)[:, None]
            - 2 * tool @ inner.swapaxes(1, 2)
        )
        own = np.sqrt(np.abs(squares)) - self._own[:, 3:] - self._link_radii[self._inner]
        gaps = (apart - self._radii)[:, : None if fingers else self._before_fingers]
        least = np.minimum(np.minimum(gaps.min(axis=1), own.min(axis=(1, 2))), FAR)
        return np.minimum(least, self._hull_gaps(path, hidden=hidden)[0]) if self._flight else least

    def hull(self, path: Sequence[Joints]) -> Array:
        """The centres of the hull's spheres, for each of `path`."""
        bases = np.array([(p, *R) for p, R in map(self.chain.base, path)])
        centres: Array = bases[:, :1] + self.chain.hull @ bases[:, 1:]
        return centres

    def _hull_gaps(self, path: Sequence[Joints], *, hidden: bool) -> tuple[Array, Array]:
        """To things and to the fence, and the sphere's centre at which each is least."""
        assert self._flight
        centres, radius = self.hull(path), self.chain.hull_radius + HULL_MARGIN
        gaps = self.obstacles.seen.query(centres, distance_upper_bound=radius + FAR)[0] - radius
        radius = self._flight.rotor_radius + HULL_MARGIN
        fence = np.minimum(centres - self.workspace.low, self.workspace.high - centres)
        gaps = np.minimum(gaps, fence.min(axis=2) - radius)
        if hidden:
            unseen = self.obstacles.hidden.query(centres, distance_upper_bound=radius + FAR)[0]
            gaps = np.minimum(gaps, unseen - radius)
        return gaps.min(axis=1), centres[np.arange(len(path)), gaps.argmin(axis=1)]

    def struck(self, path: Sequence[Joints]) -> Array | None:
        """The first seen point that the arm or the tool's body would pass through, if there is one."""
        if self._flight:
            gaps, centres = self._hull_gaps(path, hidden=False)
            if (near := gaps < min(0.0, gaps[0] - POINT_ERROR)).any():
                apart, index = self.obstacles.seen.query(centre := centres[near.argmax()])
                point: Array = self.obstacles.points[index] if apart < 0.3 else centre
                return point
        body = np.flatnonzero(self._radii[: self._before_fingers] >= BULKY)
        centres = self._place(path)[2][:, body]
        apart, nearest = self.obstacles.seen.query(centres, distance_upper_bound=FAR)
        hits = apart < CORE * self._radii[body]
        hits &= ~hits[0]  # What lies where the robot already is has moved since it was seen.
        if hits.any():
            return self.obstacles.points[nearest[hits][0]]
        close = self.obstacles.seen.query(centres[:, -1], distance_upper_bound=SOLIDS_REACH)[0]
        inside = [
            self._in_solids(joints) if apart < SOLIDS_REACH else set()
            for joints, apart in zip(path, close, strict=True)
        ]
        struck = next((now - inside[0] for now in inside if now - inside[0]), None)
        return self.obstacles.points[min(struck)] if struck else None

    def _in_solids(self, joints: Joints) -> set[int]:
        flange, R_WF = self.chain.frames(joints)[-2]
        found: set[int] = set()
        for middle, R_FS, size in self._solids:
            centre, half = (
                vec.add(flange, vec.rotate(R_WF, middle)),
                np.array(size) / 2 - POINT_ERROR,
            )
            near = np.array(self.obstacles.seen.query_ball_point(centre, vec.norm(size) / 2), int)
            local = (self.obstacles.points[near] - centre) @ np.array(vec.compose(R_WF, R_FS)).T
            found.update(near[(np.abs(local) < half).all(axis=1)].tolist())
        return found

    def _place(self, path: Sequence[Joints]) -> tuple[Array, Array, Array]:
        """The centres of the arm's spheres, of those that must miss it, and of all that can hit something."""
        corners, tips = [], []
        for joints in path:
            frames = self.chain.frames(joints)
            corners.append(self.chain.corners(frames))
            tips.append((frames[-1][0], *frames[-1][1]))
        links, tip = self._weights @ np.array(corners), np.array(tips)
        tool = tip[:, :1] + self.tool[:, :3] @ tip[:, 1:]
        own = tip[:, :1] + self._own[:, :3] @ tip[:, 1:]
        return links, own, np.concatenate([links[:, self._moving], tool], axis=1)
