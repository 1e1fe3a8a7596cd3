"""The topics that exist only for viewers.

Every message holds the whole of its picture: after a seek, a viewer has only each topic's last one.
"""

from collections.abc import Callable

from forca_skills.topics import Topic

Write = Callable[[Topic, int, bytes], None]

_MARKER, _MARKERS = "visualization_msgs/msg/Marker", "visualization_msgs/msg/MarkerArray"
_CLOUD = "sensor_msgs/msg/PointCloud2"

ROBOT = Topic("", _MARKERS, "latched", "/recorded/display/robot")
FINGERS = Topic("", _MARKERS, "latched", "/recorded/display/fingers")
FORCE = Topic("", _MARKER, "stream", "/recorded/display/force")
PLANNED_PATH = Topic("", _MARKER, "latched", "/recorded/display/planned_path")
ACTUAL_PATH = Topic("", _MARKER, "latched", "/recorded/display/actual_path")
SCENE = Topic("", _CLOUD, "latched", "/recorded/display/scene")
WRIST_SCENE = Topic("", _CLOUD, "latched", "/recorded/display/wrist_scene")
LOG = Topic("", "rcl_interfaces/msg/Log", "reliable", "/recorded/log")
