"""Decides whether a move needs a detour, and makes the detour smooth."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from forca_core import vec
from forca_core.control.drive import Drive
from forca_core.errors import OutOfBounds, Rejected
from forca_core.kinematics import Frame
from forca_core.planning.clearance import Clearance
from forca_core.planning.search import Planner, is_free
from forca_core.planning.space import MARGIN
from forca_core.pose import Array
from forca_core.state import Joints

CLEAR = MARGIN + 0.006
GRAZING = 0.004
SMOOTH_MARGIN = 0.008
SPACING = 0.008
SINKING = 0.01
ESCAPES = np.arange(0.015, 0.35, 0.015).tolist()
WAYS_OUT = [(0.0, 0.0, 1.0), (1.0, 0.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, -1.0, 0.0)]


class Detour(NamedTuple):
    """The tool goes straight by way of `before`, along `path`, and straight by way of `after`."""

    before: list[Frame]
    path: list[Frame]
    after: list[Frame]


def detour(drive: Drive, target: Frame, clearance: Clearance, planner: Planner) -> Detour | None:
    """None where the straight line will do.

    A program may mean to start or end among things, so those parts stay as it asked, unless they
    go deeper into something than the ends themselves are.
    """
    try:
        line = drive.line(*target)
    except OutOfBounds:
        return _round_its_limits(drive, target, clearance, planner)
    seen = clearance.of(line, hidden=False)
    if blocked := _blocked(seen):
        if found := _between(line[blocked[0]], line[blocked[1]], clearance, planner):
            check_straight(line[: blocked[0] + 1], clearance)
            check_straight(line[blocked[1] :], clearance)
            return found
        if dip := _dip(seen):
            worst = clearance.chain.frames(line[dip[0] + int(seen[slice(*dip)].argmin())])[-1][0]
            raise Rejected(
                f"With the tip at {vec.show(worst)} the robot would run into something, and no path "
                "round it was found. Space that no camera has seen into counts as solid: look there "
                "with the wrist camera, or go by way of waypoints."
            )
    unseen = _dip(clearance.of(line))
    if unseen and (found := _plan(line[unseen[0]], line[unseen[1]], clearance, planner)):
        check_straight(line[: unseen[0] + 1], clearance)
        check_straight(line[unseen[1] :], clearance)
        return found
    check_straight(line, clearance)
    return None


def check_straight(line: list[Joints], clearance: Clearance) -> None:
    """The guard feels only what the tool touches, and a rigid collision only once it is hard."""
    if (point := clearance.struck(line)) is not None:
        raise Rejected(
            f"On this move the robot's body, with the clearance that it needs, would hit what the "
            f"cameras saw at {vec.show(point)}. Choose another pose or orientation; "
            "robot.clearance tells which are free."
        )


def _dip(values: Array) -> tuple[int, int] | None:
    clear = np.flatnonzero(values >= CLEAR)
    if len(clear) and values[clear[0] : clear[-1] + 1].min() < GRAZING:
        return int(clear[0]), int(clear[-1])
    return None


def _blocked(values: Array) -> tuple[int, int] | None:
    """The part of a line to replace: from where it is first clear, unless it first sinks into something."""
    clear = np.flatnonzero(values >= CLEAR).tolist()
    if not clear:
        return (0, len(values) - 1) if _sinks(values) and _sinks(values[::-1]) else None
    head, tail = _sinks(values[: clear[0] + 1]), _sinks(values[clear[-1] :][::-1])
    if head or tail or _dip(values):
        return 0 if head else clear[0], len(values) - 1 if tail else clear[-1]
    return None


def _sinks(values: Array) -> bool:
    return bool(values.min() < min(values[0], 0.0) - SINKING)


def _round_its_limits(
    drive: Drive, target: Frame, clearance: Clearance, planner: Planner
) -> Detour | None:
    goal = clearance.space.reach(drive.joints, target)
    if goal is None or clearance.workspace.excess(target[0]) > 0:
        return None
    return _between(drive.joints, goal, clearance, planner)


def _between(first: Joints, last: Joints, clearance: Clearance, planner: Planner) -> Detour | None:
    start, goal = (_into_the_open(joints, clearance) for joints in (first, last))
    if not (start and goal and (found := _plan(start, goal, clearance, planner))):
        return None
    check_straight(clearance.space.between(first, start).tolist(), clearance)
    check_straight(clearance.space.between(goal, last).tolist(), clearance)
    before, after = (clearance.chain.frames(joints)[-1] for joints in (first, last))
    return Detour([before, *found.before], found.path, [after])


def _into_the_open(joints: Joints, clearance: Clearance) -> Joints | None:
    """These joints or, if they are near something or in hidden space, the nearest straight way out."""
    chain, (position, rotation) = clearance.chain, clearance.chain.frames(joints)[-1]
    if clearance.of([joints])[0] >= MARGIN:
        return joints
    least = min(GRAZING, clearance.of([joints], hidden=False)[0]) - 0.002
    ways = dict.fromkeys([vec.scale(rotation[2], -1), *WAYS_OUT], joints)
    for distance in ESCAPES:
        for direction, before in list(ways.items()):
            solved = chain.solve(before, vec.add_scaled(position, direction, distance), rotation)
            if solved is None or clearance.of([solved], hidden=False)[0] < least:
                del ways[direction]
            elif clearance.of([solved])[0] >= CLEAR:
                return solved
            else:
                ways[direction] = solved
    return None


def _plan(start: Joints, goal: Joints, clearance: Clearance, planner: Planner) -> Detour | None:
    """Whichever planner found it, a path is used only if it passes our own check."""
    if not (corners := planner(start, goal, clearance)):
        return None
    path = np.vstack(
        [[start], *(clearance.space.between(a, b, SPACING)[1:] for a, b in pairwise(corners))]
    )
    for smooth in (*(_smoothed(path, width) for width in clearance.space.smoothing), path):
        followed = clearance.space.followed(smooth)
        if is_free(followed, clearance, np.full(len(path), SMOOTH_MARGIN)):
            frames = [clearance.chain.frames(joints)[-1] for joints in followed.tolist()]
            return Detour(frames[:1], frames, [])
    return None


def _smoothed(path: Array, width: float) -> Array:
    """Mirrored through its ends, so that they stay where they are."""
    pad = int(4 * width) + 1
    padded = np.pad(path, ((pad, pad), (0, 0)), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, width, axis=0)[pad:-pad]
