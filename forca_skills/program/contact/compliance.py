"""Moving a held handle along a slide or about a hinge that is not known in advance."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from forca_core import vec
from forca_core.pose import Array, numbers
from forca_core.vec import ZERO, Vec
from forca_skills.program.contact.detectors import EndStop, heading, positive
from forca_skills.program.readings import Tick
from forca_skills.program.robot import Robot

__all__ = ["Compliance", "Travel", "move_compliantly"]

STEERING = 1.5
"""1/s, at which giving way becomes the new direction."""
AXIS_PULL = 0.6
"""1/s, back into the plane of a given axis, which is never quite right."""
TURN_YIELD = 0.8
TORQUE_SMOOTHING = 0.25
"""A grip is rigid until it slips, so giving way to its torque at once would chatter."""
GRIP_DEPTH = 0.03
"""How far behind the tip the handle may lie."""
CATCH_UP = 1.0
SPEED_PER_TRAVEL = 2.0
BINDING_FORCE = 5.0
BINDING_ANGLE = 0.1
"""This force across the path halves the speed, and so does a tool that trails its turn by this."""
SOFT_PRECISION = 0.001
"""A robot that holds its place less well than this is itself a soft spring."""


class _Gains(NamedTuple):
    give: float
    """m/s for each newton across the path: stable against the robot's own stiffness, and so any."""
    steering_speed: float
    """Below this it steers by distance, or the driving force would set a soft mechanism swaying."""
    free_torque: float
    """N·m that drift or the grip's friction can account for."""
    creep: float
    speed_per_headroom: float
    recovery: float
    stall_seconds: float
    step: float
    path_noise: float
    """How far flexing or drift may take the tip off the mechanism's path."""
    half_believed: float
    """The length of path at which half of its fitted curvature is believed."""
    trusted_path: float


_STIFF = _Gains(0.00015, 0.012, 0.2, 0.002, 0.0015, 0.02, 1.5, 0.0005, 0.001, 0.016, 0.05)
_SOFT = _Gains(0.008, 0.08, 0.8, 0.02, 0.008, 0.2, 4.0, 0.005, 0.003, 0.07, 0.12)


@dataclass
class Travel:
    """How a compliant move went."""

    ended: str
    """`distance`, `angle`, `end_stop`, `blocked` (max_force did not move it) or `lost` (the grip)."""
    distance: float
    """Along the path."""
    angle: float
    """By which the path has turned."""
    direction: Array
    """Unit, onwards along the path."""
    force: Array
    """What the tool exerts at the end."""
    axis: Array | None
    """Unit, right-handed with the motion; None if the path is as good as straight."""
    centre: Array | None
    """The point of the hinge's axis that is nearest to the tip; None likewise."""


class Compliance:
    """`move_compliantly` for your own loop, at 100 Hz or more. It never ends by itself."""

    distance: float
    """Travelled so far, along the path."""

    def __init__(
        self,
        direction: ArrayLike,
        speed: float = 0.03,
        max_force: float = 25.0,
        hold: ArrayLike = (0, 0, 0),
        axis: ArrayLike | None = None,
        turning: float = 1.0,
        precision: float = 0.0,
    ) -> None:
        """Give `robot.precision`, so that it suits the robot's own stiffness."""
        if not 0 <= turning <= 1:
            raise ValueError(f"turning must be a share from 0 to 1, not {turning}.")
        self._turning, self._gains = turning, _SOFT if precision > SOFT_PRECISION else _STIFF
        self._axis = ZERO if axis is None else vec.vec(heading(axis, "axis"))
        self._direction = vec.across(vec.vec(heading(direction)), self._axis)
        if vec.norm(self._direction) < 0.5:
            raise ValueError("direction must lie across axis: a hinge cannot move along itself.")
        self._direction = vec.unit(self._direction)
        self._speed, self._max_force = positive(speed, "speed"), positive(max_force, "max_force")
        self._hold = vec.vec(numbers(hold, "hold"))
        self._arc, self._torque = _Arc(self._axis, self._gains), ZERO
        self._start: vec.Rot | None = None
        self._time = self._allowed = self.distance = 0.0

    @property
    def angle(self) -> float:
        """By which the path has turned so far."""
        return vec.norm(self._arc.curvature) * self.distance

    def step(self, tick: Tick) -> None:
        """Command this tick."""
        rotation = vec.from_quaternion(tick.pose.quaternion.tolist())
        if self._start is None:
            self._start, self._time = rotation, tick.time
        elapsed, self._time = tick.time - self._time, tick.time
        self._arc.add(vec.vec(tick.position))
        self.distance = self._arc.length

        force, along = vec.vec(tick.force), self._direction
        excess = vec.sub(force, vec.rotate(rotation, vec.unrotate(self._start, self._hold)))
        across = vec.across(excess, along)
        give = vec.scale(across, -self._gains.give)
        blend = elapsed / (elapsed + TORQUE_SMOOTHING)
        self._torque = vec.lerp(
            self._torque, _twisting(vec.vec(tick.torque), force, rotation[2]), blend
        )
        binding = vec.sub(self._torque, vec.capped(self._torque, self._gains.free_torque))
        # A grip on a bar passes on little torque, so the path's own turning leads the tool's.
        turned = vec.turn_between(self._start, rotation)
        behind = vec.sub(vec.scale(self._arc.curvature, self._turning * self.distance), turned)
        speed = self._pace(force, across, behind, elapsed)

        turn = vec.scale(self._arc.curvature, speed)
        # Steering by a short path's curvature would follow a soft mechanism's flexing, and grow it.
        trust = self.distance**4 / (self.distance**4 + self._gains.trusted_path**4)
        foreseen = vec.scale(vec.cross(turn, along), trust)
        steering = STEERING / max(speed, self._gains.steering_speed)
        if self._gains is _SOFT:
            # A spring that is wound against a catch tells nothing of the way, and would buckle.
            steering *= vec.clip(vec.dot(vec.vec(tick.velocity), along) / self._speed, 0.0, 1.0)
        swing = vec.add_scaled(foreseen, give, steering)
        swing = vec.add_scaled(swing, self._axis, -AXIS_PULL * vec.dot(along, self._axis))
        self._direction = vec.unit(vec.add_scaled(along, swing, elapsed))

        angular = vec.add_scaled(vec.scale(turn, self._turning), behind, CATCH_UP)
        angular = vec.add_scaled(angular, binding, -TURN_YIELD)
        tick.command(velocity=vec.add_scaled(give, along, speed), angular=angular)

    def _pace(self, force: Vec, across: Vec, behind: Vec, elapsed: float) -> float:
        """Slow until the direction has proved itself, when it binds, and near `max_force`."""
        gains = self._gains
        wanted = min(self._speed, gains.creep + SPEED_PER_TRAVEL * self.distance)
        wanted /= (
            1 + (vec.norm(across) / BINDING_FORCE) ** 2 + (vec.norm(behind) / BINDING_ANGLE) ** 2
        )
        headroom = self._max_force - vec.norm(force)
        # Recovering at once would make something stiff stick and slip.
        self._allowed = min(
            headroom * gains.speed_per_headroom, self._allowed + gains.recovery * elapsed
        )
        self._allowed = vec.clip(self._allowed, 0.0, self._speed)
        return min(wanted, self._allowed)

    def _report(self, ended: str, tick: Tick) -> Travel:
        direction, bend = np.array(self._direction), np.array(self._arc.curvature)
        axis = centre = None
        curvature = math.hypot(*bend)
        if curvature * self.distance**2 / 8 > 2 * self._gains.path_noise:
            axis = bend / curvature
            centre = tick.position + np.cross(axis, direction) / curvature
        return Travel(ended, self.distance, self.angle, direction, tick.force, axis, centre)


def _twisting(torque: Vec, force: Vec, tool_axis: Vec) -> Vec:
    """The torque about the handle, which is taken to lie where that is least."""
    per_depth = vec.cross(force, tool_axis)
    depth = vec.dot(torque, per_depth) / (vec.dot(per_depth, per_depth) + 1e-9)
    return vec.add_scaled(torque, per_depth, -vec.clip(depth, 0.0, GRIP_DEPTH))


class _Arc:
    """The circle that best fits the path so far, drawn towards a line while the path is short."""

    def __init__(self, axis: Vec, gains: _Gains) -> None:
        self._axis, self._gains = axis, gains
        self._points: list[Vec] = []
        self._lengths: list[float] = []
        self.length = 0.0
        self.curvature = ZERO
        """Along the axis, in radians for each metre."""

    def add(self, point: Vec) -> None:
        point = vec.across(point, self._axis)
        if self._points:
            if (step := math.dist(point, self._points[-1])) < self._gains.step:
                return
            self.length += step
        self._points.append(point)
        self._lengths.append(self.length)
        if len(self._points) > 3:
            self._fit()

    def _fit(self) -> None:
        every = 1 + len(self._points) // 100
        points, lengths = np.array(self._points[::every]), np.array(self._lengths[::every])
        # About its middle an arc is sin(ks)/k along the tangent and (1 - cos(ks))/k² along the bend.
        s, k = lengths - self.length / 2, max(vec.norm(self.curvature), 1e-3)
        basis = np.column_stack([np.ones_like(s), np.sin(k * s) / k, (1 - np.cos(k * s)) / k**2])
        # The bend's column has a variance of length⁴ / 720.
        prior = np.diag([0, 0, self._gains.half_believed**4 / 720])
        _, tangent, bend = np.linalg.solve(
            basis.T @ basis / len(s) + prior, basis.T @ (points - points[0]) / len(s)
        )
        self.curvature = vec.cross(vec.vec(tangent), vec.vec(bend))


def move_compliantly(
    robot: Robot,
    direction: ArrayLike,
    distance: float,
    angle: float | None = None,
    speed: float = 0.03,
    max_force: float = 25.0,
    hold: ArrayLike = (0, 0, 0),
    axis: ArrayLike | None = None,
    turning: float = 1.0,
) -> Travel:
    """Move a grasped handle along its unknown slide or hinge, turning the tool with it.

    It starts along `direction` (right to about 30 degrees), gives way across the path, and ends
    after `distance`, after turning by `angle`, or at an end stop, still loaded. `hold` is a force
    to keep up across the path; it turns with the tool. If the handle can move in more than one
    way, choose one by giving its hinge's `axis` (a direction). It slows as the force nears
    `max_force`, which counts any load across the path too, so allow 5 N more than is needed;
    before a stop stiffer than 10 kN/m, also lower `speed`. The tool follows the share `turning`
    of the path's turn: less than 1 saves room, but only on a round bar along the hinge's axis.
    A robot that hovers knows an end stop only by pressing on it with `max_force`.
    """
    compliance = Compliance(direction, speed, max_force, hold, axis, turning, robot.precision)
    gains, stop = compliance._gains, EndStop()
    distance = positive(distance, "distance")
    angle = math.inf if angle is None else positive(angle, "angle")
    held = robot.gripper.holding
    moved_at = moved = 0.0
    for tick in robot.servo(rate=125):
        compliance.step(tick)
        progressed = compliance.distance > moved
        if progressed:
            moved_at, moved = tick.time, compliance.distance
        stalled = tick.time - moved_at > gains.stall_seconds + gains.step / speed
        endings = {
            # The tip of a soft robot stands still at a stop, while the force grows.
            "end_stop": stop.update(tick)
            if gains is _STIFF
            else stalled and moved > 3 * gains.step,
            "distance": moved >= distance,
            "angle": compliance.angle >= angle,
            "blocked": stalled,
            "lost": held and progressed and not robot.gripper.holding,
        }
        if ended := next((name for name, reached in endings.items() if reached), None):
            break
    assert ended
    return compliance._report(ended, tick)
