"""ur_robot_driver's joints and wrench, paired."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from forca_core.arms import JOINT_NAMES
from forca_core.conditioning import silence
from forca_core.config import PERIOD, CellConfig
from forca_core.state import Joints, Problem
from forca_skills import topics
from forca_skills.ros.attachment import BACKLOG, Intake
from forca_skills.ros.driver_status import StatusWatch
from forca_skills.ros.node import GraphNode
from forca_skills.sample import Sample, joints_of, seconds_of, wrench_of

POLL_EVERY = 4
HELD_SECONDS = 0.03
"""How long a separate sensor's last wrench stands."""
Pair = tuple[float, tuple[Joints, Joints] | None, Any]
"""A stamp, the joints with their speeds, and the wrench's message; None for what is missing."""


class ArmIntake(Intake):
    """The arm's own wrench sets the pace. With a separate sensor, on its own clock, the joints do."""

    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self._pause, self._separate = cell.timeouts.pause, cell.sensor.separate
        self._wrenches = node.inbox(topics.RAW_WRENCH, BACKLOG, raw=False)
        self._joint_states = node.inbox(topics.JOINTS, BACKLOG, raw=False)
        self._joints: deque[tuple[float, Joints, Joints]] = deque(maxlen=BACKLOG)
        self._watch, self._ticks = StatusWatch(node, cell), 0
        self._wrench: Any = None
        self._wrench_at = self._joints_heard = self._wrench_heard = 0.0

    def samples(self, seconds: float) -> Iterator[Sample]:
        (self._joint_states if self._separate else self._wrenches).wait(seconds)
        for stamp, joints, message in self._by_joints() if self._separate else self._by_wrench():
            self._ticks += 1
            if self._ticks % POLL_EVERY == 1:
                self._watch.poll()
            self.status = self._watch.status
            if joints and message:
                frame = message.header.frame_id
                yield Sample(stamp, Problem.NONE, *joints, wrench_of(message), frame)
            else:
                problem = silence(joints=bool(joints), wrench=bool(message))
                yield Sample(stamp, problem, joints[0] if joints else ())

    def silence(self, stamp: float) -> Sample:
        self._take_wrench() if self._separate else self._take_joints()
        other = time.monotonic() - max(self._joints_heard, self._wrench_heard) < self._pause
        problem = silence(joints=other and not self._separate, wrench=other and self._separate)
        self._watch.poll()
        self.status = self._watch.status
        joints = self._joints[-1][1] if problem.of_wrench and self._joints else ()
        return Sample(stamp, problem, joints)

    @property
    def sensed_at(self) -> float:
        return self._wrenches.sent_ns * 1e-9

    def _by_wrench(self) -> Iterator[Pair]:
        for message in self._wrenches:
            stamp = seconds_of(message)
            joints = self._joints_at(stamp)
            # After a stall of this node, the oldest wrenches have outlasted their joints in the queues.
            waited = time.time() - self._wrenches.sent_ns * 1e-9 > self._pause
            if joints or not (waited and self._joints and self._joints[0][0] > stamp):
                yield stamp, joints, message

    def _by_joints(self) -> Iterator[Pair]:
        self._take_joints()
        if self._joints and self._take_wrench():
            self._wrench_at = self._joints[-1][0]
        while self._joints:
            stamp, joints, speeds = self._joints.popleft()
            fresh = stamp - self._wrench_at <= HELD_SECONDS
            yield stamp, (joints, speeds), self._wrench if fresh else None

    def _take_wrench(self) -> bool:
        if message := self._wrenches.latest():
            self._wrench, self._wrench_heard = message, time.monotonic()
        return message is not None

    def _joints_at(self, stamp: float) -> tuple[Joints, Joints] | None:
        """The joints of the wrench's own cycle, which the driver may send just after it."""
        known = self._joints
        self._take_joints()
        if known and PERIOD / 2 < stamp - known[-1][0] < 2 * PERIOD:
            self._joint_states.wait(PERIOD / 2)
            self._take_joints()
        while len(known) > 1 and known[1][0] < stamp + PERIOD / 2:
            known.popleft()
        return known[0][1:] if known and abs(stamp - known[0][0]) < 5 * PERIOD else None

    def _take_joints(self) -> None:
        for message in self._joint_states:
            if joints := joints_of(message, JOINT_NAMES):
                self._joints.append((seconds_of(message), *joints))
                self._joints_heard = time.monotonic()
