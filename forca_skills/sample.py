"""One period's readings, as a monitor takes them, and as they are read from a driver's messages."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from forca_core.state import Joints, Problem


class Sample(NamedTuple):
    """With a `problem` there is no wrench, and there are `joints` only if those are good."""

    time: float
    problem: Problem
    joints: Joints = ()
    speeds: Joints = ()
    wrench: Sequence[float] = ()
    frame: str = ""


def seconds_of(message: Any) -> float:
    stamp = message.header.stamp
    return float(stamp.sec + stamp.nanosec * 1e-9)


def wrench_of(message: Any) -> Joints:
    force, torque = message.wrench.force, message.wrench.torque
    return force.x, force.y, force.z, torque.x, torque.y, torque.z


def joints_of(message: Any, wanted: Sequence[str]) -> tuple[Joints, Joints] | None:
    """Angles and speeds. None if they are not all there: other devices share the topic."""
    names, positions, speeds = message.name, message.position, message.velocity
    try:
        order = [names.index(name) for name in wanted]
        return tuple([positions[i] for i in order]), tuple([speeds[i] for i in order])
    except (ValueError, IndexError):
        return None
