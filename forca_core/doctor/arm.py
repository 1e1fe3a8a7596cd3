"""The arm's driver: its joints and clock, the robot's modes, and its idea of its own geometry."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from forca_core import vec
from forca_core.agreement import apart, description_disagreement, pose_disagreement
from forca_core.config import PERIOD, CellConfig
from forca_core.doctor import streams
from forca_core.doctor.findings import Finding, fail, ok, skip, warn
from forca_core.doctor.samples import Samples
from forca_core.kinematics import BASE, chained
from forca_core.robot_status import RobotStatus, SafetyMode
from forca_core.state import Problem

START = "Start ur_robot_driver in this ROS_DOMAIN_ID, and on the cell's `network`."
CLOCK_SECONDS = 1.0


def judge_arm(config: CellConfig, samples: Samples) -> Iterator[Finding]:
    # Other devices may share this topic.
    joints = replace(samples.joints, publishers=min(samples.joints.publishers, 1))
    if finding := streams.absent("joints", joints, "topics.joints", START):
        yield finding
    elif not np.ptp(joints.values[:, :6], axis=0).any() and joints.values[:, 6:].all(axis=0).any():
        yield fail("joints", f"{Problem.JOINTS_FROZEN.describe()} Restart the driver.")
    else:
        yield streams.paced("joints", joints, 1 / PERIOD)
        yield streams.gaps(joints, config.timeouts.pause)
        yield _clock(config, joints.age)
    yield from judge_status(samples)
    yield _description(config, samples)
    yield judge_tool_pose(config, samples)


def _clock(config: CellConfig, age: float) -> Finding:
    if config.paced:
        return skip("clock", "a paced twin keeps its own time")
    if abs(age) > CLOCK_SECONDS:
        return warn(
            "clock",
            f"The arm's stamps are {abs(age):.1f} s {'behind' if age > 0 else 'ahead of'} this "
            "machine's clock. Synchronise both with chrony, and turn use_sim_time off.",
        )
    return ok("clock", f"the arm's stamps are within {abs(age) * 1e3:.0f} ms of this machine's")


def judge_status(samples: Samples) -> Iterator[Finding]:
    status, topic = samples.status, samples.status_topic
    if topic.publishers and not topic.latched:
        yield fail(
            "robot",
            f"{topic.topic} has the wrong QoS: it comes only on a change, so it must be reliable "
            "and transient local. Correct the bridge or relay that publishes it.",
        )
    elif status.problem == Problem.CONTROLLER_INACTIVE:
        yield warn(
            "robot",
            "The driver's streaming controller is not active. forca activates it as it starts; "
            "if forca is up, clear the fault. If it stays so, check `topics.controller`.",
        )
    elif status.problem:
        yield fail("robot", status.problem.describe())
    else:
        yield ok("robot", "running, with no safety stop, and its streaming controller is active")
        yield _speed(status)
    if samples.commanders:
        yield fail("commands", "Another node publishes joint commands. Stop it.")


def _speed(status: RobotStatus) -> Finding:
    if (scale := status.speed_scale or 0.0) > 0.99:
        return ok("speed", "100%")
    reduced = ", and leave reduced mode" if status.safety_mode == SafetyMode.REDUCED else ""
    return warn(
        "speed",
        f"The robot runs at {scale:.0%} of its speed, so moves take longer and force loops may "
        f"refuse. Set the pendant's speed slider to 100%{reduced}, and lower `limits.speed` instead.",
    )


def _description(config: CellConfig, samples: Samples) -> Finding:
    if samples.description is None:
        return fail(
            "description",
            f"Nothing arrives on {config.topics.description}. {START} Check `topics.description`.",
        )
    if reason := description_disagreement(config.chain, samples.description):
        return fail("description", reason)
    return ok("description", f"the driver's {config.arm.model} is the cell's")


def judge_tool_pose(config: CellConfig, samples: Samples) -> Finding:
    check, poses = "kinematics", samples.tcp_pose
    if finding := streams.absent(check, poses, "topics.tcp_pose", "Start its broadcaster."):
        return finding
    if not samples.at_rest:
        return skip(check, "this needs the joints of an arm at rest")
    position, quaternion = np.split(poses.values[-1], [3])
    if abs(np.linalg.norm(quaternion) - 1) > 0.05:
        return fail(check, f"The pose on {poses.topic} has no orientation. Restart the driver.")
    tcp = vec.vec(position), vec.from_quaternion(quaternion)
    if poses.frame in ("base_link", "world"):
        tcp = chained((vec.ZERO, BASE), tcp)
    if reason := pose_disagreement(config.chain, samples.angles, tcp):
        return fail(check, reason)
    distance, _ = apart(samples.flange(config), chained((vec.ZERO, BASE), tcp))
    return ok(check, f"the robot's own tool pose is {distance * 1e3:.2f} mm from forca's")
