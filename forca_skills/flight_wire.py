"""A flight stack's standard messages, as CDR bytes."""

import struct

from forca_core import vec
from forca_core.airframe import JOINT_NAMES, attitude
from forca_core.state import Joints
from forca_skills.wire import CDR, Stamped, cdr_string

_FOUR = struct.pack("<I", 4)
_COVARIANCE = "288x"
_NAMES = _FOUR + b"".join(map(cdr_string, JOINT_NAMES)) + _FOUR
_COMMAND = struct.Struct("<4s8xI4x4d")
_THROTTLE = struct.Struct("<4sd")


class FlightWire:
    """`world` and `base` are the flight stack's names for those frames."""

    def __init__(self, world: str, base: str) -> None:
        self._odometry = Stamped(world, f"7d{_COVARIANCE}6d{_COVARIANCE}", cdr_string(base))
        self._joints = Stamped(base, "4dI4x4dI", _NAMES)
        self._pose = Stamped(world, "7d")

    def odometry(self, ns: int, joints: Joints, speeds: Joints) -> bytes:
        """Its twist is in the base's own axes, as the message's definition asks."""
        R_WB = attitude(*joints[3:6])
        linear = vec.unrotate(R_WB, (speeds[0], speeds[1], speeds[2]))
        return self._odometry.pack(ns, *joints[:3], *vec.to_quaternion(R_WB), *linear, *speeds[3:6])

    def arm_joints(self, ns: int, joints: Joints, speeds: Joints) -> bytes:
        return self._joints.pack(ns, *joints[6:], 4, *speeds[6:], 0)

    def pose_setpoint(self, ns: int, command: Joints) -> bytes:
        return self._pose.pack(ns, *command[:3], *vec.to_quaternion(attitude(*command[3:6])))


def throttle(share: float) -> bytes:
    return _THROTTLE.pack(CDR, share)


def arm_command(command: Joints) -> bytes:
    return _COMMAND.pack(CDR, 4, *command[6:])
