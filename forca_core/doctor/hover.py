"""In a hover the rotors carry the robot's weight, which shows the sign and scale of their wrench."""

import math
from collections.abc import Sequence

import numpy as np

from forca_core import vec
from forca_core.airframe import Airframe, attitude
from forca_core.config import CellConfig
from forca_core.doctor.findings import Finding, fail, ok
from forca_core.monitor import GRAVITY
from forca_core.state import Joints

CHECK = "thrust"
CENTRE_ERROR = 0.02
"""Metres by which the centre of mass may lie off the file's."""


def judge_hover(config: CellConfig, joints: Joints, wrenches: Sequence[Joints]) -> Finding:
    """`wrenches` are the rotors', about the base and in its axes."""
    airframe, topic = Airframe(config.aerial, config.tool), config.topics.wrench
    mean, weight = np.mean(wrenches, axis=0), airframe.mass * GRAVITY
    force, torque = vec.vec(mean[:3]), vec.vec(mean[3:])
    lift = vec.unrotate(attitude(*joints[3:6]), (0.0, 0.0, weight))
    if not math.dist(force, lift) <= config.sensor.max_bias:
        return fail(
            CHECK,
            f"In a hover the thrust must carry the robot's {weight:.1f} N, to within "
            f"{config.sensor.max_bias:g} N, and {topic} reads {_shown(force)} N. "
            f"{_remedy(vec.dot(force, lift) / weight**2)}",
        )
    balance = vec.cross(airframe.inertia(joints).centre, lift)
    if not math.dist(torque, balance) <= CENTRE_ERROR * weight:
        return fail(
            CHECK,
            f"In a hover the rotors must balance the robot with {_shown(balance)} N·m, and {topic} "
            f"reads {_shown(torque)}. Give the torque about the base's origin, in its axes, and "
            "check `flight.centre_of_mass` and the arm's angles.",
        )
    return ok(CHECK, f"{vec.norm(force):.1f} N in a hover, for a weight of {weight:.1f} N")


def _remedy(share: float) -> str:
    if share < -0.5:
        return "Its sign is wrong: give what the rotors exert on the base, with z up."
    if share < 0.5:
        return "Take off first, and give the thrust in newtons, in the base's axes with z up."
    return (
        "Keep the robot clear of everything, with empty fingers. Check the thrust's scale, and the "
        "masses in the cell's file."
    )


def _shown(values: vec.Vec) -> str:
    return "({:.1f}, {:.1f}, {:.1f})".format(*values)
