"""The graph as a window sees it. Nothing here waits, and nothing calls back from another thread."""

import time
from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from forca_core.state import State
from forca_skills import operator, topics, wire
from forca_skills.ros.inbox import Inbox
from forca_skills.ros.messages import Fields, fill, interface, read
from forca_skills.topics import Endpoint, Topic

SERVICES = (
    topics.STOP,
    topics.CLEAR_FAULT,
    topics.ACKNOWLEDGE_GRIPPER,
    topics.HOME_GRIPPER,
    operator.START,
    operator.CANCEL,
    operator.ANSWER,
    operator.RETREAT,
)
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_QOS = {
    topics.STATE: QoSProfile(depth=250, reliability=ReliabilityPolicy.BEST_EFFORT),
    topics.HALTS: QoSProfile(depth=100),
    operator.PROGRESS: QoSProfile(depth=500),
    operator.QUESTION: _LATCHED,
    operator.FORCE_LIMIT: _LATCHED,
}


class Request:
    def __init__(self, future: Any) -> None:
        self._future, self.sent = future, time.monotonic()

    def reply(self) -> tuple[bool, str] | None:
        """Whether it was done, and what the service said. None until it has answered."""
        if not self._future.done():
            return None
        fields = read(self._future.result())
        if "success" in fields:
            return fields["success"], fields["message"]
        return fields["status"] == "completed", fields["reason"]


class Link:
    """Someone else spins `node`. In rqt other plugins share it, and may keep its executor busy, so
    only replies pass through that: requests leave at once, and topics are read from their queues.
    """

    def __init__(self, node: Node) -> None:
        self._node, others, group = node, set(node.subscriptions), ReentrantCallbackGroup()
        self.domain: int = node.context.get_domain_id()
        self._inboxes = {
            topic: Inbox(node, interface(topic.type), topic.name, qos, raw=topic is topics.STATE)
            for topic, qos in _QOS.items()
        }
        self._subscriptions = set(node.subscriptions) - others
        self._clients = {
            service: node.create_client(interface(service.type), service.name, callback_group=group)
            for service in SERVICES
        }

    @property
    def alive(self) -> bool:
        return bool(self._node.context.ok())

    def serves(self, service: Endpoint) -> bool:
        return bool(self._clients[service].service_is_ready())

    def send(self, service: Endpoint, **fields: Any) -> Request:
        client = self._clients[service]
        return Request(client.call_async(fill(client.srv_type.Request(), fields)))

    def news(self, topic: Topic) -> Iterator[Fields]:
        return map(read, self._inboxes[topic])

    def states(self) -> list[State]:
        return [wire.read_tool_state(data)[0] for data in self._inboxes[topics.STATE]]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        for client in self._clients.values():
            self._node.destroy_client(client)
