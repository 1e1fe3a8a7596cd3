"""The tf tree: what forca adds to it, and what the twin publishes in the drivers' place."""

from forca_core import vec
from forca_core.config import CameraPose, CellConfig
from forca_core.kinematics import BASE, Chain
from forca_core.state import Joints
from forca_core.vec import IDENTITY, ZERO, Rot, Vec
from forca_skills.wire import CAMERA_FRAME, CAMERA_FRAMES, SENSOR_FRAME, WORLD, Transform

R_LINK_OPTICAL: Rot = ((0.0, -1.0, 0.0), (0.0, 0.0, -1.0), (1.0, 0.0, 0.0))
P_LINK_OPTICAL: Vec = (0.0, -0.059, 0.0)
LINKS = (
    "shoulder_link",
    "upper_arm_link",
    "forearm_link",
    "wrist_1_link",
    "wrist_2_link",
    "wrist_3_link",
)
FLYING_LINKS = ("base_link", "shoulder_link", "elbow_link", "wrist_link", "twist_link")

DRIVERS_STATIC: list[Transform] = [
    (WORLD, "base_link", ZERO, IDENTITY),
    ("base_link", "base", ZERO, BASE),
    ("base_link", "base_link_inertia", ZERO, BASE),
    (LINKS[-1], "tool0", ZERO, IDENTITY),
    ("tool0", SENSOR_FRAME, ZERO, IDENTITY),
    ("camera_link", CAMERA_FRAME, P_LINK_OPTICAL, R_LINK_OPTICAL),
]
"""Of the drivers that every cell has."""


def wrist_driver_static(config: CellConfig) -> list[Transform]:
    lens = ("wrist_camera_link", CAMERA_FRAMES["wrist"], P_LINK_OPTICAL, R_LINK_OPTICAL)
    return [lens] if config.wrist_camera else []


def mounts(config: CellConfig) -> list[Transform]:
    """What no driver knows."""
    links = [("tool0", "tool_tip", (0.0, 0.0, config.tool.length), IDENTITY)]
    if "fixed" in config.cameras:
        links.append(_mount(WORLD, "camera_link", config.camera))
    if config.wrist_camera:
        links.append(_mount("tool0", "wrist_camera_link", config.wrist_camera))
    return links


def _mount(parent: str, link: str, camera: CameraPose) -> Transform:
    """A camera hangs from its link: its optical frame already has the driver as a parent."""
    R_link = vec.compose(vec.from_quaternion(camera.quaternion), vec.transpose(R_LINK_OPTICAL))
    return parent, link, vec.sub(camera.position, vec.rotate(R_link, P_LINK_OPTICAL)), R_link


def arm_links(joints: Joints, chain: Chain) -> list[Transform]:
    """The frames of UR's description, which differ from the DH table's by a shift along each axis."""
    return [
        (parent, name, position, vec.compose(tilt, vec.from_rotvec((0.0, 0.0, angle))))
        for parent, name, (position, tilt), angle in zip(
            ("base_link_inertia", *LINKS[:-1]), LINKS, chain.origins, joints, strict=True
        )
    ]
