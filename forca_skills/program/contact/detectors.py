"""End stops, slips and impacts, from the ticks of a servo loop."""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from forca_core import vec
from forca_core.pose import Array, numbers
from forca_core.vec import Vec
from forca_skills.program.readings import Tick
from forca_skills.program.robot import Robot

__all__ = ["EndStop", "Impact", "Slip", "move_until"]

STRETCH = 0.002
"""The travel over which a change of force is judged."""
MAX_SAMPLES = 2000
LEVEL = 0.5
"""Newtons over one stretch: three sigmas of the noise."""
SUDDEN = 0.03


def positive(value: float, name: str) -> float:
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number, not {value}.")
    return float(value)


def heading(direction: ArrayLike, name: str = "direction") -> Array:
    vector = numbers(direction, name)
    if not vector.any():
        raise ValueError(f"{name} is all zeros, which points nowhere.")
    return vector / np.linalg.norm(vector)


class _Stretch:
    """The tool's last `STRETCH` of travel."""

    def __init__(self) -> None:
        self._samples: deque[tuple[Vec, Vec]] = deque(maxlen=MAX_SAMPLES)

    @property
    def start(self) -> Array:
        return np.array(self._samples[0][0])

    def resistance(self, tick: Tick) -> tuple[float, float] | None:
        """The force along the stretch, at its start and now; None until the tool has moved."""
        samples, here, force = self._samples, vec.vec(tick.position), vec.vec(tick.force)
        # Standing still replaces the newest sample, so that it never pushes the oldest out.
        if len(samples) > 1 and math.dist(samples[-2][0], here) < STRETCH / 40:
            samples.pop()
        samples.append((here, force))
        while len(samples) > 1 and math.dist(samples[1][0], here) >= STRETCH:
            samples.popleft()
        there, before = samples[0]
        if math.dist(there, here) < STRETCH:
            return None
        along = vec.unit(vec.sub(here, there))
        return vec.dot(before, along), vec.dot(force, along)


class EndStop:
    """Finds where something that was moving meets its stop, whatever it took to move it.

    A stop adds `rise` newtons within 2 mm. Friction, soft springs and breaking loose do not count,
    and nor does a stop within the first 4 mm.
    """

    position: Array | None
    """The tip's position when it was found."""

    def __init__(self, rise: float = 3.0) -> None:
        self._rise, self._stretch = positive(rise, "rise"), _Stretch()
        self._level_from: Array | None = None
        self._moving = False
        self._levels: deque[tuple[Vec, float]] = deque(maxlen=MAX_SAMPLES // 10)
        self.position = None

    def update(self, tick: Tick) -> bool:
        """Call on every tick. True from the stop on."""
        if self.position is None and (forces := self._stretch.resistance(tick)):
            rise = forces[1] - forces[0]
            if self._moving:
                # A hitch in the motion lets the force sag, and its return is no stop.
                self._levels.append((here := vec.vec(tick.position), forces[0]))
                while math.dist(self._levels[0][0], here) > 2 * STRETCH:
                    self._levels.popleft()
                rise = forces[1] - max(level for _, level in self._levels)
                self.position = tick.position if min(rise, 2 * forces[1]) > self._rise else None
            elif self._level_from is None or rise > self._rise / 2:
                self._level_from = tick.position
            else:  # Breaking loose shakes, so one level reading proves nothing.
                self._moving = math.dist(tick.position, self._level_from) > STRETCH / 2
        return self.position is not None


class Slip:
    """Finds where a load of at least `load` newtons stops growing while the tool moves on.

    Something gave way: the grip, the tip on a surface, or the thing itself. It tells 2 mm later.
    """

    position: Array | None
    """The tip's position when the slip began."""
    force: float
    """The load along the motion at which it gave way."""

    def __init__(self, load: float = 1.5) -> None:
        self._load, self._stretch = positive(load, "load"), _Stretch()
        self.position, self.force = None, 0.0

    def update(self, tick: Tick) -> bool:
        """Call on every tick. True from the slip on."""
        if self.position is None and (forces := self._stretch.resistance(tick)):
            before, now = forces
            if before >= self._load and now < before + LEVEL:
                self.position, self.force = self._stretch.start, max(before, now)
        return self.position is not None


class Impact:
    """Finds a blow from any side: the force grows by `jump` newtons within 30 ms."""

    position: Array | None
    """The tip's position just before it."""
    direction: Array | None
    """Unit, from the tool towards what it hit."""

    def __init__(self, jump: float = 2.0) -> None:
        self._jump = positive(jump, "jump")
        self._recent: deque[Tick] = deque()
        self.position = self.direction = None

    def update(self, tick: Tick) -> bool:
        """Call on every tick. True from the impact on."""
        if self.position is not None:
            return True
        recent = self._recent
        recent.append(tick)
        while len(recent) > 2 and tick.time - recent[0].time > SUDDEN + 1e-4:
            recent.popleft()
        before, now = recent[0].force, tick.force
        change = now - before
        # Letting go changes the force as suddenly, but lessens it.
        if (size := math.hypot(*change)) > self._jump and now @ now > before @ before:
            self.position, self.direction = recent[0].position, change / size
        return self.position is not None


def move_until(
    robot: Robot,
    detector: EndStop | Slip | Impact,
    direction: ArrayLike,
    distance: float,
    speed: float = 0.01,
    press: ArrayLike | None = None,
) -> bool:
    """Move straight, by at most `distance`, until a new `detector` fires; say whether it did.

    The force still grows for 50 ms after that: by 5 N at 10 mm/s on 10 kN/m.
    """
    along, start = heading(direction), robot.position
    timeout = 2 * positive(distance, "distance") / positive(speed, "speed") + 5
    for tick in robot.servo(rate=250):
        if detector.update(tick):
            return True
        if (tick.position - start) @ along >= distance or tick.time > timeout:
            break
        tick.command(velocity=speed * along, press=press)
    return False
