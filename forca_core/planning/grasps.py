"""Parallel grasps on a thing's points, ranked by quality, clearance and reach."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from forca_core import vec
from forca_core.config import CellConfig
from forca_core.errors import Rejected
from forca_core.goals import STROKE
from forca_core.kinematics import TABLE_HEIGHT, Frame
from forca_core.planning.clearance import Clearance
from forca_core.pose import Array
from forca_core.state import Joints
from forca_core.vision.fits import Box

TURNS = 24
"""Directions to close along, in half a turn."""
DEPTHS = (0.03, 0.018)
FLOOR_GAP = 0.007
MIN_DEPTH = 0.004
GAPS = (0.012, 0.008, 0.005)
"""Between each open finger and the thing."""
AMPLE = 0.008
MIN_QUALITY = 0.3
LEVEL = 0.4
MOST = 6
SAMPLE, DENSE_SAMPLE = 500, 8000
"""Points. A room's things are larger than a table's, and a handle is a small part of one."""


class Proposal(NamedTuple):
    frame: Frame
    width: float
    opening: float
    quality: float
    clearance: float


def propose(
    points: Array,
    box: Box,
    others: Array,
    approach: Array,
    config: CellConfig,
    joints: Joints,
    clearance: Clearance,
) -> list[Proposal]:
    """`others` are the points around the thing. The best comes first."""
    if config.tool.fingers[1] < 0:
        raise Rejected(f"With the {config.mounted} on, the fingers cannot grasp.")
    present = clearance.chain.frames(joints)[-1][1]
    ranked, slack = [], clearance.space.slack
    gaps = [*(gap + slack for gap in GAPS), *GAPS] if slack else GAPS
    cloud = completed(points, box, DENSE_SAMPLE if slack else SAMPLE)
    if slack and abs(approach[2]) < LEVEL:
        # It may hang, and the side that the fingers meet is the one that was seen.
        cloud = points[:: 1 + len(points) // (2 * DENSE_SAMPLE)]
    for position, axes, width, quality in _pinches(cloud, box, approach, config, slack):
        local = axes @ (others - position).T  # As rows of x, y and z, which is faster.
        fits = [(min(gap, _finger_room(local, width / 2 + gap, config)), gap) for gap in gaps]
        free, gap = max((fit for fit in fits if width + 2 * fit[1] <= STROKE), default=(0.0, 0.0))
        for side in (1, -1):
            x, y, z = map(vec.vec, axes * [[side], [side], [1]])
            room = min(free, _body_room(local, side, config))
            turn = vec.norm(vec.turn_between(present, (x, y, z)))
            proposal = Proposal(
                (vec.vec(position), (x, y, z)), width, width + 2 * gap, quality, room
            )
            if room > 0.001 and (not slack or clearance.space.reach(joints, proposal.frame)):
                ranked.append(
                    (quality * min(1.0, room / (AMPLE + slack)) * (1 - 0.03 * turn), proposal)
                )
    found: list[Proposal] = []
    for _, proposal in sorted(ranked, key=lambda pair: -pair[0])[: 5 * MOST]:
        if len(found) < MOST and _reachable(proposal.frame, joints, clearance):
            found.append(proposal)
    return found


def completed(points: Array, box: Box, sample: int = SAMPLE) -> Array:
    """A camera sees one side. The rest is taken to go straight down to what the thing stands on."""
    points = points[:: 1 + len(points) // sample]
    bottom = box.centre[2] - box.size[2] / 2
    return np.vstack(
        [points + np.outer(bottom - points[:, 2], (0, 0, share)) for share in (0, 0.33, 0.67, 1)]
    )


def _pinches(
    cloud: Array, box: Box, approach: Array, config: CellConfig, slack: float
) -> Iterator[tuple[Array, Array, float, float]]:
    """The tip's position and axes, the width between the contacts, and the quality.

    With `slack` in its position, the tip goes deeper: past the middle of a round thing's near half.
    """
    depths = (DEPTHS[0] + 1.5 * slack, *DEPTHS) if slack else DEPTHS
    pad = config.tool.fingers[2]
    across = box.axes[np.abs(box.axes @ approach).argsort(kind="stable")[:2]]
    first = across[0] - approach * (across[0] @ approach)
    first /= np.linalg.norm(first)
    angles = np.arange(TURNS) * math.pi / TURNS
    closings = np.outer(np.cos(angles), first) + np.outer(np.sin(angles), np.cross(approach, first))
    sideways = np.cross(approach, closings)
    along = (cloud - box.centre) @ approach
    met = _in_line(cloud - box.centre, approach, pad) if slack else slice(None)
    near, far = np.percentile(along[met], (2, 98))
    hollow = 2 * slack * (1 - abs(approach[2]))
    long = box.axes[0] * box.size[0]
    for shift in (0.0, -0.25, 0.25) if box.size[0] > 0.08 else (0.0,):
        for wanted in depths:
            depth = min(wanted, far - near + hollow - (FLOOR_GAP + slack / 2) * abs(approach[2]))
            centre = box.centre + shift * (long - approach * (long @ approach))
            offsets = cloud[along < near + depth] - centre
            if depth < MIN_DEPTH or not len(offsets):
                continue
            under_pads = np.abs(offsets @ sideways.T) < pad
            if under_pads.sum(axis=0).min() < 3:
                continue
            spans = offsets @ closings.T
            low, high = np.array(
                [np.quantile(spans[on, k], (0.01, 0.99)) for k, on in enumerate(under_pads.T)]
            ).T
            widths = high - low
            # Closing fingers turn a thing until it is narrowest: a stable pinch is already there.
            turned = np.min([np.roll(widths, steps) for steps in range(-3, 4)], axis=0)
            squareness = np.clip(1 - (widths - turned) / (0.06 * widths + 0.001), 0, 1)
            qualities = (
                squareness
                * (1 - 1.6 * abs(shift))
                * (0.6 + 0.4 * depth / depths[0])
                * (1 - 0.15 * widths / STROKE)
            )
            for k in np.flatnonzero(qualities > MIN_QUALITY):
                position = centre + closings[k] * (low[k] + high[k]) / 2 + approach * (near + depth)
                if (
                    position[2] - pad * np.hypot(closings[k, 2], sideways[k, 2])
                    > TABLE_HEIGHT + 0.003
                ):
                    yield (
                        position,
                        np.array([closings[k], sideways[k], approach]),
                        float(widths[k]),
                        float(qualities[k]),
                    )


def _in_line(offsets: Array, approach: Array, pad: float) -> Array:
    """Which points lie at the height of the fingers' way in. A slanting one passes under the top."""
    upwards = np.array([0.0, 0.0, 1.0]) - approach[2] * approach
    aside = np.abs(offsets @ upwards)
    met: Array = aside <= aside.min() + pad * np.linalg.norm(upwards) + 1e-6
    return met


def _finger_room(local: Array, inner: float, config: CellConfig) -> float:
    """To what the fingers sweep on their way in, and then as they close."""
    radius = config.tool.fingers[2]
    x, y, z = local
    aside, across = np.maximum(np.abs(x) - inner - radius, 0), np.maximum(np.abs(y) - radius, 0)
    return math.sqrt((aside**2 + across**2).min(initial=1.0, where=z < 0.001))


def _body_room(local: Array, side: int, config: CellConfig) -> float:
    spheres = np.array(config.spheres) * (side, side, 1, 1)
    near = local.compress(local[2] < (spheres[:, 2] + spheres[:, 3]).max() + AMPLE, axis=1)
    x, y, z = near[:, None] - spheres.T[:3, :, None]
    nearest = (x**2 + y**2 + np.maximum(z, 0) ** 2).min(axis=1, initial=np.inf)
    return float((np.sqrt(nearest) - spheres[:, 3]).min(initial=1.0))


def _reachable(frame: Frame, joints: Joints, clearance: Clearance) -> bool:
    if clearance.workspace.excess(frame[0]) > 0 or not (
        there := clearance.space.reach(joints, frame)
    ):
        return False
    return bool(clearance.of([there], hidden=False, fingers=False)[0] > 0)
