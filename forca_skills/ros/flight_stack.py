"""A flight stack on the graph: its streams, and whether they are this robot's, in a hover."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from forca_core.airframe import JOINT_NAMES
from forca_core.config import CellConfig
from forca_core.doctor.hover import judge_hover
from forca_core.errors import Halt, Rejected
from forca_core.state import Joints, Problem
from forca_skills import topics
from forca_skills.flight_sampler import FlightSampler, Odometry
from forca_skills.ros.attachment import BACKLOG, Driver, Intake, rivals
from forca_skills.ros.node import GraphNode
from forca_skills.sample import Sample, joints_of, seconds_of, wrench_of

HOVER_SAMPLES = 60


class FlightIntake(Intake):
    """Messages count in the order of their arrival, even after a stall: their clocks may differ."""

    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self._sampler = sampler = FlightSampler(cell.aerial)
        self._odometry = node.inbox(topics.ODOMETRY, BACKLOG, raw=False)
        hearers: dict[topics.Topic, Callable[[Any], None]] = {
            topics.ARM_JOINTS: self._hear_arm,
            topics.THRUST: lambda m: sampler.hear_thrust(wrench_of(m), m.header.frame_id),
            topics.THROTTLE: lambda m: sampler.hear_throttle(m.data),
        }
        self._others = [
            (node.inbox(topic, 10 * BACKLOG, raw=False), deque[tuple[int, Any]](), hear)
            for topic, hear in hearers.items()
        ]
        self._heard = 0.0

    def samples(self, seconds: float) -> Iterator[Sample]:
        sampler = self._sampler
        left = self._heard + sampler.lead - time.monotonic()
        if self._odometry.wait(max(0.0, min(seconds, left))):
            for message in self._odometry:
                self._heard = time.monotonic()
                self._hear_others(self._odometry.came_ns)
                yield from sampler.hear_odometry(_odometry(message))
        elif left <= seconds:
            yield sampler.next()

    def silence(self, stamp: float) -> Sample:
        return Sample(stamp, Problem.ODOMETRY_SILENT)

    @property
    def sensed_at(self) -> float:
        return self._odometry.sent_ns * 1e-9

    def _hear_others(self, until_ns: int) -> None:
        for inbox, waiting, hear in self._others:
            waiting.extend([(inbox.came_ns, message) for message in inbox])
            while waiting and (waiting[0][0] <= until_ns or len(waiting) > 10 * BACKLOG):
                hear(waiting.popleft()[1])

    def _hear_arm(self, message: Any) -> None:
        if joints := joints_of(message, JOINT_NAMES):
            self._sampler.hear_arm(*joints)


class FlightStack(Driver):
    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self._node, self._cell, self._lock = node, cell, threading.Lock()
        self._thrusts = node.inbox(topics.THRUST, raw=False) if cell.real else None
        self._weighed = False

    def verify(self, joints: Joints, *, at_reset: bool) -> None:
        """Once weighed, it may go on from where a rollout left it: loaded, or in contact."""
        if reason := rivals(self._node, topics.ODOMETRY, topics.POSE_SETPOINT, topics.ARM_COMMANDS):
            raise Halt("fault", reason)
        with self._lock:
            if at_reset or not self._weighed:
                self._weighed = False
                if not (finding := judge_hover(self._cell, joints, self._thrust())).sound:
                    raise Halt("fault", finding.text)
                self._weighed = True

    def admit_lone_goal(self) -> None:
        raise Rejected(
            "Outside a rollout there is no map, and the base does not fly without one. "
            "Run a program: `forca exec FILE`."
        )

    def _thrust(self) -> list[Joints]:
        assert self._thrusts
        self._thrusts.latest()
        readings: list[Joints] = []
        while len(readings) < HOVER_SAMPLES:
            if not self._thrusts.wait(self._cell.timeouts.sensor):
                raise Halt("fault", f"Nothing arrives on {self._node.resolve(topics.THRUST)}.")
            readings += map(wrench_of, self._thrusts)
        return readings


def _odometry(message: Any) -> Odometry:
    pose, twist = message.pose.pose, message.twist.twist
    p, q, v, w = pose.position, pose.orientation, twist.linear, twist.angular
    return Odometry(
        seconds_of(message), (message.header.frame_id, message.child_frame_id),
        (p.x, p.y, p.z), (q.x, q.y, q.z, q.w), (v.x, v.y, v.z), (w.x, w.y, w.z),
    )  # fmt: skip
