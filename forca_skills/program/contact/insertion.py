"""Finding an opening by touch, and sliding a held part into it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array
from forca_skills.program.contact.detectors import heading, positive
from forca_skills.program.robot import Robot

__all__ = ["Insertion", "find_opening", "insert_compliantly"]

RATE = 100
GAIN = 0.0002
"""m/s for each newton: stable against the arm's own stiffness, and so against any."""
FREE_FORCE = 0.3
"""Newtons across the way that noise and drift can account for."""
DROP = 0.001
"""A part that has sunk this far below the surface is in an opening."""
TURN_RATE = 8.0
"""rad/s: round a tighter turn, the arm's lag would cut the corner."""
CATCH_UP = 4.0
"""1/s, back onto the spiral."""
STALL_SECONDS = 1.0
STEP = 0.0002


@dataclass
class Insertion:
    """How an insertion went."""

    ended: str
    """`distance`, or `blocked`: by the bottom, an edge or a jam, which `depth` tells apart."""
    depth: float
    """Travelled along the direction."""


def find_opening(
    robot: Robot,
    direction: ArrayLike,
    radius: float,
    pitch: float,
    force: float = 4.0,
    speed: float = 0.006,
) -> Array | None:
    """Slide a held part outwards in a spiral on a flat surface, until it sinks 1 mm into an opening.

    Start in contact, as after a probe along `direction`. `pitch`, between turns, must be less than
    the part's play in the opening. It takes up to π radius² / (pitch speed) seconds. Returns the
    tip's position, or None if there is no opening within `radius`.
    """
    along, start = heading(direction), robot.position
    radius, pitch = positive(radius, "radius"), positive(pitch, "pitch")
    force, speed = positive(force, "force"), positive(speed, "speed")
    plane = np.linalg.svd(along[None])[2][1:]
    angle = before = 0.0
    for tick in robot.servo(rate=RATE):
        offset, exerted = tick.position - start, tick.force
        elapsed, before = tick.time - before, tick.time
        load, drag = exerted @ along, plane @ exerted
        unsupported = load < force / 3
        if unsupported and offset @ along > DROP:
            return tick.position
        if (reach := pitch * angle / math.tau) > radius:
            break
        # Over the opening, or caught on its edge: going on would drag the part out again.
        if unsupported or math.hypot(*drag) > load:
            sliding = -GAIN * drag
        else:
            rate = min(TURN_RATE, speed / max(reach, 1e-9))
            angle += rate * elapsed
            out = np.array([math.cos(angle), math.sin(angle)])
            sliding = rate * reach * np.array([-out[1], out[0]])
            sliding += CATCH_UP * (reach - out @ plane @ offset) * out
        tick.command(velocity=sliding @ plane + GAIN * (force - load) * along)
    return None


def insert_compliantly(
    robot: Robot, direction: ArrayLike, distance: float, force: float = 8.0, speed: float = 0.008
) -> Insertion:
    """Advance by `distance`, giving way to any force across `direction`. The tool does not turn.

    It pushes with at most about `force`, and ends when that has not moved it for 1 s. It also
    draws a part out of a tight place. A hard bottom adds about 2 N for each mm/s: stop short of it.
    """
    along, start = heading(direction), robot.position
    distance, force = positive(distance, "distance"), positive(force, "force")
    speed = positive(speed, "speed")
    depth = moved = moved_at = pace = 0.0
    for tick in robot.servo(rate=RATE):
        depth, exerted = float((tick.position - start) @ along), tick.force
        load = float(exerted @ along)
        across = exerted - load * along
        side = math.hypot(*across)
        if depth > moved + STEP or side > force / 2:
            moved, moved_at = depth, tick.time
        if depth >= distance or tick.time - moved_at > STALL_SECONDS:
            break
        free = max(load, side) < force / 2
        pace = min(speed, pace + speed * 2 / RATE) if free else min(speed, GAIN * (force - load))
        give = -GAIN * across * max(0.0, 1 - FREE_FORCE / (side + 1e-9))
        tick.command(velocity=pace * along + give)
    return Insertion("distance" if depth >= distance else "blocked", depth)
