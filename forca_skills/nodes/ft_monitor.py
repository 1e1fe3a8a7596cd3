"""Joints and the raw wrench in, the tool's state out."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from forca_core.config import PERIOD
from forca_core.errors import Rejected
from forca_core.kinematics import JOINT_NAMES
from forca_core.monitor import Monitor, silence
from forca_core.state import Joints, Problem, State
from forca_skills import frames, topics, wire
from forca_skills.ros.driver import StatusWatch
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.settings import Settings

LINGER_SECONDS = 0.6
"""After Ctrl-C, the skills still need states to brake by."""
BACKLOG = 50
POLL_EVERY = 4
NOTICE_SECONDS = 2.0
HELD_SECONDS = 0.03
"""How long a separate sensor's last wrench stands."""
Sample = tuple[float, tuple[Joints, Joints] | None, Any]
"""A stamp, the joints with their speeds, and the wrench's message; None for what is missing."""


class FtMonitorNode(GraphNode):
    """The arm's own wrench sets the pace. With a separate sensor, on its own clock, the joints do."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("ft_monitor")
        self._monitor, self._lock = Monitor(settings.cell), threading.Lock()
        self._pause = settings.cell.timeouts.pause
        self._patience = 2 * settings.cell.timeouts.runner
        self._wrenches = self.inbox(topics.RAW_WRENCH, BACKLOG, raw=False)
        self._joint_states = self.inbox(topics.JOINTS, BACKLOG, raw=False)
        self._joints: deque[tuple[float, Joints, Joints]] = deque(maxlen=BACKLOG)
        self._publish, self._publish_event = (
            self.publisher(topics.STATE),
            self.publisher(topics.EVENTS),
        )
        self.publisher(topics.TF_STATIC)(wire.transforms(time.time(), frames.mounts(settings.cell)))
        self._zeroed, self._separate = False, settings.cell.sensor.separate
        self._watch = StatusWatch(self, settings.cell)
        self._ticks, self._told, self._told_at = 0, Problem.NONE, time.monotonic()
        self._wrench: Any = None
        self._wrench_at = self._joints_heard = self._wrench_heard = 0.0
        self.serve(topics.ZERO, self._zero)

    def run(self) -> None:
        stamp, heard, until = time.time(), time.monotonic(), float("inf")
        pacer = self._joint_states if self._separate else self._wrenches
        while (now := time.monotonic()) < until:
            if self.stopping.is_set():
                until = min(until, now + LINGER_SECONDS)
            if not pacer.wait(0.01) and now - heard > self._pause:
                self._report_silence(stamp + now - heard)
            for stamp, joints, message in (
                self._by_joints() if self._separate else self._by_wrench()
            ):
                heard = time.monotonic()
                self._condition(stamp, joints, message)

    def _by_wrench(self) -> Iterator[Sample]:
        for message in self._wrenches:
            stamp = _seconds(message)
            joints = self._joints_at(stamp)
            # After a stall of this node, the oldest wrenches have outlasted their joints in the queues.
            waited = time.time() - self._wrenches.sent_ns * 1e-9 > self._pause
            if joints or not (waited and self._joints and self._joints[0][0] > stamp):
                yield stamp, joints, message

    def _by_joints(self) -> Iterator[Sample]:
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

    def _report_silence(self, stamp: float) -> None:
        self._take_wrench() if self._separate else self._take_joints()
        other = time.monotonic() - max(self._joints_heard, self._wrench_heard) < self._pause
        problem = silence(joints=other and not self._separate, wrench=other and self._separate)
        joints = self._joints[-1][1] if problem.of_wrench and self._joints else None
        self._watch.poll()
        with self._lock:
            self._monitor.hear(self._watch.status)
            self._emit(self._monitor.invalid(stamp, problem, joints))

    def _condition(self, stamp: float, joints: tuple[Joints, Joints] | None, message: Any) -> None:
        self._ticks += 1
        if self._ticks % POLL_EVERY == 1:
            self._watch.poll()
        with self._lock:
            self._monitor.hear(self._watch.status)
            if joints is None or message is None:
                problem = silence(joints=bool(joints), wrench=bool(message))
                self._emit(self._monitor.invalid(stamp, problem, joints[0] if joints else None))
                return
            force, torque = message.wrench.force, message.wrench.torque
            wrench = (force.x, force.y, force.z, torque.x, torque.y, torque.z)
            self._emit(self._monitor.step(stamp, *joints, wrench, message.header.frame_id))
            while self._monitor.events:
                self._publish_event(wire.event(self._monitor.events.pop(0)))
            if not self._zeroed:
                # So that the skills work before any reset, as the robot's own zero at start does.
                with contextlib.suppress(Rejected):
                    self._monitor.zero(known_free=True)
                    self._zeroed = True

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
            names, positions, speeds = message.name, message.position, message.velocity
            # Other devices share this topic.
            with contextlib.suppress(ValueError, IndexError):
                order = [names.index(name) for name in JOINT_NAMES]
                joints = (tuple([positions[i] for i in order]), tuple([speeds[i] for i in order]))
                self._joints.append((_seconds(message), *joints))
                self._joints_heard = time.monotonic()

    def _emit(self, state: State) -> None:
        self._publish(wire.tool_state(state, self._wrenches.sent_ns * 1e-9))
        if state.problem == self._told:
            self._told_at = time.monotonic()
        elif time.monotonic() - self._told_at > NOTICE_SECONDS:
            self._told = state.problem
            self.log.warning(state.problem.describe() or "The robot is ready.")

    def _zero(self, request: Fields) -> Reply:
        with self._lock:
            self._monitor.start_sampling()
        deadline = time.monotonic() + self._patience
        while not self._monitor.sampled and time.monotonic() < deadline:
            time.sleep(0.02)
        with self._lock:
            return {"bias": self._monitor.zero(known_free=request["known_free"])}


def _seconds(message: Any) -> float:
    stamp = message.header.stamp
    return float(stamp.sec + stamp.nanosec * 1e-9)
