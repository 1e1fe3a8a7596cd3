"""The graph, declared once. `forca up` and `bringup.launch.py` both start it."""

from typing import NamedTuple

SETTINGS_VARIABLE = "FORCA_NODE_SETTINGS"
PARENT_VARIABLE = "FORCA_NODE_PARENT"


class Node(NamedTuple):
    """`niceness` keeps slow work out of the control loop's way. `told` names its extra settings."""

    name: str
    entry: str
    niceness: int = 0
    told: tuple[str, ...] = ()
    sends_images: bool = False


STAND_INS = (
    Node("twin", "forca_cli.twin.node:TwinNode", told=("hidden",)),
    Node(
        "twin_camera",
        "forca_cli.twin.camera_node:TwinCameraNode",
        15,
        ("hidden",),
        sends_images=True,
    ),
)
"""They take the place of a real cell's drivers, which `drivers.py` declares."""
NODES = (
    *STAND_INS,
    Node("ft_monitor", "forca_skills.nodes.ft_monitor:FtMonitorNode"),
    Node("skills", "forca_skills.nodes.skills:SkillsNode"),
    Node("gripper", "forca_skills.nodes.gripper:GripperNode", 5),
    Node("perception", "forca_skills.nodes.perception:PerceptionNode", 15),
    Node("runner", "forca_agent.nodes.runner:RunnerNode", 2, ("part", "task", "out")),
    Node("recorder", "forca_agent.nodes.recorder:RecorderNode", 10),
    Node("agent", "forca_agent.nodes.agent:AgentNode", 15, ("assignment", "out", "folder", "part")),
)
