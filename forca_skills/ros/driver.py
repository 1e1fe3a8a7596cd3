"""ur_robot_driver beyond its streams: its status, its controllers, and its idea of the arm."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.serialization import deserialize_message

from forca_core import vec
from forca_core.agreement import description_disagreement, pose_disagreement
from forca_core.config import CellConfig
from forca_core.errors import Halt
from forca_core.kinematics import BASE, chained
from forca_core.robot_status import UNHEARD
from forca_core.state import Joints, Problem
from forca_skills import quaternions, topics
from forca_skills.push_record import push_status
from forca_skills.ros.attachment import Driver, rivals
from forca_skills.ros.calls import Call
from forca_skills.ros.messages import interface
from forca_skills.ros.node import GraphNode

ACTIVE = 3
STRICT = 2
SWITCH_SECONDS = 1.0
MOTION_CONTROLLERS = {
    "scaled_joint_trajectory_controller",
    "joint_trajectory_controller",
    "passthrough_trajectory_controller",
    "forward_position_controller",
    "forward_velocity_controller",
    "forward_effort_controller",
    "force_mode_controller",
    "freedrive_mode_controller",
}


def streaming_controller(cell: CellConfig) -> str:
    return cell.topics.controller.rpartition("/")[2]


def _listen(node: GraphNode, topic: topics.Topic, hear: Callable[[Any], None]) -> None:
    kind = interface(topic.type)
    node.listen(topic, lambda data: hear(deserialize_message(data, kind)))


def _active(activity: Any) -> set[str]:
    return {entry.name for entry in activity.controllers if entry.state.id == ACTIVE}


class StatusWatch:
    """Keeps `status` up with the driver. `poll` takes in the speed scaling, which streams."""

    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self.status, self._lock = UNHEARD, threading.Lock()
        self._scalings = node.inbox(topics.SPEED_SCALING, raw=False)
        ours = streaming_controller(cell)
        _listen(node, topics.ROBOT_MODE, lambda m: self._set(robot_mode=m.mode))
        _listen(node, topics.SAFETY_MODE, lambda m: self._set(safety_mode=m.mode))
        _listen(node, topics.PROGRAM_RUNNING, lambda m: self._set(program_running=m.data))
        _listen(node, topics.CONTROLLERS, lambda m: self._set(controller_active=ours in _active(m)))

    def poll(self) -> None:
        if (percent := self._scalings.latest()) and percent.data / 100 != self.status.speed_scale:
            self._set(speed_scale=percent.data / 100)

    def _set(self, **fields: Any) -> None:
        with self._lock:
            self.status = self.status._replace(**fields)


class Controllers:
    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self._ours, self._active = streaming_controller(cell), set[str]()
        self._displaced: list[str] = []
        self._switch = node.service(topics.SWITCH_CONTROLLER)
        _listen(node, topics.CONTROLLERS, self._hear)

    def activate(self) -> Call:
        """The streaming controller takes over, and holds the arm where it is."""
        self._displaced = sorted(self._active & MOTION_CONTROLLERS - {self._ours})
        return self._exchange([self._ours], self._displaced)

    def hand_back(self) -> Call | None:
        """Left active, it would keep our last target, with nobody to drop it after a stop."""
        return self._exchange(self._displaced, [self._ours]) if self._ours in self._active else None

    def _exchange(self, on: list[str], off: list[str]) -> Call:
        return self._switch.start(
            {"activate_controllers": on, "deactivate_controllers": off, "strictness": STRICT}
        )

    def _hear(self, activity: Any) -> None:
        self._active = _active(activity)


class Agreement:
    """Whether these drivers are the cell's arm, and forca's alone."""

    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self._node, self._cell, self._lock = node, cell, threading.Lock()
        self._poses = node.inbox(topics.TCP_POSE, raw=False)
        self._descriptions = node.inbox(topics.DESCRIPTION, raw=False)
        self._description: str | None = None

    def verify(self, joints: Joints) -> None:
        """Raises a fault if not. The arm must be at rest, at `joints`."""
        with self._lock:
            if (
                reason := rivals(self._node, topics.RAW_WRENCH, topics.COMMANDS)
                or self._by_description()
                or self._by_pose(joints)
            ):
                raise Halt("fault", reason)

    def _by_description(self) -> str:
        if self._description is None:
            self._descriptions.wait(self._cell.timeouts.runner)
        if message := self._descriptions.latest():
            self._description = message.data
        if self._description is None:
            return self._missing(topics.DESCRIPTION)
        return description_disagreement(self._cell.chain, self._description)

    def _by_pose(self, joints: Joints) -> str:
        self._poses.latest()
        self._poses.wait(self._cell.timeouts.runner)
        if (message := self._poses.latest()) is None:
            return self._missing(topics.TCP_POSE)
        p, q = message.pose.position, message.pose.orientation
        if not 0.9 < q.x**2 + q.y**2 + q.z**2 + q.w**2 < 1.1:
            return f"The pose on {self._node.resolve(topics.TCP_POSE)} has no orientation."
        pose = (p.x, p.y, p.z), quaternions.from_quaternion((q.x, q.y, q.z, q.w))
        if message.header.frame_id in ("base_link", "world"):
            pose = chained((vec.ZERO, BASE), pose)
        return pose_disagreement(self._cell.chain, joints, pose)

    def _missing(self, topic: topics.Topic) -> str:
        return (
            f"Nothing arrives on {self._node.resolve(topic)}, so forca cannot check its "
            "kinematics against the robot's. Check `topics` in the cell's file."
        )


class UrDriver(Driver):
    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self._cell, self._controllers = cell, Controllers(node, cell)
        self._agreement = Agreement(node, cell) if cell.real else None
        self._attached = cell.real and cell.drivers == "attach"
        self._switch_at = math.inf if cell.real and not self._attached else 0.0
        """When to activate the streaming controller: only until the robot has once been ready."""

    def follow(self, problem: Problem) -> None:
        """It takes over, but not at once: as its program starts, the driver is switching too."""
        if self._switch_at == math.inf:
            return
        now = time.monotonic()
        if not problem:
            self._switch_at = math.inf
        elif problem != Problem.CONTROLLER_INACTIVE or not self._switch_at:
            self._switch_at = now + SWITCH_SECONDS
        elif now > self._switch_at:
            self._switch_at = now + SWITCH_SECONDS
            self._controllers.activate()

    def require_permit(self) -> None:
        # The guard yields along the wrench, so no motion is safe before its sign is known.
        if self._cell.real and (push := push_status(self._cell)).level != "ok":
            raise Halt("fault", push.text)

    def verify(self, joints: Joints, *, at_reset: bool) -> None:
        assert self._agreement
        self._agreement.verify(joints)

    def recover(self, problem: Problem) -> None:
        if problem == Problem.CONTROLLER_INACTIVE:
            reply = self._controllers.activate().wait(self._cell.timeouts.runner)
            if not reply["ok"]:
                raise Halt("fault", f"The streaming controller stays inactive: {reply['message']}")

    def hand_back(self) -> None:
        if self._attached and (call := self._controllers.hand_back()):
            call.done.wait(SWITCH_SECONDS)
