"""The six-joint arm as a drive."""

import math
import operator

from forca_core import vec
from forca_core.config import PERIOD, CellConfig
from forca_core.control.drive import Drive, Tracking
from forca_core.control.own_body import OwnBody
from forca_core.errors import Halt
from forca_core.goals import Load
from forca_core.kinematics import LINEAR_RANGE, Frame, Margin, inverse_jacobian, pose_error
from forca_core.pose import Array
from forca_core.state import Joints, State
from forca_core.vec import ZERO, Rot, Vec

SEATED_RAD = 0.003
JOINT_SPEED_SHARE = 0.95
"""Of the limit that is commanded: near a singularity a joint overshoots it by 2%."""
NOMINAL_LAG = 0.035
LAG_PRIOR = 1e-5
"""The weight of the nominal lag, in (m/s)²: about that of one millimetre of slow approach."""
STEADY = 0.2


class Arm(Drive):
    # At speed, one late command jolts the tool.
    tracking = Tracking(
        arrived=0.0001, settling=0.25, jolts=20.0, behind=0.01, askew=0.05, relief=(0.01, 0.01)
    )

    def __init__(self, config: CellConfig, joints: Joints) -> None:
        self._own_body = OwnBody(config)
        super().__init__(config, joints)
        self._lag_sums = (NOMINAL_LAG * LAG_PRIOR, LAG_PRIOR)

    def seat(self, joints: Joints) -> None:
        self.joints = joints
        frames = self._chain.frames(joints)
        self.position, self.rotation = frames[-1]
        self._inverse: Array | None = None
        self._swept = 0.0
        self._last_margins = self._margins(joints, frames)
        self.linear = self.angular = ZERO

    def holds(self, state: State) -> bool:
        return math.dist(state.joints, self.joints) <= SEATED_RAD

    @property
    def lag(self) -> float:
        """From all its motion so far."""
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
            behind + vec.beyond(self.position, state.position, velocity),
            weight + vec.dot(velocity, velocity),
        )

    def advance(self, linear: Vec, angular: Vec) -> None:
        if linear == ZERO and angular == ZERO:
            self.linear = self.angular = ZERO
            return
        if self._inverse is None:
            self._inverse = inverse_jacobian(self._chain.frames(self.joints))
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

    def carry(self, load: Load) -> None:
        self._own_body.carry(load.spheres)
        self._last_margins = self._margins(self.joints)

    def _margins(self, joints: Joints, frames: list[Frame] | None = None) -> list[Margin]:
        frames = frames or self._chain.frames(joints)
        own = self._own_body.gap(joints, frames), "the tool, or its load, would hit the arm itself"
        return [*self._chain.margins(joints, frames), own]

    def _correct(self, joints: Joints, position: Vec, rotation: Rot) -> Joints:
        """Check the pose, renew the Jacobian, and take out the micrometres that the old one left."""
        frames = self._chain.frames(joints)
        if cause := self._passed(margins := self._margins(joints, frames)):
            raise Halt("stopped", f"At {vec.show(position)} {cause}.", relieve=True)
        self._inverse, self._last_margins, self._swept = inverse_jacobian(frames), margins, 0.0
        step = self._inverse.dot(pose_error(frames[-1], position, rotation)).tolist()
        return tuple(map(operator.add, joints, step))
