"""Finding an opening by touch, and sliding a held part into it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array
from forca_skills.program.contact.detectors import heading, positive
from forca_skills.program.readings import Tick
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
UNSUPPORTED = 1 / 3
"""Under this share of the pressing force, the part may be over the opening."""
SNAG = 1.2
"""A drag of this many times the pressing force is more than friction."""
YIELD_TICKS = 40
LIFT = 0.0003
LIFT_TICKS = 15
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
    the part's play in the opening. It takes up to π radius² / (pitch speed) seconds. Grip firmly and
    near the part's end, or the drag tilts it. Returns the tip's position, or None at `radius`.
    """
    along, start = heading(direction), robot.position
    radius, force = positive(radius, "radius"), positive(force, "force")
    spiral = _Spiral(start, along, positive(pitch, "pitch"), positive(speed, "speed"))
    ticks = robot.servo(rate=RATE)
    for tick in ticks:
        load = tick.force @ along
        if load < UNSUPPORTED * force:
            if (tick.position - start) @ along > DROP:
                return tick.position
            tick.command(velocity=GAIN * (force * along - tick.force))
        elif spiral.reach > radius:
            break
        elif math.hypot(*(tick.force - load * along)) > SNAG * force:
            _clear_snag(ticks, spiral, along, force)
        else:
            tick.command(velocity=spiral.advance(tick) + GAIN * (force - load) * along)
    return None


class _Spiral:
    def __init__(self, centre: Array, normal: Array, pitch: float, speed: float) -> None:
        self._centre, self._plane = centre, np.linalg.svd(normal[None])[2][1:]
        self._pitch, self._speed = pitch, speed
        self.ticks_per_pitch = math.ceil(RATE * pitch / speed)
        self.reach = self._time = 0.0

    def advance(self, tick: Tick) -> Array:
        """The velocity onwards. Over ticks in which this is not called, the spiral waits."""
        elapsed, self._time = min(tick.time - self._time, 2 / RATE), tick.time
        rate = min(TURN_RATE, self._speed / max(self.reach, 1e-9))
        self.reach += self._pitch * rate * elapsed / math.tau
        angle = math.tau * self.reach / self._pitch
        cos, sin = math.cos(angle), math.sin(angle)
        out, onwards = np.array([[cos, sin], [-sin, cos]]) @ self._plane
        inside = self.reach - out @ (tick.position - self._centre)
        return np.asarray(rate * self.reach * onwards + CATCH_UP * inside * out)


def _clear_snag(ticks: Iterator[Tick], spiral: _Spiral, along: Array, force: float) -> None:
    """The part has met the opening's wall, and forcing it on would tilt it in the fingers.

    If giving way does not let it in, only its edge has dipped, and it hops over.
    """
    load = 0.0
    for tick in islice(ticks, YIELD_TICKS):
        load = float(tick.force @ along)
        tick.command(velocity=GAIN * (force * along - tick.force))
    if load >= UNSUPPORTED * force:
        for tick in islice(ticks, LIFT_TICKS):
            tick.command(velocity=-LIFT * RATE / LIFT_TICKS * along)
        for tick in islice(ticks, spiral.ticks_per_pitch):
            tick.command(velocity=spiral.advance(tick))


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
