"""Samples the drivers' topics, for the doctor and for calibration. It publishes nothing."""

import contextlib
import itertools
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from forca_core.arms import JOINT_NAMES
from forca_core.config import CameraName, CellConfig
from forca_core.doctor.samples import Samples, Shot, Stream
from forca_core.errors import shutting_down
from forca_core.robot_status import RobotStatus
from forca_skills import topics, wire
from forca_skills.ros.driver_status import active_among, streaming_controller
from forca_skills.ros.inbox import Inbox
from forca_skills.ros.messages import interface
from forca_skills.ros.node import GraphNode, qos
from forca_skills.sample import joints_of, wrench_of

POLL_SECONDS = 0.02
BACKLOG = 500
STREAMS = (topics.JOINTS, topics.RAW_WRENCH, topics.TCP_POSE)
NEEDED = (topics.ROBOT_MODE, topics.SAFETY_MODE, topics.SPEED_SCALING, topics.DESCRIPTION)
OPTIONAL = (topics.PROGRAM_RUNNING, topics.CONTROLLERS)
"""A sound driver may have said nothing on these."""
OURS = ("/forca", "_NODE_NAMESPACE_UNKNOWN_")
"""The second is what a node has until discovery has caught up."""
_NUMBERS = itertools.count()


class GraphListener:
    """It subscribes only while it listens. It waits `patience` more for whatever is missing."""

    def __init__(self, node: GraphNode, cell: CellConfig, patience: float) -> None:
        self._stopping, self._cell, self._patience = node.stopping, cell, patience
        self._dispensable: set[topics.Topic] = set()

    def listen(self, seconds: float, cameras: Sequence[CameraName] = ()) -> Samples:
        name = f"listener_{os.getpid()}_{next(_NUMBERS)}"
        node = Node(name, namespace="forca", start_parameter_services=False, enable_rosout=False)
        try:
            return self._listen(node, seconds, cameras)
        finally:
            node.destroy_node()

    def _listen(self, node: Node, seconds: float, cameras: Sequence[CameraName]) -> Samples:
        streams = {topic: _Tap(node, topic, BACKLOG) for topic in STREAMS}
        states = {topic: _Tap(node, topic, 1, stamped=False) for topic in (*NEEDED, *OPTIONAL)}
        feeds = {name: [_Tap(node, t, 1) for t in topics.CAMERAS[name][:3]] for name in cameras}
        films, joints = list(itertools.chain(*feeds.values())), streams[topics.JOINTS]
        deadline = time.monotonic() + seconds + self._patience
        while time.monotonic() < deadline:
            if self._stopping.wait(POLL_SECONDS):
                raise shutting_down()
            for tap in (*streams.values(), *states.values()):
                tap.take(time.time)
            for tap in films:
                tap.take(lambda: joints.take(time.time) or time.time())
            offered = [topic for topic in OPTIONAL if states[topic].offers()]
            awaited = {*NEEDED, *offered} - self._dispensable
            if (
                all(tap.span >= seconds for t, tap in streams.items() if t not in self._dispensable)
                and all(tap.span > 0 for tap in films)
                and all(set(color.stamps) & set(depth.stamps) for color, depth, _ in feeds.values())
                and all(states[topic].messages for topic in awaited)
            ):
                break
        # What has stayed silent once is not waited for again, unless all work needs it.
        silent = {topic for topic, tap in (streams | states).items() if not tap.messages}
        self._dispensable = (
            silent - {topics.JOINTS, topics.RAW_WRENCH} if joints.messages else set()
        )
        commands = node.get_publishers_info_by_topic(node.resolve_topic_name(topics.COMMANDS.name))
        return Samples(
            joints=joints.stream(_joints, "has none of the arm's six joints, or no speeds"),
            wrench=streams[topics.RAW_WRENCH].stream(wrench_of),
            tcp_pose=streams[topics.TCP_POSE].stream(_pose),
            cameras={name: _shot(*taps) for name, taps in feeds.items()},
            status=self._status(states),
            status_topic=states[topics.SAFETY_MODE].described(),
            description=states[topics.DESCRIPTION].last("data"),
            commanders=sum(info.node_namespace not in OURS for info in commands),
        )

    def _status(self, states: dict[topics.Topic, "_Tap"]) -> RobotStatus:
        percent = states[topics.SPEED_SCALING].last("data")
        known = states[topics.CONTROLLERS].last("controllers")
        ours = streaming_controller(self._cell)
        return RobotStatus(
            states[topics.ROBOT_MODE].last("mode"),
            states[topics.SAFETY_MODE].last("mode"),
            bool(states[topics.PROGRAM_RUNNING].last("data")),
            known is None or ours in active_among(known),
            None if percent is None else percent / 100,
        )


class _Tap:
    """One topic. With a `depth` of 1, it keeps only the last message."""

    def __init__(
        self, node: Node, topic: topics.Topic, depth: int, *, stamped: bool = True
    ) -> None:
        self._node, self._type, self._kind = node, topic.type, interface(topic.type)
        self._name, self._all, self._stamped = (
            node.resolve_topic_name(topic.name),
            depth > 1,
            stamped,
        )
        self._inbox = Inbox(node, self._kind, topic.name, qos(topic, depth), raw=True)
        self.messages: list[bytes] = []
        self.stamps: list[float] = []
        self._age = math.inf

    @property
    def span(self) -> float:
        return self.stamps[-1] - self.stamps[0] if self.stamps else -1.0

    def take(self, clock: Callable[[], float]) -> float:
        """Returns the newest stamp, or 0."""
        if fresh := list(self._inbox):
            self.messages = self.messages + fresh if self._all else fresh[-1:]
            if self._stamped:
                self.stamps += [wire.stamp_ns(data) * 1e-9 for data in fresh]
                self._age = min(self._age, clock() - self.stamps[-1])
        return self.stamps[-1] if self.stamps else 0.0

    def offers(self) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self._name))

    def last(self, field: str) -> Any:
        if not self.messages:
            return None
        return getattr(deserialize_message(self.messages[-1], self._kind), field)

    def described(self) -> Stream:
        offers, node = self.offers(), self._node
        other_types = {offer.topic_type for offer in offers} - {self._type}
        return Stream(
            self._name,
            age=self._age,
            publishers=len(offers) or int(bool(self.messages)),
            latched=all(
                offer.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
                and offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE
                for offer in offers
            ),
            unreadable=f"carries {min(other_types)}, not {self._type}" if other_types else "",
            alternatives=[
                name
                for name, types in ([] if offers else node.get_topic_names_and_types())
                if self._type in types and node.count_publishers(name)
            ],
        )

    def stream(self, read: Callable[[Any], Sequence[float] | None], unreadable: str = "") -> Stream:
        stamps, rows, frame = [], [], ""
        for stamp, data in zip(self.stamps, self.messages, strict=True):
            message = deserialize_message(data, self._kind)
            if row := read(message):  # Otherwise it is another device's.
                rows.append(row)
                stamps.append(stamp)
                frame = message.header.frame_id
        if self.messages and not rows:
            return replace(self.described(), unreadable=unreadable)
        return replace(
            self.described(), stamps=np.array(stamps), values=np.array(rows), frame=frame
        )

    def film(self, dimensions: int) -> Stream:
        if not self.messages:
            return self.described()
        with contextlib.suppress(ValueError):
            if (pixels := wire.read_image(self.messages[-1])).ndim == dimensions:
                stamps, frame = np.array(self.stamps), self.last("header").frame_id
                return replace(self.described(), stamps=stamps, values=pixels, frame=frame)
        encoding = f"is {self.last('encoding')!r:.40}; forca needs rgb8 colour and 16UC1 depth"
        return replace(self.described(), unreadable=encoding)


def _shot(color: _Tap, depth: _Tap, info: _Tap) -> Shot:
    if not info.messages:
        return Shot(color.film(3), depth.film(2))
    size, intrinsics = (info.last("height"), info.last("width")), info.messages[-1]
    return Shot(
        color.film(3), depth.film(2), wire.read_intrinsics(intrinsics), info.last("d"), size
    )


def _joints(message: Any) -> Sequence[float] | None:
    joints = joints_of(message, JOINT_NAMES)
    return joints[0] + joints[1] if joints else None


def _pose(message: Any) -> Sequence[float]:
    p, q = message.pose.position, message.pose.orientation
    return p.x, p.y, p.z, q.x, q.y, q.z, q.w
