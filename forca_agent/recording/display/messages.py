"""The standard messages that viewers know, as CDR bytes."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from forca_core import vec
from forca_core.pose import Array
from forca_core.state import Event
from forca_core.vec import Rot, Vec
from forca_skills import wire
from forca_skills.wire import encode, header, new

Color = tuple[float, float, float, float]

_ADD, _DELETE = 0, 2
_INFO, _WARN, _ERROR = 20, 30, 40
_LEVELS = {"rejected": _WARN, "stopped": _WARN, "failed": _ERROR, "fault": _ERROR}
_FLOAT32 = 7
_NO_BYTES = np.empty(0, np.uint8)


class Shape(IntEnum):
    ARROW = 0
    CUBE = 1
    SPHERE = 2
    CYLINDER = 3
    LINE_STRIP = 4


def point(position: Vec) -> Any:
    return new("geometry_msgs/msg/Point", *position)


def rgba(color: Color) -> Any:
    return new("std_msgs/msg/ColorRGBA", *color)


def marker(
    ns: int,
    shape: Shape,
    size: Vec,
    color: Color,
    *,
    frame: str = wire.WORLD,
    position: Vec = vec.ZERO,
    rotation: Rot = vec.IDENTITY,
    points: Sequence[Any] = (),
    colors: Sequence[Any] = (),
    visible: bool = True,
) -> Any:
    """It moves with its frame, and stays until it is replaced."""
    turn = new("geometry_msgs/msg/Quaternion", *vec.to_quaternion(rotation))
    stamped = header(ns, frame)
    return new(
        "visualization_msgs/msg/Marker",
        header=stamped,
        ns="",
        id=0,
        type=shape,
        action=_ADD if visible else _DELETE,
        pose=new("geometry_msgs/msg/Pose", point(position), turn),
        scale=new("geometry_msgs/msg/Vector3", *size),
        color=rgba(color),
        lifetime=new("builtin_interfaces/msg/Duration", 0, 0),
        frame_locked=True,
        points=points,
        colors=colors,
        texture_resource="",
        texture=new("sensor_msgs/msg/CompressedImage", stamped, "", _NO_BYTES),
        uv_coordinates=[],
        text="",
        mesh_resource="",
        mesh_file=new("visualization_msgs/msg/MeshFile", "", _NO_BYTES),
        mesh_use_embedded_materials=False,
    )


def marker_array(markers: Iterable[Any]) -> bytes:
    markers = list(markers)
    for number, each in enumerate(markers):
        each.id = number
    return encode(new("visualization_msgs/msg/MarkerArray", markers))


def cloud(ns: int, points: Array, colors: Array) -> bytes:
    """Points in `world`, with their colours packed as PCL packs them."""
    rows = np.empty(len(points), [("xyz", "<f4", 3), ("bgr", "u1", 3), ("alpha", "u1")])
    rows["xyz"], rows["bgr"], rows["alpha"] = points, colors[:, ::-1], 255
    fields = [
        new("sensor_msgs/msg/PointField", name, 4 * index, _FLOAT32, 1)
        for index, name in enumerate(("x", "y", "z", "rgb"))
    ]
    return encode(
        new(
            "sensor_msgs/msg/PointCloud2",
            header=header(ns, wire.WORLD),
            height=1,
            width=len(rows),
            fields=fields,
            is_bigendian=False,
            point_step=rows.itemsize,
            row_step=rows.nbytes,
            data=rows.view(np.uint8),
            is_dense=True,
        )
    )


def log(ns: int, event: Event) -> bytes:
    # The text of an `end` starts with the rollout's status.
    status = event.text.partition(":")[0] if event.kind == "end" else event.kind
    parts = (f"line {event.line}" if event.line else "", event.text.rstrip())
    return encode(
        new(
            "rcl_interfaces/msg/Log",
            stamp=header(ns, "").stamp,
            level=_LEVELS.get(status, _INFO),
            name=event.kind,
            msg=": ".join(filter(None, parts)).replace("\0", "\ufffd"),
            file="program.py" if event.line else "",
            function="",
            line=event.line,
        )
    )
