"""Service and action calls that a plain thread can wait for."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import QoSProfile

from forca_core.errors import Halt
from forca_skills.ros.messages import Fields, checked, fill, interface, read
from forca_skills.topics import Endpoint

POLL_SECONDS = 0.02
FEEDBACK_QOS = QoSProfile(depth=200)


class Call:
    """One request under way. Its ROS side runs on the executor's thread, which rclpy needs."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.fields: Fields = {}
        self.done = threading.Event()
        self.started = threading.Event()
        """The first feedback, or the result, has come."""
        self.heard = time.monotonic()
        self.cancel: Callable[[], object] = lambda: None

    def finish(self, fields: Fields) -> None:
        self.fields = fields
        self.done.set()
        self.started.set()

    def check_alive(self, patience: float) -> None:
        if time.monotonic() - self.heard > patience:
            raise Halt(
                "fault",
                f"{self._name} has been silent for {patience:g} s: its node is dead or frozen.",
            )

    def wait(self, patience: float, meanwhile: Callable[[], object] = lambda: None) -> Fields:
        """The reply as it came. `patience` counts from the last sign of life."""
        while not self.done.wait(POLL_SECONDS):
            meanwhile()
            self.check_alive(patience)
        return self.fields

    def result(self, patience: float, meanwhile: Callable[[], object] = lambda: None) -> Fields:
        return checked(self.wait(patience, meanwhile))


class Service:
    def __init__(self, node: Node, endpoint: Endpoint) -> None:
        self.name, self._kind, self._node = endpoint.name, interface(endpoint.type), node
        self._client = node.create_client(self._kind, endpoint.name)

    def ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def start(self, fields: Mapping[str, Any] | None = None) -> Call:
        call, request = Call(self.name), fill(self._kind.Request(), fields or {})

        def send() -> None:
            self._client.call_async(request).add_done_callback(
                lambda f: call.finish(read(f.result()))
            )

        self._node.executor.create_task(send)
        return call


class Action:
    def __init__(self, node: Node, endpoint: Endpoint) -> None:
        self.name, self._kind, self._node = endpoint.name, interface(endpoint.type), node
        self._client = ActionClient(
            node, self._kind, endpoint.name, feedback_sub_qos_profile=FEEDBACK_QOS
        )

    def ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def start(
        self,
        fields: Mapping[str, Any] | None = None,
        feedback: Callable[[Fields], None] | None = None,
    ) -> Call:
        call, goal = Call(self.name), fill(self._kind.Goal(), fields or {})
        handles: list[Any] = []
        unwanted = threading.Event()

        def hear(message: Any) -> None:
            call.heard = time.monotonic()
            call.started.set()
            if feedback:
                feedback(read(message.feedback))

        def pass_on_cancel() -> None:
            if unwanted.is_set() and handles:
                handles.pop().cancel_goal_async()

        def accepted(future: Any) -> None:
            handles.append(handle := future.result())
            handle.get_result_async().add_done_callback(
                lambda f: call.finish(read(f.result().result))
            )
            pass_on_cancel()

        def cancel() -> None:
            if not unwanted.is_set():
                unwanted.set()
                self._node.executor.create_task(pass_on_cancel)

        call.cancel = cancel
        self._node.executor.create_task(
            lambda: self._client.send_goal_async(goal, hear).add_done_callback(accepted)
        )
        return call
