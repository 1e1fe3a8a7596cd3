"""Joints and the raw wrench in, the tool's state out."""

import contextlib
import threading
import time
from collections import deque
from typing import Any

from forca_core.config import PERIOD
from forca_core.errors import Rejected
from forca_core.kinematics import JOINT_NAMES
from forca_core.monitor import Monitor
from forca_core.state import Joints, Problem, State
from forca_skills import frames, topics, wire
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode
from forca_skills.settings import Settings

LINGER_SECONDS = 0.6
"""After Ctrl-C, the skills still need states to brake by."""
BACKLOG = 50


class FtMonitorNode(GraphNode):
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
        self.publisher(topics.TF_STATIC)(
            wire.transforms(time.time(), frames.cell_static(settings.cell))
        )
        self._zeroed = False
        self.serve(topics.ZERO, self._zero)

    def run(self) -> None:
        stamp, heard, until = 0.0, time.monotonic(), float("inf")
        while (now := time.monotonic()) < until:
            if self.stopping.is_set():
                until = min(until, now + LINGER_SECONDS)
            if stamp and now - heard > self._pause:
                with self._lock:
                    self._emit(self._monitor.invalid(stamp + now - heard, Problem.WRENCH_SILENT))
            self._wrenches.wait(0.01)
            for message in self._wrenches:
                stamp, heard = _seconds(message), time.monotonic()
                self._condition(stamp, message)

    def _condition(self, stamp: float, message: Any) -> None:
        joints = self._joints_at(stamp)
        force, torque = message.wrench.force, message.wrench.torque
        wrench = (force.x, force.y, force.z, torque.x, torque.y, torque.z)
        with self._lock:
            if joints is None:
                self._emit(self._monitor.invalid(stamp, Problem.JOINTS_SILENT))
                return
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

    def _emit(self, state: State) -> None:
        self._publish(wire.tool_state(state, self._wrenches.sent_ns * 1e-9))

    def _zero(self, request: Fields) -> None:
        with self._lock:
            self._monitor.start_sampling()
        deadline = time.monotonic() + self._patience
        while not self._monitor.sampled and time.monotonic() < deadline:
            time.sleep(0.02)
        with self._lock:
            self._monitor.zero(known_free=request["known_free"])


def _seconds(message: Any) -> float:
    stamp = message.header.stamp
    return float(stamp.sec + stamp.nanosec * 1e-9)
