"""The hot path's own loop. A stock executor costs three times the CPU, and a millisecond, per message."""

from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.qos import QoSProfile


class _Unspun(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, entity: object) -> bool:
        return False


class Inbox:
    """A subscription that its owner empties. Use it from one thread."""

    def __init__(self, node: Node, kind: Any, name: str, qos: QoSProfile, *, raw: bool) -> None:
        self._subscription = node.create_subscription(
            kind, name, print, qos, callback_group=_Unspun()
        )
        self._handle, self._kind, self._raw = self._subscription.handle, kind, raw
        self._wait_set = _rclpy.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
        self.sent_ns = 0
        """When the message last taken was published, on the wall clock."""
        self.came_ns = 0
        """When it arrived, on this machine's."""

    def wait(self, seconds: float) -> bool:
        """Until there is a message (True), or the time is up."""
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._handle)
        self._wait_set.wait(int(seconds * 1e9))
        return bool(self._wait_set.is_ready("subscription", 0))

    def __iter__(self) -> Iterator[Any]:
        while taken := self._handle.take_message(self._kind, self._raw):
            self.sent_ns, self.came_ns = (
                taken[1]["source_timestamp"],
                taken[1]["received_timestamp"],
            )
            yield taken[0]

    def latest(self) -> Any:
        """The newest waiting message, or None. Older ones are dropped."""
        message = None
        for message in self:  # noqa: B007
            pass
        return message
