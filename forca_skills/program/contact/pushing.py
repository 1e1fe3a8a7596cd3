"""Pushing a loose thing until it lies flat against something fixed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array
from forca_skills.program.contact.detectors import heading, positive
from forca_skills.program.robot import Robot

__all__ = ["Push", "push_home"]

RATE = 100
GAIN = 0.0003
"""m/s for each newton that is missing: stable up to about 60 kN/m."""
TURN_GAIN = 0.15
"""rad/s for each N·m."""
FREE_TORQUE = 0.025
"""N·m that noise and drift can account for."""
LOADED = 0.75
"""The share of the force from which the thing is taken to have met its stop."""
SETTLE_SECONDS = 0.4
SETTLED = 0.0001
PATIENCE = 8.0


@dataclass
class Push:
    """How a push went."""

    ended: str
    """`stopped` (the force moves it no further), `distance` or `unsettled` (it kept creeping)."""
    position: Array
    """The tip's, at the end."""
    turned: float
    """Radians about `axis` by which the tool gave way."""


def push_home(
    robot: Robot,
    direction: ArrayLike,
    distance: float,
    force: float = 14.0,
    speed: float = 0.008,
    axis: ArrayLike = (0, 0, 1),
) -> Push:
    """Push something along `direction`, by at most `distance`, until `force` moves it no further.

    `force` must be at least twice what it takes to slide. Once loaded, the tool gives way sideways
    and turns about `axis`, so that it does not hold the thing askew. It ends still loaded.
    Something too heavy also ends as `stopped`: check `position`. The force overshoots by
    up to 5 N for each 10 mm/s and 10 kN/m.
    """
    along, about = heading(direction), heading(axis, "axis")
    distance, force = positive(distance, "distance"), positive(force, "force")
    deadline = 2 * distance / positive(speed, "speed") + PATIENCE
    start = robot.position
    met, turned, calm_since, calm_at, before = False, 0.0, 0.0, 0.0, 0.0
    for tick in robot.servo(rate=RATE):
        travel, load = float((tick.position - start) @ along), float(tick.force @ along)
        torque = float(tick.torque @ about)
        met = load > LOADED * force or (met and load > force / 2)
        binding = torque - float(np.clip(torque, -FREE_TORQUE, FREE_TORQUE)) if met else 0.0
        if not met or abs(binding) > FREE_TORQUE or abs(travel - calm_at) > SETTLED:
            calm_since, calm_at = tick.time, travel
        endings = {
            "stopped": tick.time - calm_since > SETTLE_SECONDS,
            "distance": travel >= distance,
            "unsettled": tick.time > deadline,
        }
        if ended := next((name for name, reached in endings.items() if reached), None):
            break
        pace, turn = min(speed, GAIN * (force - load)) if met else speed, -TURN_GAIN * binding
        turned, before = turned + turn * (tick.time - before), tick.time
        give = -GAIN / 2 * (tick.force - load * along) * met
        tick.command(velocity=pace * along + give, angular=turn * about)
    return Push(ended or "unsettled", tick.position, turned)
