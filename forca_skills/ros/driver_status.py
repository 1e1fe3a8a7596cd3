"""What ur_robot_driver says of the robot and of its controllers."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from rclpy.serialization import deserialize_message

from forca_core.config import CellConfig
from forca_core.robot_status import UNHEARD
from forca_skills import topics
from forca_skills.ros.messages import interface
from forca_skills.ros.node import GraphNode

ACTIVE = 3


def streaming_controller(cell: CellConfig) -> str:
    return cell.topics.controller.rpartition("/")[2]


def listen_decoded(node: GraphNode, topic: topics.Topic, hear: Callable[[Any], None]) -> None:
    kind = interface(topic.type)
    node.listen(topic, lambda data: hear(deserialize_message(data, kind)))


def active_among(controllers: Iterable[Any]) -> set[str]:
    return {entry.name for entry in controllers if entry.state.id == ACTIVE}


class StatusWatch:
    """Keeps `status` up with the driver. `poll` takes in the speed scaling, which streams."""

    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self.status, self._lock = UNHEARD, threading.Lock()
        self._scalings = node.inbox(topics.SPEED_SCALING, raw=False)
        ours = streaming_controller(cell)
        listen_decoded(node, topics.ROBOT_MODE, lambda m: self._set(robot_mode=m.mode))
        listen_decoded(node, topics.SAFETY_MODE, lambda m: self._set(safety_mode=m.mode))
        listen_decoded(node, topics.PROGRAM_RUNNING, lambda m: self._set(program_running=m.data))
        listen_decoded(
            node,
            topics.CONTROLLERS,
            lambda m: self._set(controller_active=ours in active_among(m.controllers)),
        )

    def poll(self) -> None:
        if (percent := self._scalings.latest()) and percent.data / 100 != self.status.speed_scale:
            self._set(speed_scale=percent.data / 100)

    def _set(self, **fields: Any) -> None:
        with self._lock:
            self.status = self.status._replace(**fields)
