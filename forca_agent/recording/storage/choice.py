"""Which storage writes the bags."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from forca_agent.recording.storage.base import Storage
from forca_agent.recording.storage.built_in import BuiltInStorage

MESSAGE_PACKAGES = {
    "forca_msgs",
    "geometry_msgs",
    "rcl_interfaces",
    "sensor_msgs",
    "std_msgs",
    "tf2_msgs",
    "visualization_msgs",
}


@cache
def installed_storage() -> Callable[[Path], Storage]:
    """rosbag2's, where it can write a whole bag.

    It looks each definition up in the ament index, and stores an empty one where it finds none, as
    it would for `forca_msgs` in lockstep outside a workspace. No viewer could decode that.
    """
    try:
        from forca_agent.recording.storage.rosbag2 import Rosbag2Storage, finds  # noqa: PLC0415
    except ImportError:
        return BuiltInStorage
    return Rosbag2Storage if finds(MESSAGE_PACKAGES) else BuiltInStorage
