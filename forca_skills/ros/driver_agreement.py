"""Holds ur_robot_driver's idea of the arm against the cell's file."""

import threading

from forca_core import vec
from forca_core.agreement import description_disagreement, pose_disagreement
from forca_core.config import CellConfig
from forca_core.errors import Halt
from forca_core.kinematics import BASE, chained
from forca_core.state import Joints
from forca_skills import quaternions, topics
from forca_skills.ros.attachment import rivals
from forca_skills.ros.node import GraphNode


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
