"""Looking before flying: where a path enters unseen space, and from where that can be seen."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from forca_core.airframe import PITCHES, Airframe, posture
from forca_core.planning.clearance import Clearance
from forca_core.planning.space import MARGIN
from forca_core.pose import Array
from forca_core.state import Joints
from forca_core.vision.airspace import Airspace

BLIND_MARGIN = 0.035
"""The guard keeps the rotors out of unseen space; a path keeps this much further off."""
PATCH = 0.7
"""Unseen points this near the first one are looked at together."""
STEPS = (0.0, 0.5, 1.0)
DISTANCES = (0.75, 0.3)
"""From further off, a look shows more."""
HALF_VIEW = 0.38
PAST_THE_LOAD = 0.45
TRIED = 0.25


class Look(NamedTuple):
    base: Array
    spot: Array


class Scout:
    """For one move. It remembers its looks, so that it repeats none that showed nothing."""

    def __init__(self, airspace: Airspace, *, may_fly: bool, loaded: bool) -> None:
        self._airspace, self._may_fly, self._loaded = airspace, may_fly, loaded
        self._looks: list[Look] = []

    def blind_spot(self, path: Array, clearance: Clearance) -> Array | None:
        """The middle of the first unseen space that the rotors would enter."""
        unseen, chain = self._airspace.unseen, clearance.chain
        assert isinstance(chain, Airframe) and unseen is not None
        if not len(unseen):
            return None
        centres = clearance.hull([*path[::2].tolist(), path[-1].tolist()])
        reach = chain.flight.rotor_radius + BLIND_MARGIN
        apart, nearest = KDTree(unseen).query(centres, distance_upper_bound=reach)
        # What the rotors are already near counts only if they come nearer.
        hits = apart < min(reach, apart[0].min() - 0.005)
        if not hits.any():
            return None
        points = unseen[list(dict.fromkeys(nearest[hits].tolist()))]
        patch = points[np.linalg.norm(points - points[0], axis=1) < PATCH]
        spot: Array = patch[np.linalg.norm(patch - patch.mean(axis=0), axis=1).argmin()]
        return spot

    def way_to_see(self, spot: Array, joints: Joints, clearance: Clearance) -> Array | None:
        """A free line, through space that was seen, to joints at which the camera shows `spot`."""
        least = min(MARGIN, clearance.of([joints], hidden=False)[0] - 0.002)
        for nearest, base in product(DISTANCES, self._vantages(np.array(joints[:3]), spot)):
            if any(
                math.dist(base, look.base) < TRIED and math.dist(spot, look.spot) < TRIED
                for look in self._looks
            ):
                continue
            aimed = self._aimed(base, spot, joints, clearance, nearest)
            if aimed is None or clearance.of([aimed], hidden=False)[0] < MARGIN:
                continue
            line = clearance.space.followed(clearance.space.between(joints, aimed))
            if (
                self.blind_spot(line, clearance) is None
                and clearance.of(line[::2].tolist(), hidden=False).min() >= least
            ):
                self._looks.append(Look(base, spot))
                return line
        return None

    def _vantages(self, base: Array, spot: Array) -> Iterator[Array]:
        yield base
        if self._may_fly:
            away = math.atan2(base[1] - spot[1], base[0] - spot[0])
            for step in STEPS[1:]:
                for turn in (0, 2, -2, 1, -1, 4, 3, -3):
                    heading = away + turn * math.pi / 4
                    yield base + step * np.array([math.cos(heading), math.sin(heading), 0.0])

    def _aimed(
        self, base: Array, spot: Array, joints: Joints, clearance: Clearance, nearest: float
    ) -> Joints | None:
        """A load keeps its tilt, and hides the middle of the picture."""
        yaw = math.atan2(spot[1] - base[1], spot[0] - base[0])
        yaw = joints[3] + math.remainder(yaw - joints[3], math.tau)
        heading = np.array([math.cos(yaw), math.sin(yaw), 0.0])
        pitch, wanted, eye = sum(joints[6:9]), 0.0, base
        for _ in range(3):
            eye = np.array(clearance.chain.frames((*base, yaw, 0, 0, *posture(pitch), 0))[-2][0])
            wanted = math.atan2(eye[2] - spot[2], (spot - eye) @ heading)
            if not self._loaded:
                pitch = float(np.clip(wanted, PITCHES[0] + 0.05, math.pi / 2))
        if abs(wanted - pitch) > HALF_VIEW or math.dist(eye, spot) < nearest:
            return None
        sight = np.linspace(eye, spot, 2 + int(math.dist(eye, spot) / 0.04))[:-2]
        if np.isfinite(clearance.obstacles.seen.query(sight, distance_upper_bound=0.03)[0]).any():
            return None
        if self._loaded:
            return (*base, yaw + math.copysign(PAST_THE_LOAD, joints[3] - yaw), *joints[4:])
        return (*base, yaw, 0.0, 0.0, *posture(pitch), 0.0)
