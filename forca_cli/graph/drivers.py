"""The upstream launch files that a real cell starts, with their arguments."""

from typing import NamedTuple

from forca_core.config import CellConfig

PROFILE = "848,480,15"
"""At this size a D455 sees from 0.34 m; at 1280x720, only from 0.5 m."""


class Driver(NamedTuple):
    name: str
    package: str
    launch_file: str
    arguments: dict[str, str]
    sends_images: bool = False


def drivers(cell: CellConfig) -> list[Driver]:
    if not (cell.real and cell.drivers == "start"):
        return []
    arm = {
        "ur_type": cell.arm.model,
        "robot_ip": cell.arm.address,
        "initial_joint_controller": cell.topics.controller.rpartition("/")[2],
        "activate_joint_controller": "true",
        "headless_mode": str(cell.arm.headless).lower(),
        "launch_rviz": "false",
        "controller_spawner_timeout": "60",  # Our own nodes start beside it.
    }
    if cell.arm.origins:
        arm["kinematics_params_file"] = cell.arm.kinematics
    started = [Driver("ur_robot_driver", "ur_robot_driver", "ur_control.launch.py", arm)]
    for key in ("camera", "wrist_camera"):
        if camera := getattr(cell, key):
            namespace, _, name = getattr(cell.topics, key).rpartition("/")
            arguments = {
                "camera_namespace": namespace.lstrip("/"),
                "camera_name": name,
                "rgb_camera.color_profile": PROFILE,
                "depth_module.depth_profile": PROFILE,
                "align_depth.enable": "true",
                "enable_sync": "true",
            }
            if camera.serial:
                arguments["serial_no"] = (
                    f"_{camera.serial}"  # The driver's mark for "not a number".
                )
            started.append(Driver(key, "realsense2_camera", "rs_launch.py", arguments, True))
    return started
