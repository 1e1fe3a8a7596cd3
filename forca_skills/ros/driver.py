"""ur_robot_driver as the skills node uses it: taking the arm over, and handing it back."""

import math
import time
from typing import Any

from forca_core.config import CellConfig
from forca_core.errors import Halt
from forca_core.state import Joints, Problem
from forca_skills import topics
from forca_skills.push_record import push_status
from forca_skills.ros.attachment import Driver
from forca_skills.ros.calls import Call
from forca_skills.ros.driver_agreement import Agreement
from forca_skills.ros.driver_status import active_among, listen_decoded, streaming_controller
from forca_skills.ros.node import GraphNode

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


class Controllers:
    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        self._ours, self._active = streaming_controller(cell), set[str]()
        self._displaced: list[str] = []
        self._switch = node.service(topics.SWITCH_CONTROLLER)
        listen_decoded(node, topics.CONTROLLERS, self._hear)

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
        self._active = active_among(activity.controllers)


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
