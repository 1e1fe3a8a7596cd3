"""Slow topics, with their messages as dictionaries."""

from collections.abc import Callable
from typing import Any

from rclpy.serialization import deserialize_message, serialize_message

from forca_skills.ros.messages import Fields, fill, interface, read
from forca_skills.ros.node import GraphNode
from forca_skills.topics import Topic


def plain_publisher(node: GraphNode, topic: Topic) -> Callable[..., None]:
    kind, publish = interface(topic.type), node.publisher(topic)

    def send(**fields: Any) -> None:
        # A NUL would end a string early, and hide the rest from its reader.
        clean = {
            name: v.replace("\0", "\ufffd") if isinstance(v, str) else v
            for name, v in fields.items()
        }
        publish(serialize_message(fill(kind(), clean)))

    return send


def listen_plainly(node: GraphNode, topic: Topic, hear: Callable[[Fields], None]) -> None:
    kind = interface(topic.type)
    node.listen(topic, lambda data: hear(read(deserialize_message(data, kind))))
