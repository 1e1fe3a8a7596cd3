"""What the monitor's and the skills' nodes need of any robot's own software."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from forca_core.robot_status import RobotStatus
from forca_core.state import Joints, Problem
from forca_skills.ros.node import GraphNode
from forca_skills.sample import Sample
from forca_skills.topics import Topic

BACKLOG = 50


class Intake(ABC):
    """Its streams, as one sample a period."""

    status = RobotStatus()

    @abstractmethod
    def samples(self, seconds: float) -> Iterator[Sample]:
        """Those that are due, after waiting at most `seconds` for one."""

    @abstractmethod
    def silence(self, stamp: float) -> Sample:
        """What to say when none has come."""

    @property
    @abstractmethod
    def sensed_at(self) -> float:
        """When the last sample's readings were sent, on the wall clock."""


class Driver(ABC):
    """All but its streams."""

    @abstractmethod
    def verify(self, joints: Joints, *, at_reset: bool) -> None:
        """Raises a fault unless a real robot, at rest, is the one in the cell's file.

        `at_reset`, nothing touches it and its fingers are empty.
        """

    def require_permit(self) -> None:  # noqa: B027
        """Raises a fault if the robot has not been commissioned."""

    def admit_lone_goal(self) -> None:  # noqa: B027
        """Refuses if a goal from outside a rollout, which has no map, must not move this robot."""

    def follow(self, problem: Problem) -> None:  # noqa: B027
        """Called with every state's problem."""

    def recover(self, problem: Problem) -> None:  # noqa: B027
        """A person has cleared the fault, and this problem is left."""

    def hand_back(self) -> None:  # noqa: B027
        """forca is leaving."""


def rivals(node: GraphNode, *ours_alone: Topic) -> str:
    for name in map(node.resolve, ours_alone):
        if (count := node.node.count_publishers(name)) > 1:
            return (
                f"{count} nodes publish {name}. Stop the other driver, stand-in, replay or "
                "commander, or give it another ROS_DOMAIN_ID."
            )
    return ""
