"""The twin's publishers, which fail as its faults say."""

from collections.abc import Mapping
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks

from forca_sim.faults import HEALTHY, Faults, Stream
from forca_skills.ros.messages import interface
from forca_skills.ros.node import GraphNode, qos
from forca_skills.topics import Topic

NO_EVENTS = PublisherEventCallbacks(use_default_callbacks=False)
"""The executor would wait on them, and crash when their publisher is replaced."""


class Outlets:
    def __init__(self, node: GraphNode, streams: Mapping[Topic, Stream]) -> None:
        self._node, self._streams, self._faults = node.node, streams, HEALTHY
        self._publishers: dict[Topic, Any] = {}

    def adopt(self, faults: Faults) -> None:
        """A publisher whose kind changes is made anew, and so forgets what it had latched."""
        before, self._faults = self._faults, faults
        for topic, stream in self._streams.items():
            changed = (stream in faults.best_effort) != (stream in before.best_effort)
            if topic in self._publishers and not changed:
                continue
            if changed and topic in self._publishers:
                self._node.destroy_publisher(self._publishers[topic])
            kind = topic._replace(delivery="stream") if stream in faults.best_effort else topic
            self._publishers[topic] = self._node.create_publisher(
                interface(topic.type),
                topic.name,
                qos(kind, 5, writing=True),
                event_callbacks=NO_EVENTS,
            )

    def wanted(self, topic: Topic) -> bool:
        return bool(self._publishers[topic].get_subscription_count())

    def send(self, topic: Topic, data: bytes) -> None:
        if self._streams[topic] not in self._faults.silent:
            self._publishers[topic].handle.publish_raw(data)
