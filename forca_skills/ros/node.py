"""One process's place in the graph."""

import contextlib
import os
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import rclpy
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_system_default
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from forca_core.errors import Halt, system_fault
from forca_skills.ros.calls import FEEDBACK_QOS, Action, Service
from forca_skills.ros.inbox import Inbox
from forca_skills.ros.messages import Fields, attempt, fill, interface, read
from forca_skills.settings import REMAPPINGS_VARIABLE
from forca_skills.topics import Endpoint, Topic

Reply = Mapping[str, Any] | None
RELIABLE_DEPTH = 100
RESULT_SECONDS = 15
"""How long finished goals are kept. Every status message lists them all."""


class Goal:
    """An action's goal, as the thread that works on it sees it."""

    def __init__(self, handle: Any, kind: Any) -> None:
        self._handle, self._kind = handle, kind
        self.fields = read(handle.request)
        self.cancel = threading.Event()
        self.on_cancel: Callable[[], None] = lambda: None

    def feedback(self, **fields: Any) -> None:
        self._handle.publish_feedback(fill(self._kind.Feedback(), fields))


class GraphNode:
    """Slow things run on an executor's thread, and each request on its own; `run` has the main one."""

    def __init__(self, name: str, namespace: str = "forca") -> None:
        rules = os.environ.get(REMAPPINGS_VARIABLE, "").split()
        arguments = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        self.node = Node(name, namespace=namespace, start_parameter_services=False)
        self.log = self.node.get_logger()
        self.stopping = threading.Event()
        self._goals: dict[bytes, Goal] = {}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def run(self) -> None:
        """Work until `stopping` is set. Goals under way are then cancelled, and may finish."""
        self.stopping.wait()
        for goal in list(self._goals.values()):
            goal.cancel.set()

    def close(self, grace: float = 4.0) -> None:
        pause = threading.Event()
        for _ in range(int(grace / 0.05)):
            pause.wait(0.05)
            if not self._goals:
                break
        pause.wait(0.05)  # For the last result to leave.
        self._executor.shutdown()
        self._spinner.join(1.0)
        self.node.destroy_node()
        rclpy.shutdown()

    def resolve(self, topic: Topic) -> str:
        """Its name in this cell."""
        return str(self.node.resolve_topic_name(topic.name))

    def publisher(self, topic: Topic, depth: int = RELIABLE_DEPTH) -> Callable[[bytes], None]:
        publish: Callable[[bytes], None] = self.node.create_publisher(
            interface(topic.type), topic.name, qos(topic, depth, writing=True)
        ).handle.publish_raw
        return publish

    def inbox(self, topic: Topic, depth: int = 1, *, raw: bool = True) -> Inbox:
        return Inbox(self.node, interface(topic.type), topic.name, qos(topic, depth), raw=raw)

    def listen(self, topic: Topic, hear: Callable[[bytes], None]) -> None:
        self.node.create_subscription(
            interface(topic.type), topic.name, hear, qos(topic, RELIABLE_DEPTH), raw=True
        )
        self._executor.wake()

    def service(self, endpoint: Endpoint) -> Service:
        return Service(self.node, endpoint)

    def action(self, endpoint: Endpoint) -> Action:
        return Action(self.node, endpoint)

    def await_peers(
        self, peers: Iterable[Service | Action], meanwhile: Callable[[], None] = lambda: None
    ) -> bool:
        """False if this node is told to stop first."""
        for peer in peers:
            while not peer.ready():
                meanwhile()
                if self.stopping.wait(0.02):
                    return False
        return True

    def serve(self, endpoint: Endpoint, work: Callable[[Fields], Reply]) -> None:
        async def respond(request: Any, response: Any) -> Any:
            return fill(response, await self._in_thread(lambda: work(read(request))))

        self.node.create_service(
            interface(endpoint.type),
            endpoint.name,
            respond,
            callback_group=ReentrantCallbackGroup(),
        )

    def serve_action(self, endpoint: Endpoint, work: Callable[[Goal], Reply]) -> None:
        kind = interface(endpoint.type)

        def accept(handle: Any) -> None:
            self._goals[bytes(handle.goal_id.uuid)] = Goal(handle, kind)
            handle.execute()

        def cancel(handle: Any) -> CancelResponse:
            if goal := self._goals.get(bytes(handle.goal_id.uuid)):
                goal.cancel.set()
                goal.on_cancel()
            return CancelResponse.ACCEPT

        async def execute(handle: Any) -> Any:
            key = bytes(handle.goal_id.uuid)
            fields = await self._in_thread(lambda: work(self._goals[key]))
            if handle.is_cancel_requested:
                handle.canceled()
            else:
                (handle.succeed if fields["status"] == "completed" else handle.abort)()
            del self._goals[key]
            return fill(kind.Result(), fields)

        ActionServer(
            self.node, kind, endpoint.name, execute,
            callback_group=ReentrantCallbackGroup(),
            handle_accepted_callback=accept,
            cancel_callback=cancel,
            feedback_pub_qos_profile=FEEDBACK_QOS,
            result_timeout=RESULT_SECONDS,
        )  # fmt: skip

    def _in_thread(self, work: Callable[[], Reply]) -> Future:
        future = Future()

        def guarded() -> Reply:
            try:
                return attempt(work)
            except OSError as error:
                raise system_fault(error) from None
            except Exception as error:
                self.log.error(traceback.format_exc())
                raise Halt("fault", f"{self.node.get_name()} failed: {error!r}") from error

        def finish() -> None:
            future.set_result(attempt(guarded))
            self._executor.wake()

        threading.Thread(target=finish, daemon=True).start()
        return future

    def _spin(self) -> None:
        try:
            with contextlib.suppress(ExternalShutdownException):
                self._executor.spin()
        finally:
            self.stopping.set()


def qos(topic: Topic, depth: int, *, writing: bool = False) -> QoSProfile:
    """Readers of streams are best effort, so that they match any driver's writer."""
    match topic.delivery:
        case "driver" if writing:
            return qos_profile_system_default
        case "command" if writing:
            return QoSProfile(depth=1)
        case "reliable":
            return QoSProfile(depth=depth)
        case "latched":
            return QoSProfile(
                depth=1 if writing else depth, durability=DurabilityPolicy.TRANSIENT_LOCAL
            )
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
