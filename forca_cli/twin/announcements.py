"""What the driver latches: its modes, its controllers and its description of the arm."""

from collections.abc import Iterator

from rclpy.serialization import serialize_message

from forca_core.arms import ARMS, JOINT_NAMES
from forca_core.config import CellConfig
from forca_core.kinematics import nominal_origins
from forca_sim.faults import Faults
from forca_sim.scene import spaced
from forca_skills import frames, topics
from forca_skills.ros.driver_status import ACTIVE, streaming_controller
from forca_skills.ros.messages import interface

INACTIVE = 2
RIVAL = "scaled_joint_trajectory_controller"
"""The driver's own first choice, which holds the arm while ours is inactive."""
STATUS = (topics.ROBOT_MODE, topics.SAFETY_MODE, topics.PROGRAM_RUNNING, topics.CONTROLLERS)


def statuses(cell: CellConfig, faults: Faults) -> Iterator[tuple[topics.Topic, bytes]]:
    status = faults.status
    activity = {
        streaming_controller(cell): status.controller_active,
        RIVAL: status.program_running and not status.controller_active,
    }
    entry = interface("controller_manager_msgs/msg/NamedLifecycleState")
    state = interface("lifecycle_msgs/msg/State")
    controllers = [
        entry(name=name, state=state(id=ACTIVE if active else INACTIVE))
        for name, active in activity.items()
    ]
    for topic, fields in (
        (topics.SAFETY_MODE, {"mode": status.safety_mode}),
        (topics.ROBOT_MODE, {"mode": status.robot_mode}),
        (topics.PROGRAM_RUNNING, {"data": status.program_running}),
        (topics.CONTROLLERS, {"controllers": controllers}),
    ):
        yield topic, serialize_message(interface(topic.type)(**fields))


def description(cell: CellConfig, faults: Faults) -> str:
    """A URDF of the joints alone."""
    links = ARMS[faults.described_as or cell.arm.model]
    origins = (not faults.described_as and cell.arm.origins) or nominal_origins(links)
    names = ("base_link_inertia", *frames.LINKS)
    joints = "".join(
        f'<joint name="{name}" type="continuous"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{spaced(origin[:3])}" rpy="{spaced(origin[3:])}"/><axis xyz="0 0 1"/></joint>'
        for name, parent, child, origin in zip(JOINT_NAMES, names, names[1:], origins, strict=False)
    )
    bodies = "".join(f'<link name="{name}"/>' for name in names)
    return f'<robot name="twin">{bodies}{joints}</robot>'
