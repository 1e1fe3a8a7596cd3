"""The arm as a body: it takes tool velocities, and keeps the joints to itself."""

import math

from forca_core import vec
from forca_core.config import PERIOD, CellConfig
from forca_core.errors import Halt, OutOfBounds
from forca_core.kinematics import Chain, Frame, inverse_jacobian, pose_error
from forca_core.state import Joints, State
from forca_core.vec import ZERO, Rot, Vec

JOINT_MARGIN = 0.1
JOINT_SPEED_SHARE = 0.95
"""Of the limit that is commanded: near a singularity a joint overshoots it by 2%."""
SINGULAR_SINE = 0.06
TABLE_HEIGHT = 0.0
BASE_CLEARANCE = 0.16
PATH_STEP = 0.02
NOMINAL_LAG = 0.035
LAG_PRIOR = 1e-5
"""The weight of the nominal lag, in (m/s)²: about that of one millimetre of slow approach."""
STEADY = 0.2
LINEAR_RANGE = 0.002
"""Radians over which one Jacobian stays good to two micrometres."""


class Arm:
    """The commanded pose and velocity of the tool. The real one follows about `lag` later."""

    def __init__(self, config: CellConfig, joints: Joints) -> None:
        self._chain = config.chain
        self._config = config
        self._lag_sums = (NOMINAL_LAG * LAG_PRIOR, LAG_PRIOR)
        self.scale = 1.0
        """The robot's speed scaling. Velocities are in its slowed time, so a path stays the same."""
        self.seat(joints)

    def seat(self, joints: Joints) -> None:
        """Take up from these joints, at rest."""
        self.joints = joints
        frames = self._chain.frames(joints)
        self.position, self.rotation = frames[-1]
        self._inverse, self._swept = inverse_jacobian(frames), 0.0
        self._last_room = room(self._chain, joints, frames)[0]
        self.linear = self.angular = ZERO

    @property
    def moving(self) -> bool:
        return self.linear != ZERO or self.angular != ZERO

    @property
    def lag(self) -> float:
        """Seconds by which the tool trails its command, from all its motion so far."""
        behind, weight = self._lag_sums
        return vec.clip(behind / weight, 0.015, 0.07)

    def learn_lag(self, state: State) -> None:
        """Only steady, free motion counts: a jolt of the command would pass for a short lag."""
        if self._swept or state.in_contact or self.scale < 1:
            return
        if math.dist(self.linear, state.velocity) >= STEADY * vec.norm(self.linear):
            return
        velocity = vec.lerp(self.linear, state.velocity, 0.5)
        behind, weight = self._lag_sums
        self._lag_sums = (
            behind + vec.dot(vec.sub(self.position, state.position), velocity),
            weight + vec.dot(velocity, velocity),
        )

    def advance(self, linear: Vec, angular: Vec) -> None:
        """Move the command on by one period, slower if a joint would be too fast."""
        if linear == ZERO and angular == ZERO:
            self.linear = self.angular = ZERO
            return
        speeds = self._inverse.dot(linear + angular).tolist()
        fastest = max(max(speeds), -min(speeds))
        if fastest > (most := JOINT_SPEED_SHARE * self._config.limits.joint_speed):
            linear, angular = vec.scale(linear, most / fastest), vec.scale(angular, most / fastest)
        period = PERIOD * self.scale
        time = period * most / max(most, fastest)
        joints = tuple([q + time * speed for q, speed in zip(self.joints, speeds, strict=True)])
        position, rotation = self._ahead(linear, angular, period)
        self._swept += time * fastest
        if self._swept > LINEAR_RANGE:
            joints = self._correct(joints, position, rotation)
        self.joints, self.position, self.rotation = joints, position, rotation
        self.linear, self.angular = linear, angular

    def _correct(self, joints: Joints, position: Vec, rotation: Rot) -> Joints:
        """Check the pose, renew the Jacobian, and take out the micrometres that the old one left."""
        frames = self._chain.frames(joints)
        left, cause = room(self._chain, joints, frames)
        # A pose that is already too close may still be left.
        if left < min(0.0, self._last_room):
            raise Halt("stopped", f"At {vec.show(position)} {cause}.", relieve=True)
        self._inverse, self._last_room, self._swept = inverse_jacobian(frames), left, 0.0
        return tuple((joints + self._inverse @ pose_error(frames[-1], position, rotation)).tolist())

    def line(self, position: Vec, rotation: Rot) -> list[Joints]:
        """The joints along a straight move. Raises `OutOfBounds` if there is no such move."""
        space = self._config.workspace
        if (excess := space.excess(position)) > 0:
            raise OutOfBounds(
                f"{vec.show(position)} is outside the workspace, which runs from "
                f"{vec.show(space.low)} to {vec.show(space.high)}. Positions are metres in world.",
                excess,
            )
        shift, turn = vec.sub(position, self.position), vec.turn_between(self.rotation, rotation)
        steps = 1 + int(max(vec.norm(shift), 0.2 * vec.norm(turn)) / PATH_STEP)
        line = [joints := self.joints]
        least = min(0.0, self._last_room)
        for step in range(1, steps + 1):
            waypoint, facing = self._ahead(shift, turn, step / steps)
            solved = self._chain.solve(joints, waypoint, facing)
            cause = "the tool is out of the arm's reach"
            if solved is not None and math.dist(solved, joints) < 1.0:
                line.append(joints := solved)
                left, cause = room(self._chain, joints, self._chain.frames(joints))
                if left >= least:
                    continue
            raise OutOfBounds(
                f"The straight path to {vec.show(position)} is not reachable: at "
                f"{vec.show(waypoint)} {cause}. Choose another pose or orientation, or go by way "
                "of a waypoint.",
                math.dist(waypoint, position),
            )
        return line

    def _ahead(self, linear: Vec, angular: Vec, time: float) -> Frame:
        position = vec.add_scaled(self.position, linear, time)
        if angular == ZERO:
            return position, self.rotation
        return position, vec.compose(vec.from_rotvec(vec.scale(angular, time)), self.rotation)


def room(chain: Chain, joints: Joints, frames: list[Frame]) -> tuple[float, str]:
    """The least margin that this pose leaves, negative if none, and what it is to."""
    links = chain.links
    wrist, flange, tip = frames[5][0], frames[6][0], frames[7][0]
    travel = min([link.limit - abs(q) for link, q in zip(links, joints, strict=True)])
    lowest = min(frames[2][0][2], frames[3][0][2], frames[4][0][2], wrist[2]) - links[1].radius
    # The flange is a disc, so a short tool that points down may bring it close to the table.
    rim = flange[2] - links[1].radius * math.hypot(*frames[6][1][2][:2])
    inmost = min([math.hypot(x, y) for x, y, _ in (wrist, flange, tip)])
    return min(
        (travel - JOINT_MARGIN, "a joint reaches the end of its range"),
        (abs(math.sin(joints[2])) - SINGULAR_SINE, "the elbow is fully stretched or folded"),
        (abs(math.sin(joints[4])) - SINGULAR_SINE, "the wrist is at its singularity"),
        (min(lowest, rim) - TABLE_HEIGHT, "the arm would hit the table"),
        (inmost - BASE_CLEARANCE, "the tool is too close to the arm's own base"),
    )
