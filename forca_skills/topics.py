"""The graph's topics, services and actions. Those of the person are in `operator.py`."""

from typing import Literal, NamedTuple

from forca_core.config import CellConfig


class Topic(NamedTuple):
    """`recorded` is its name in a bag. No node listens there, so a replay can move nothing."""

    name: str
    type: str
    delivery: Literal["driver", "stream", "command", "reliable", "latched"]
    recorded: str = ""


class Endpoint(NamedTuple):
    name: str
    type: str


_CAMERA, _WRIST = "/camera/camera", "/wrist_camera/wrist_camera"
_IMAGE, _COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_WRENCH, _TF = "geometry_msgs/msg/WrenchStamped", "tf2_msgs/msg/TFMessage"
_INFO, _ARRAY = "sensor_msgs/msg/CameraInfo", "std_msgs/msg/Float64MultiArray"

# The drivers' own.
JOINTS = Topic("/joint_states", "sensor_msgs/msg/JointState", "driver", "/recorded/joint_states")
RAW_WRENCH = Topic(
    "/force_torque_sensor_broadcaster/wrench", _WRENCH, "driver", "/recorded/wrench_raw"
)
COMMANDS = Topic(
    "/forward_position_controller/commands", _ARRAY, "command", "/recorded/joint_commands"
)
TCP_POSE = Topic("/tcp_pose_broadcaster/pose", "geometry_msgs/msg/PoseStamped", "driver")
SPEED_SCALING = Topic(
    "/speed_scaling_state_broadcaster/speed_scaling", "std_msgs/msg/Float64", "driver"
)
PROGRAM_RUNNING = Topic(
    "/io_and_status_controller/robot_program_running", "std_msgs/msg/Bool", "latched"
)
ROBOT_MODE = Topic(
    "/io_and_status_controller/robot_mode", "ur_dashboard_msgs/msg/RobotMode", "latched"
)
SAFETY_MODE = Topic(
    "/io_and_status_controller/safety_mode", "ur_dashboard_msgs/msg/SafetyMode", "latched"
)
DESCRIPTION = Topic("/robot_description", "std_msgs/msg/String", "latched")
CONTROLLERS = Topic(
    "/controller_manager/activity",
    "controller_manager_msgs/msg/ControllerManagerActivity",
    "latched",
)
SWITCH_CONTROLLER = Endpoint(
    "/controller_manager/switch_controller", "controller_manager_msgs/srv/SwitchController"
)
COLOR = Topic(f"{_CAMERA}/color/image_raw", _IMAGE, "driver")
COLOR_INFO = Topic(f"{_CAMERA}/color/camera_info", _INFO, "driver", "/recorded/camera/camera_info")
DEPTH = Topic(f"{_CAMERA}/aligned_depth_to_color/image_raw", _IMAGE, "driver")
DEPTH_INFO = Topic(f"{_CAMERA}/aligned_depth_to_color/camera_info", _INFO, "driver")
WRIST_COLOR = Topic(f"{_WRIST}/color/image_raw", _IMAGE, "driver")
WRIST_INFO = Topic(
    f"{_WRIST}/color/camera_info", _INFO, "driver", "/recorded/wrist_camera/camera_info"
)
WRIST_DEPTH = Topic(f"{_WRIST}/aligned_depth_to_color/image_raw", _IMAGE, "driver")
TF = Topic("/tf", _TF, "reliable", "/tf")
TF_STATIC = Topic("/tf_static", _TF, "latched", "/tf_static")
ZERO_SENSOR = Endpoint("/io_and_status_controller/zero_ftsensor", "std_srvs/srv/Trigger")

# A flight stack's.
_POSE = "geometry_msgs/msg/PoseStamped"
ODOMETRY = Topic("/flight/odometry", "nav_msgs/msg/Odometry", "driver", "/recorded/odometry")
ARM_JOINTS = Topic("/flight/joint_states", JOINTS.type, "driver", JOINTS.recorded)
THRUST = Topic("/flight/thrust", _WRENCH, "driver", "/recorded/thrust")
THROTTLE = Topic("/flight/throttle", "std_msgs/msg/Float64", "driver", "/recorded/throttle")
POSE_SETPOINT = Topic("/flight/setpoint", _POSE, "command", "/recorded/pose_setpoints")
ARM_COMMANDS = Topic("/flight/joint_commands", _ARRAY, "command", COMMANDS.recorded)

# forca's.
STATE = Topic("/forca/ft_monitor/state", "forca_msgs/msg/ToolState", "stream")
SETPOINT = Topic(
    "/forca/skills/setpoint", "forca_msgs/msg/Setpoint", "stream", "/recorded/setpoints"
)
HEARTBEAT = Topic("/forca/runner/heartbeat", "std_msgs/msg/Empty", "stream")
EVENTS = Topic("/forca/events", "forca_msgs/msg/Event", "reliable", "/recorded/events")
HALTS = Topic("/forca/skills/halts", "forca_msgs/msg/Event", "reliable")
FINGERS = Topic("/forca/gripper/fingers", "forca_msgs/msg/Fingers", "stream", "/recorded/fingers")
JPEG = Topic(
    "/forca/perception/color/compressed",
    _COMPRESSED,
    "reliable",
    "/recorded/camera/color/compressed",
)
DEPTH_PNG = Topic(
    "/forca/perception/depth/compressed",
    _COMPRESSED,
    "reliable",
    "/recorded/camera/depth/compressed",
)
WRIST_JPEG = Topic(
    "/forca/perception/wrist_color/compressed",
    _COMPRESSED,
    "reliable",
    "/recorded/wrist_camera/color/compressed",
)
WRIST_DEPTH_PNG = Topic(
    "/forca/perception/wrist_depth/compressed",
    _COMPRESSED,
    "reliable",
    "/recorded/wrist_camera/depth/compressed",
)


class CameraTopics(NamedTuple):
    color: Topic
    depth: Topic
    info: Topic
    jpeg: Topic
    depth_png: Topic


CAMERAS = {
    "fixed": CameraTopics(COLOR, DEPTH, COLOR_INFO, JPEG, DEPTH_PNG),
    "wrist": CameraTopics(WRIST_COLOR, WRIST_DEPTH, WRIST_INFO, WRIST_JPEG, WRIST_DEPTH_PNG),
}

# Only in bags.
WRENCH = Topic("", _WRENCH, "stream", "/recorded/wrench")
TOOL_POSE = Topic("", "geometry_msgs/msg/PoseStamped", "stream", "/recorded/tool_pose")
SOURCE = Topic("", "std_msgs/msg/String", "latched", "/recorded/program")

ZERO = Endpoint("/forca/ft_monitor/zero", "forca_msgs/srv/Zero")
OBSERVE = Endpoint("/forca/perception/observe", "forca_msgs/srv/Observe")
MOVE = Endpoint("/forca/skills/move", "forca_msgs/action/Move")
TRAVEL = Endpoint("/forca/skills/travel", "forca_msgs/action/Travel")
PROBE = Endpoint("/forca/skills/probe", "forca_msgs/action/Probe")
STRIKE = Endpoint("/forca/skills/strike", "forca_msgs/action/Strike")
SERVO = Endpoint("/forca/skills/servo", "forca_msgs/action/Servo")
ENGAGE = Endpoint("/forca/skills/engage", "forca_msgs/srv/Engage")
RELEASE = Endpoint("/forca/skills/release", "forca_msgs/srv/Release")
TIGHTEN = Endpoint("/forca/skills/tighten", "forca_msgs/srv/Tighten")
SET_OBSTACLES = Endpoint("/forca/skills/set_obstacles", "forca_msgs/srv/SetObstacles")
STOP = Endpoint("/forca/skills/stop", "std_srvs/srv/Trigger")
VERIFY = Endpoint("/forca/skills/verify", "std_srvs/srv/Trigger")
CLEAR_FAULT = Endpoint("/forca/skills/clear_fault", "std_srvs/srv/Trigger")
GRIP = Endpoint("/forca/gripper/grip", "forca_msgs/action/Grip")
HOME_GRIPPER = Endpoint("/forca/gripper/home", "std_srvs/srv/Trigger")
ACKNOWLEDGE_GRIPPER = Endpoint("/forca/gripper/acknowledge", "std_srvs/srv/Trigger")
RECORD = Endpoint("/forca/recorder/record", "forca_msgs/srv/Record")
RESET = Endpoint("/forca/cell/reset", "std_srvs/srv/Trigger")
PREPARE = Endpoint("/forca/runner/prepare", "forca_msgs/action/Prepare")
RUN_PROGRAM = Endpoint("/forca/runner/run_program", "forca_msgs/action/RunProgram")
RUN_TASK = Endpoint("/forca/agent/run_task", "forca_msgs/action/RunTask")

_SENSED = {"arm": (JOINTS, RAW_WRENCH), "aerial": (ARM_JOINTS, THRUST)}
"""What `topics.joints` and `topics.wrench` name."""


def remappings(cell: CellConfig) -> dict[str, str]:
    """From the drivers' names above to the cell's own, where those differ."""
    own = cell.topics
    joints, wrench = _SENSED[cell.body]
    names = {
        joints.name: own.joints,
        wrench.name: own.wrench,
        ODOMETRY.name: own.odometry,
        THROTTLE.name: own.throttle,
        POSE_SETPOINT.name: own.setpoint,
        ARM_COMMANDS.name: own.joint_commands,
        TCP_POSE.name: own.tcp_pose,
        SPEED_SCALING.name: own.speed_scaling,
        DESCRIPTION.name: own.description,
    }
    groups: list[tuple[str, list[Topic | Endpoint]]] = [
        (own.controller, [COMMANDS]),
        (own.controller_manager, [CONTROLLERS, SWITCH_CONTROLLER]),
        (own.status, [PROGRAM_RUNNING, ROBOT_MODE, SAFETY_MODE, ZERO_SENSOR]),
    ]
    for node, members in groups:
        names |= {m.name: f"{node}/{m.name.rpartition('/')[2]}" for m in members}
    for usual, node, streams in (
        (_CAMERA, own.camera, (COLOR, COLOR_INFO, DEPTH, DEPTH_INFO)),
        (_WRIST, own.wrist_camera, (WRIST_COLOR, WRIST_INFO, WRIST_DEPTH)),
    ):
        names |= {s.name: node + s.name.removeprefix(usual) for s in streams}
    return {usual: name for usual, name in names.items() if name != usual}
