"""Reads a rollout back from its bag."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader
from scipy.ndimage import uniform_filter1d

from forca_core.config import PERIOD
from forca_core.goals import Grasp
from forca_core.metrics import strokes
from forca_core.pose import Array
from forca_core.state import Event
from forca_core.vision.observation import Intrinsics
from forca_skills import topics, wire

WANTED = (
    topics.WRENCH,
    topics.TOOL_POSE,
    topics.EVENTS,
    topics.JPEG,
    topics.FINGERS,
    topics.SETPOINT,
    topics.COLOR_INFO,
    topics.WRIST_JPEG,
)
Rows = list[tuple[int, bytes]]


@dataclass(frozen=True)
class Recording:
    """Times count from the rollout's `begin` event. The arrays have a row for each of `time`."""

    time: Array
    force: Array
    torque: Array
    position: Array
    quaternion: Array
    events: list[Event]
    images: list[tuple[float, bytes]]
    wrist_images: list[tuple[float, bytes]]
    intrinsics: Intrinsics | None
    fingers: list[tuple[float, Grasp]]
    setpoints: Array
    """Rows of a time, then velocity, angular velocity and press."""

    @cached_property
    def load(self) -> Array:
        return np.linalg.norm(self.force, axis=1)

    @cached_property
    def velocity(self) -> Array:
        if len(self.time) < 2:
            return np.zeros_like(self.position)
        return uniform_filter1d(np.gradient(self.position, PERIOD, axis=0), 25, axis=0)

    @cached_property
    def holding(self) -> Array:
        flags = np.array([False, *(grasp.holding for _, grasp in self.fingers)])
        return flags[np.searchsorted([at for at, _ in self.fingers], self.time)]

    @cached_property
    def asked_velocity(self) -> Array:
        """What the program's servo loops asked for, less the part along `press`; zero outside them."""
        velocity, press = self.setpoints[:, 1:4], self.setpoints[:, 7:]
        share = (velocity * press).sum(axis=1) / ((press**2).sum(axis=1) + 1e-12)
        asked = np.vstack([np.zeros(3), velocity - share[:, None] * press])[
            np.searchsorted(self.setpoints[:, 0], self.time)
        ]
        looping = np.zeros(len(self.time), bool)
        for start, end in strokes(self.events):
            looping[self.index(start) : self.index(end)] = True
        return asked * looping[:, None]

    def index(self, time: float) -> int:
        return min(int(np.searchsorted(self.time, time)), len(self.time) - 1)

    def image_near(self, time: float) -> tuple[float, bytes]:
        return min(self.images, key=lambda image: abs(image[0] - time))


def read_bag(folder: Path) -> Recording:
    rows: dict[str, Rows] = {topic.recorded: [] for topic in WANTED}
    with Reader(folder) as bag:
        for connection, ns, data in bag.messages([c for c in bag.connections if c.topic in rows]):
            rows[connection.topic].append((ns, data))
    wrenches, poses, events, images, fingers, setpoints, infos, wrist_images = rows.values()
    timeline = [wire.read_event(data) for _, data in events]
    start = next((event.time for event in timeline if event.kind == "begin"), 0.0)

    def times(rows: Rows) -> Array:
        return np.array([ns for ns, _ in rows]) * 1e-9 - start

    def jpegs(rows: Rows) -> list[tuple[float, bytes]]:
        return [
            (ns * 1e-9 - start, wire.decode(data, topics.JPEG.type).data.tobytes())
            for ns, data in rows
        ]

    wrench, pose = _columns(wrenches, wire.WRENCH.offset, 6), _columns(poses, wire.POSE.offset, 7)
    return Recording(
        time=times(wrenches),
        force=wrench[:, :3],
        torque=wrench[:, 3:],
        position=pose[:, :3],
        quaternion=pose[:, 3:],
        events=[event._replace(time=event.time - start) for event in timeline],
        images=jpegs(images),
        wrist_images=jpegs(wrist_images),
        intrinsics=wire.read_intrinsics(infos[0][1]) if infos else None,
        fingers=list(
            zip(
                times(fingers).tolist(),
                (wire.read_fingers(data) for _, data in fingers),
                strict=True,
            )
        ),
        setpoints=np.column_stack([times(setpoints), _columns(setpoints, 4, 9)]),
    )


def _columns(rows: Rows, offset: int, count: int) -> Array:
    end = offset + 8 * count
    return np.frombuffer(b"".join([data[offset:end] for _, data in rows])).reshape(-1, count)
