"""Messages as CDR bytes, with no ROS: the graph publishes these, and bags store them.

The 500 Hz ones have a fixed layout, which `struct` packs ten times faster than a general encoder.
So are events and transforms packed: to load that encoder would stall a 500 Hz node for 0.1 s.
"""

import struct
from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from forca_core import vec
from forca_core.arms import JOINT_NAMES
from forca_core.config import CameraName
from forca_core.goals import Grasp, Setpoint
from forca_core.pose import Array
from forca_core.state import Event, Joints, Problem, State
from forca_core.vision.observation import Intrinsics
from forca_skills import quaternions
from forca_skills.share import share

WORLD = "world"
CAMERA_FRAME = "camera_color_optical_frame"
CAMERA_FRAMES = {"fixed": CAMERA_FRAME, "wrist": f"wrist_{CAMERA_FRAME}"}
SENSOR_FRAME = "tool0_controller"

CDR = b"\x00\x01\x00\x00"
_STAMP = struct.Struct("<4xiI")
_COUNT = struct.Struct("<I")
_TRANSFORM = struct.Struct("<7d")
_PROBLEMS = tuple(Problem)

Transform = tuple[str, str, vec.Vec, vec.Rot]
"""Parent, child, and the child's pose in the parent."""


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in (share() / "forca_msgs" / "msg").glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(), f"forca_msgs/msg/{file.stem}"))
    return store


def decode(data: bytes, type_name: str) -> Any:
    return typestore().deserialize_cdr(data, type_name)


def stamp_ns(data: bytes) -> int:
    """The stamp of any message that starts with a header."""
    seconds, nanoseconds = _STAMP.unpack_from(data)
    return int(seconds * 1_000_000_000 + nanoseconds)


def to_ns(time: float) -> int:
    return round(time * 1e6) * 1000


def _aligned(data: bytes, to: int) -> bytes:
    return data + bytes(-len(data) % to)


def cdr_string(text: str) -> bytes:
    data = text.encode() + b"\0"
    return _aligned(_COUNT.pack(len(data)) + data, 4)


def _stamp(time: float) -> bytes:
    return struct.pack("<iI", *divmod(to_ns(time), 1_000_000_000))


class Stamped:
    """A header with a fixed frame, any further constant bytes, then fields that start 8-aligned."""

    def __init__(self, frame: str, fields: str, constant: bytes = b"") -> None:
        self._constant = _aligned(cdr_string(frame) + constant, 8)
        self._struct = struct.Struct(f"<4siI{len(self._constant)}s{fields}")
        self.size = self._struct.size
        self.offset = 12 + len(self._constant)

    def pack(self, ns: int, *values: object) -> bytes:
        return self._struct.pack(CDR, *divmod(ns, 1_000_000_000), self._constant, *values)

    def unpack(self, data: bytes) -> tuple[float, tuple[Any, ...]]:
        values = self._struct.unpack_from(data)
        return values[1] + values[2] * 1e-9, values[4:]


_SIX = struct.pack("<I", 6)
_NAMES = sorted(JOINT_NAMES)
_ALPHABETICAL = itemgetter(*map(JOINT_NAMES.index, _NAMES))
_JOINTS = Stamped("base_link", "6dI4x6dI", _SIX + b"".join(map(cdr_string, _NAMES)) + _SIX)
_STATE_FIELDS = "22d?B2xI"
_STATE_BYTES = Stamped(WORLD, _STATE_FIELDS).size
_FINGERS = Stamped("tool0", "d?")
_COMMAND = struct.Struct("<4s8xI4x6d")
_SETPOINT = struct.Struct("<4s9d")
RAW_WRENCH = Stamped(SENSOR_FRAME, "6d")
WRENCH = Stamped(WORLD, "6d")
POSE = Stamped(WORLD, "7d")
POSE_IN_BASE = Stamped("base", "7d")
EMPTY = CDR + bytes(4)


def joint_state(ns: int, joints: Joints, speeds: Joints) -> bytes:
    """In alphabetical order, as the real broadcaster sends it."""
    return _JOINTS.pack(ns, *_ALPHABETICAL(joints), 6, *_ALPHABETICAL(speeds), 0)


@cache
def raw_wrench(frame: str) -> Stamped:
    return Stamped(frame, "6d")


def command(joints: Joints) -> bytes:
    return _COMMAND.pack(CDR, 6, *joints)


@cache
def _state_layout(joints: int) -> Stamped:
    return Stamped(WORLD, f"{_STATE_FIELDS}{joints}d")


def tool_state(state: State, sensed_at: float) -> bytes:
    time, joints, position, rotation, velocity, force, torque, unfiltered, *flags, scale, thrust = (
        state
    )
    motion = (*position, *vec.to_quaternion(rotation), *velocity, *force, *torque, *unfiltered)
    layout = _state_layout(count := len(joints))
    return layout.pack(to_ns(time), *motion, sensed_at, scale, thrust, *flags, count, *joints)


def read_tool_state(data: bytes) -> tuple[State, float]:
    time, v = _state_layout((len(data) - _STATE_BYTES) // 8).unpack(data)
    pose, wrench = (v[:3], vec.from_quaternion(v[3:7])), (v[10:13], v[13:16], v[16:19])
    state = State(time, v[25:], *pose, v[7:10], *wrench, v[22], _PROBLEMS[v[23]], v[20], v[21])
    return state, v[19]


def setpoint(value: Setpoint) -> bytes:
    return _SETPOINT.pack(CDR, *value.velocity, *value.angular, *value.press)


def read_setpoint(data: bytes) -> Setpoint:
    v = _SETPOINT.unpack_from(data)
    return Setpoint(velocity=v[1:4], angular=v[4:7], press=v[7:10])


def fingers(time: float, grasp: Grasp) -> bytes:
    return _FINGERS.pack(to_ns(time), grasp.width, grasp.holding)


def read_fingers(data: bytes) -> Grasp:
    width, holding = _FINGERS.unpack(data)[1]
    return Grasp(width=width, holding=holding)


def new(type_name: str, *fields: Any, **named: Any) -> Any:
    return typestore().types[type_name](*fields, **named)


def encode(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def header(ns: int, frame: str) -> Any:
    stamp = new("builtin_interfaces/msg/Time", *divmod(ns, 1_000_000_000))
    return new("std_msgs/msg/Header", stamp, frame)


def _from_camera(type_name: str, time: float, camera: CameraName, *fields: object) -> bytes:
    return encode(new(type_name, header(to_ns(time), CAMERA_FRAMES[camera]), *fields))


def text(value: str) -> bytes:
    return CDR + cdr_string(value)


def event(value: Event) -> bytes:
    # A NUL would end the string early for every C reader.
    clean = value.text.replace("\0", "\ufffd")
    strings = b"".join(map(cdr_string, ("", value.kind, clean)))
    return CDR + _stamp(value.time) + strings + _COUNT.pack(value.line)


def read_event(data: bytes) -> Event:
    strings, at = [], _STAMP.size
    for _ in ("frame", "kind", "text"):
        end = at + _COUNT.size + _COUNT.unpack_from(data, at)[0]
        strings.append(str(data[at + _COUNT.size : end - 1], "utf-8"))
        at = end + -end % 4
    return Event(stamp_ns(data) * 1e-9, strings[1], strings[2], _COUNT.unpack_from(data, at)[0])


def image(time: float, pixels: Array, camera: CameraName = "fixed") -> bytes:
    height, width = pixels.shape[:2]
    encoding, data = "rgb8" if pixels.ndim == 3 else "16UC1", pixels.reshape(-1).view(np.uint8)
    return _from_camera(
        "sensor_msgs/msg/Image", time, camera, height, width, encoding, 0, len(data) // height, data
    )


def read_image(data: bytes) -> Array:
    message = decode(data, "sensor_msgs/msg/Image")
    rows: Array = message.data.reshape(message.height, message.step)
    if message.encoding in ("rgb8", "bgr8"):
        pixels = rows[:, : 3 * message.width].reshape(message.height, message.width, 3)
        return pixels if message.encoding == "rgb8" else pixels[..., ::-1].copy()
    if message.encoding == "16UC1":
        return rows.view(np.uint16)[:, : message.width]
    raise ValueError(f"The camera sends {message.encoding}; forca needs rgb8 or bgr8, and 16UC1.")


def compressed(time: float, kind: str, data: bytes, camera: CameraName = "fixed") -> bytes:
    return _from_camera(
        "sensor_msgs/msg/CompressedImage", time, camera, kind, np.frombuffer(data, np.uint8)
    )


def camera_info(
    time: float, shape: Sequence[int], intrinsics: Intrinsics, camera: CameraName = "fixed"
) -> bytes:
    fx, fy, cx, cy = intrinsics
    projection = np.array([[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, 0]])
    matrices = (np.zeros(5), projection[:, :3].ravel(), np.eye(3).ravel(), projection.ravel())
    whole = new("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    return _from_camera(
        "sensor_msgs/msg/CameraInfo", time, camera, *shape[:2], "plumb_bob", *matrices, 0, 0, whole
    )


def read_intrinsics(data: bytes) -> Intrinsics:
    fx, _, cx, _, fy, cy, *_ = decode(data, "sensor_msgs/msg/CameraInfo").k.tolist()
    return fx, fy, cx, cy


def read_distortion(data: bytes) -> tuple[float, ...]:
    """OpenCV's coefficients."""
    info = decode(data, "sensor_msgs/msg/CameraInfo")
    if info.d.any() and info.distortion_model not in ("plumb_bob", "rational_polynomial"):
        raise ValueError(f"The lens's model is {info.distortion_model}; forca needs plumb_bob.")
    return tuple(info.d.tolist())


def transforms(time: float, links: Sequence[Transform]) -> bytes:
    stamp, body = _stamp(time), _COUNT.pack(len(links))
    for parent, child, position, rotation in links:
        body = _aligned(body + stamp + cdr_string(parent) + cdr_string(child), 8)
        body += _TRANSFORM.pack(*position, *quaternions.to_quaternion(rotation))
    return CDR + body
