"""A flight stack's standard messages, as CDR bytes."""

import struct

from forca_core import vec
from forca_core.airframe import JOINT_NAMES, attitude
from forca_core.observer import BASE_FRAME
from forca_core.state import Joints
from forca_skills.wire import CDR, POSE, WORLD, Stamped, cdr_string

_FOUR = struct.pack("<I", 4)
_COVARIANCE = "288x"
_ODOMETRY = Stamped(WORLD, f"7d{_COVARIANCE}6d{_COVARIANCE}", cdr_string(BASE_FRAME))
_JOINTS = Stamped(BASE_FRAME, "4dI4x4dI", _FOUR + b"".join(map(cdr_string, JOINT_NAMES)) + _FOUR)
_COMMAND = struct.Struct("<4s8xI4x4d")
_THROTTLE = struct.Struct("<4sd")


def odometry(ns: int, joints: Joints, speeds: Joints) -> bytes:
    """Its twist is in the base's own axes, as the message's definition asks."""
    R_WB = attitude(*joints[3:6])
    linear = vec.unrotate(R_WB, (speeds[0], speeds[1], speeds[2]))
    return _ODOMETRY.pack(ns, *joints[:3], *vec.to_quaternion(R_WB), *linear, *speeds[3:6])


def arm_joints(ns: int, joints: Joints, speeds: Joints) -> bytes:
    return _JOINTS.pack(ns, *joints[6:], 4, *speeds[6:], 0)


def throttle(share: float) -> bytes:
    return _THROTTLE.pack(CDR, share)


def pose_setpoint(ns: int, command: Joints) -> bytes:
    return POSE.pack(ns, *command[:3], *vec.to_quaternion(attitude(*command[3:6])))


def arm_command(command: Joints) -> bytes:
    return _COMMAND.pack(CDR, 4, *command[6:])
