"""Following a curved surface, with the tool turned to its normal."""

import math

import numpy as np
from numpy.typing import ArrayLike

from forca_core import vec
from forca_core.pose import Array, numbers
from forca_core.vec import Vec
from forca_skills.program.readings import Tick
from forca_skills.program.robot import Robot

__all__ = ["Follower", "follow"]

SPACING = 0.001
LOOK_AHEAD = 0.004
LANDED = 0.8
"""The share of the force at which sliding begins."""
SLIDING_SPEED = 0.001
SMOOTHING = 0.006
"""Metres of sliding over which the normal is averaged."""
GUESSED_DRAG = 0.35
GUESS_PATH = 0.005
"""The guess at the sine of the friction angle weighs as much as this much sliding."""
DRAG_SMOOTHING = 0.012
TURN_GAIN = 2.5
ASKEW = 0.18
"""Radians off the normal at which sliding drops to a crawl, so that the turning can catch up."""
CRAWL = 0.2
PATIENCE = 12.0
RISE_SECONDS = 0.1
CREST_SECONDS = 3.0
STILL_SPEED = 0.0004
STILL_SECONDS = 0.6
"""Longer than a swaying surface lingers in a trough."""


class Follower:
    """Slides the tip along `path` (points, n by 3) while it presses with `force` along the normal.

    It feels the normal, with friction taken out, and turns the tool's z axis against it. So the
    path need only be rough: how far it lies above or below the surface is ignored. Begin within
    60 mm of the surface, with the tool pointing at the path's start. In your own loop:
    `for tick in robot.servo(): if follower.step(tick): break`.
    """

    normal: Array
    """Unit, out of the surface, as last felt."""
    progress: float
    """The share of the path that is done."""

    def __init__(self, path: ArrayLike, force: float = 5.0, speed: float = 0.02) -> None:
        """It slides slower than `speed` where the tool has to turn, or the guard says so."""
        if not (force >= 2 and speed >= 0.01):
            raise ValueError(
                "Following needs a force of 2 N or more, and a speed of 0.01 m/s or more."
            )
        self._path, self._force, self._speed = _resampled(path), force, speed
        self._next = 0
        self._last: Vec | None = None
        self._normal = vec.ZERO
        self._landed = False
        self._time = self._advanced_at = self._rise = self._swayed_at = 0.0
        self._drag = GUESSED_DRAG
        self._dragged, self._slid = GUESSED_DRAG * GUESS_PATH, GUESS_PATH
        self.normal, self.progress = np.zeros(3), 0.0

    def step(self, tick: Tick) -> bool:
        """Command this tick. True at the path's end, once it is safe to lift. Raises if stuck."""
        pose, force = tick.pose, vec.vec(tick.force.tolist())
        velocity = vec.vec(tick.velocity.tolist())
        position = vec.vec(pose.position.tolist())
        axis = vec.from_quaternion(pose.quaternion.tolist())[2]
        if self._last is None:
            self._normal, self._advanced_at = vec.scale(axis, -1), tick.time
        elif self._landed:
            self._feel(force, vec.sub(position, self._last), velocity)
        self._last, self.normal = position, np.array(self._normal)
        self._landed |= -vec.dot(force, self._normal) > LANDED * self._force

        heading = self._heading(position, tick.time) if self._landed else vec.ZERO
        if tick.time - self._advanced_at > PATIENCE:
            raise RuntimeError(f"Following made no headway at {vec.show(position)}.")
        turn = vec.capped(vec.cross(self._normal, axis), ASKEW)
        tick.command(
            velocity=vec.scale(heading, self._speed * max(CRAWL, 1 - vec.norm(turn) / ASKEW)),
            angular=vec.scale(turn, TURN_GAIN),
            press=vec.scale(self._normal, -self._force),
        )
        return self._at_crest(velocity, tick.time) and self.progress == 1

    def _at_crest(self, velocity: Vec, time: float) -> bool:
        """A surface that moves can come on faster than the guard lets the tool draw back."""
        blend = 1 - math.exp(-abs(time - self._time) / RISE_SECONDS)
        was, self._time = self._rise, time
        self._rise += blend * (vec.dot(velocity, self._normal) - was)
        if abs(self._rise) > STILL_SPEED:
            self._swayed_at = time
        # Something soft creeps under the load, and so never comes to a crest.
        still = time - self._swayed_at > STILL_SECONDS
        return was >= 0 >= self._rise or still or time - self._advanced_at > CREST_SECONDS

    def _feel(self, force: Vec, moved: Vec, velocity: Vec) -> None:
        """The force leans off the normal by the friction angle, in the direction of sliding.

        Only friction does work over a long path, so the work gives that angle, even on a surface
        that moves to and fro.
        """
        sliding = self._flat(velocity)
        if vec.norm(sliding) < SLIDING_SPEED or vec.norm(force) < self._force / 3:
            return
        push, ahead = vec.unit(force), vec.unit(sliding)
        slid = vec.norm(self._flat(moved))
        self._dragged += vec.dot(push, moved)
        self._slid += slid
        drag = vec.clip(self._dragged / self._slid, 0.0, 0.8)
        self._drag += (drag - self._drag) * (1 - math.exp(-slid / DRAG_SMOOTHING))
        felt = vec.unit(vec.sub(vec.scale(ahead, self._drag), push))
        self._normal = vec.unit(vec.lerp(self._normal, felt, 1 - math.exp(-slid / SMOOTHING)))

    def _heading(self, position: Vec, time: float) -> Vec:
        while self._next < len(self._path):
            offset = self._flat(vec.sub(self._path[self._next], position))
            last = self._next == len(self._path) - 1
            if vec.norm(offset) > (SPACING if last else LOOK_AHEAD):
                return vec.unit(offset)
            self._next += 1
            self._advanced_at, self.progress = time, self._next / len(self._path)
        return vec.ZERO

    def _flat(self, vector: Vec) -> Vec:
        return vec.across(vector, self._normal)


def follow(
    robot: Robot, path: ArrayLike, force: float = 5.0, speed: float = 0.02, lift: float = 0.03
) -> Array:
    """Land, run a `Follower` to the end of `path`, and rise by `lift`. Returns the last normal."""
    follower = Follower(path, force, speed)
    for tick in robot.servo():
        if follower.step(tick):
            break
    robot.move_by(lift * follower.normal, max_force=force + min(force, 8))
    return follower.normal


def _resampled(path: ArrayLike) -> list[Vec]:
    rows = np.atleast_2d(np.asarray(path, dtype=float))
    points = np.array([numbers(row, "Each point of path") for row in rows])
    along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    if along[-1] > 10:
        raise ValueError(f"The path is {along[-1]:.0f} m long. Give its points in metres.")
    even = np.linspace(0, along[-1], 2 + int(along[-1] / SPACING))
    return list(zip(*(np.interp(even, along, axis).tolist() for axis in points.T), strict=True))
