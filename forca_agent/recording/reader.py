"""Reads a rollout back from its bag."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader

from forca_core.goals import Grasp
from forca_core.pose import Array
from forca_core.state import Event
from forca_skills import topics, wire

WANTED = (topics.WRENCH, topics.TOOL_POSE, topics.EVENTS, topics.JPEG, topics.FINGERS)


@dataclass(frozen=True)
class Recording:
    """Times count from the rollout's `begin` event."""

    time: Array
    force: Array
    torque: Array
    position: Array
    events: list[Event]
    images: list[tuple[float, bytes]]
    fingers: list[tuple[float, Grasp]]


def read_bag(folder: Path) -> Recording:
    rows: dict[str, list[tuple[int, bytes]]] = {topic.recorded: [] for topic in WANTED}
    with Reader(folder) as bag:
        for connection, ns, data in bag.messages([c for c in bag.connections if c.topic in rows]):
            rows[connection.topic].append((ns, data))
    wrenches, poses, events, images, fingers = rows.values()
    timeline = [wire.read_event(data) for _, data in events]
    start = next((event.time for event in timeline if event.kind == "begin"), 0.0)
    wrench = _columns(wrenches, wire.WRENCH, 6)
    return Recording(
        time=np.array([ns for ns, _ in wrenches]) * 1e-9 - start,
        force=wrench[:, :3],
        torque=wrench[:, 3:],
        position=_columns(poses, wire.POSE, 3),
        events=[event._replace(time=event.time - start) for event in timeline],
        images=[
            (ns * 1e-9 - start, wire.decode(data, topics.JPEG.type).data.tobytes())
            for ns, data in images
        ],
        fingers=[(ns * 1e-9 - start, wire.read_fingers(data)) for ns, data in fingers],
    )


def _columns(rows: list[tuple[int, bytes]], layout: wire.Stamped, count: int) -> Array:
    start, end = layout.offset, layout.offset + 8 * count
    return np.frombuffer(b"".join([data[start:end] for _, data in rows])).reshape(-1, count)
