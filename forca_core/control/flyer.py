"""The aerial manipulator as a drive: tool velocities become a pose for the base, and four angles."""

import math

from forca_core import vec
from forca_core.airframe import Airframe, posture
from forca_core.config import PERIOD, CellConfig
from forca_core.control.drive import Drive, Tracking
from forca_core.errors import Halt
from forca_core.goals import Load
from forca_core.kinematics import Margin
from forca_core.state import Joints, State
from forca_core.vec import ZERO, Vec

LIFT_SPEED = 0.03
SAME_POSTURE = 0.06


class Flyer(Drive):
    """The flight stack holds its setpoint like a spring, so a load needs a setpoint further up."""

    tracking = Tracking(
        arrived=0.002, settling=0.9, jolts=3.0, behind=0.15, askew=0.3, relief=(0.05, 0.07)
    )
    _chain: Airframe

    def __init__(self, config: CellConfig, joints: Joints) -> None:
        self._flight = config.aerial
        self._lift = self._wanted_lift = 0.0
        super().__init__(config, joints)

    def seat(self, joints: Joints) -> None:
        self.position, self.rotation = self._chain.frames(joints)[-1]
        self.joints = self._chain.solve(joints, self.position, self.rotation)
        self._last_margins = self._margins(self.joints)
        self.linear = self.angular = self.base_velocity = ZERO

    def take_over(self, state: State) -> None:
        wanted = self._chain.solve(state.joints, state.position, state.rotation)
        if math.dist(wanted[4:], state.joints[4:]) > SAME_POSTURE:
            level = vec.show((*posture(0.0), 0.0))
            raise Halt(
                "fault",
                f"The arm's joints are at {vec.show(state.joints[6:])}, and the robot would jump to "
                f"forca's own posture. Hover level, with the joints at {level}.",
            )
        if not state.in_contact:
            self._lift = self._wanted_lift = 0.0

    def holds(self, state: State) -> bool:
        return math.dist(state.position, self.position) < self.tracking.behind

    @property
    def lag(self) -> float:
        return 0.02

    @property
    def command(self) -> Joints:
        if not (lift := self._lift):
            return self.joints
        x, y, z, *rest = self.joints
        return (x, y, z + lift, *rest)

    def carry(self, load: Load) -> None:
        self._wanted_lift = load.weight / self._flight.stiffness

    def advance(self, linear: Vec, angular: Vec) -> None:
        if self._lift != self._wanted_lift:
            step = LIFT_SPEED * PERIOD
            self._lift = vec.clip(self._wanted_lift, self._lift - step, self._lift + step)
        if angular != ZERO:
            self._turn(linear, angular)
            return
        if linear != ZERO:
            x, y, z, *rest = self.joints
            self.joints = (*vec.add_scaled((x, y, z), linear, PERIOD), *rest)
            self.position = vec.add_scaled(self.position, linear, PERIOD)
        self.linear, self.angular, self.base_velocity = linear, angular, linear

    def _turn(self, linear: Vec, angular: Vec) -> None:
        """A turn about the tip swings the base round it, which must keep to the limits too."""
        limits, before = self._config.limits, self.joints
        pose = self._ahead(linear, angular, PERIOD)
        joints = self._chain.solve(before, *pose)
        excess = max(
            math.dist(joints[:3], before[:3]) / limits.speed,
            math.dist(joints[3:], before[3:]) / limits.joint_speed,
        )
        if excess > PERIOD:
            linear, angular = (
                vec.scale(linear, PERIOD / excess),
                vec.scale(angular, PERIOD / excess),
            )
            joints = self._chain.solve(before, *(pose := self._ahead(linear, angular, PERIOD)))
        cause = self._passed(margins := self._margins(joints))
        if math.dist(joints, before) > 0.1:
            cause = "the base would have to spin round"
        if cause:
            raise Halt("stopped", f"At {vec.show(pose[0])} {cause}.", relieve=True)
        self.joints, (self.position, self.rotation), self._last_margins = joints, pose, margins
        self.linear, self.angular = linear, angular
        shift = (joints[0] - before[0], joints[1] - before[1], joints[2] - before[2])
        self.base_velocity = vec.scale(shift, 1 / PERIOD)

    def _margins(self, joints: Joints) -> list[Margin]:
        return self._chain.margins(joints, [])
