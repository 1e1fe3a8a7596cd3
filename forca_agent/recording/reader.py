"""Reads a rollout back from its bag."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from forca_agent.recording.bag_files import read_messages
from forca_agent.recording.channel import Sink
from forca_core.config import PERIOD
from forca_core.goals import Grasp
from forca_core.metrics import strokes
from forca_core.pose import Array
from forca_core.state import Event
from forca_core.vision.observation import Intrinsics
from forca_skills import topics, wire

Rows = list[tuple[int, bytes]]
NEWEST = 4
"""So many images are never thinned out: the event that asked for one may be stored after it."""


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
    source: str = ""
    """The program, then the library entries that it imports."""
    flaws: Sequence[str] = ()
    """What is wrong with the bag, if it was not closed or has been damaged."""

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

    def picture_for(self, view: Event) -> bytes | None:
        """The first image that the event's camera took from then on."""
        film = self.wrist_images if view.text.startswith("wrist") else self.images
        return next((jpeg for time, jpeg in film if time > view.time - 1e-4), None)

    def image_near(self, time: float) -> tuple[float, bytes]:
        return min(self.images, key=lambda image: abs(image[0] - time))


def read_bag(path: Path, most_images: int | None = None) -> Recording:
    """Reads as much as is there. `most_images` bounds the memory that each camera takes."""
    wrenches, poses = _Table(wire.WRENCH.offset, 6), _Table(wire.POSE.offset, 7)
    setpoints = _Table(4, 9)
    events: list[Event] = []
    views: list[int] = []
    fingers: Rows = []
    first: dict[str, bytes] = {}
    fixed, wrist = _Film(most_images, views), _Film(most_images, views)

    def add_event(ns: int, data: bytes) -> None:
        events.append(wire.read_event(data))
        if events[-1].kind == "view":
            views.append(ns)

    sinks: dict[str, Sink] = {
        topics.WRENCH.recorded: wrenches.add,
        topics.TOOL_POSE.recorded: poses.add,
        topics.SETPOINT.recorded: setpoints.add,
        topics.EVENTS.recorded: add_event,
        topics.JPEG.recorded: fixed.add,
        topics.WRIST_JPEG.recorded: wrist.add,
        topics.FINGERS.recorded: lambda ns, data: fingers.append((ns, data)),
        topics.COLOR_INFO.recorded: lambda _, data: first.setdefault("info", data),
        topics.SOURCE.recorded: lambda _, data: first.setdefault("source", data),
    }
    flaws = read_messages(path, lambda channel: sinks.get(channel.topic))
    (time, wrench), (pose_time, pose) = wrenches.columns(), poses.columns()
    if not np.array_equal(time, pose_time):
        # A cut can fall between a wrench and its pose.
        time, with_pose, with_wrench = np.intersect1d(time, pose_time, return_indices=True)
        wrench, pose = wrench[with_pose], pose[with_wrench]
    start = next(
        (e.time for e in events if e.kind == "begin"), float(time[0]) if len(time) else 0.0
    )
    asked_at, asked = setpoints.columns()
    return Recording(
        time=time - start,
        force=wrench[:, :3],
        torque=wrench[:, 3:],
        position=pose[:, :3],
        quaternion=pose[:, 3:],
        events=[e._replace(time=e.time - start) for e in sorted(events, key=lambda e: e.time)],
        images=fixed.jpegs(start),
        wrist_images=wrist.jpegs(start),
        intrinsics=wire.read_intrinsics(first["info"]) if "info" in first else None,
        fingers=[
            (ns * 1e-9 - start, wire.read_fingers(data))
            for ns, data in sorted(fingers, key=itemgetter(0))
        ],
        setpoints=np.column_stack([asked_at - start, asked]),
        source=wire.decode(first["source"], topics.SOURCE.type).data if "source" in first else "",
        flaws=flaws,
    )


def spread(times: Sequence[float], count: int, moments: Iterable[float] = ()) -> list[int]:
    """Indices of `count` evenly spaced times, and of the first at or after each of `moments`."""
    if len(times) <= count:
        return list(range(len(times)))
    wanted = [*np.linspace(times[0], times[-1], count), *moments]
    return sorted({min(bisect_left(times, time), len(times) - 1) for time in wanted})


class _Table:
    """Messages of a fixed layout, kept as one block of numbers."""

    def __init__(self, offset: int, count: int) -> None:
        self._fields, self._count = slice(offset, offset + 8 * count), count
        self._times, self._values = array("q"), bytearray()

    def add(self, ns: int, data: bytes) -> None:
        self._times.append(ns)
        self._values += data[self._fields]

    def columns(self) -> tuple[Array, Array]:
        time = np.frombuffer(self._times, np.int64) * 1e-9
        values = np.frombuffer(self._values).reshape(-1, self._count)
        order = np.argsort(time, kind="stable") if (np.diff(time) < 0).any() else slice(None)
        return time[order], values[order]


class _Film:
    """One camera's images. Past `most` it keeps an even half, and those that a `view` asked for."""

    def __init__(self, most: int | None, views: list[int]) -> None:
        self._most, self._views = most, views
        self._rows: Rows = []

    def add(self, ns: int, data: bytes) -> None:
        rows = self._rows
        rows.append((ns, data))
        if self._most and len(rows) > self._most + len(self._views):
            rows.sort(key=itemgetter(0))
            times = [ns for ns, _ in rows]
            kept = spread(times, self._most // 2, [*self._views, *times[-NEWEST:]])
            self._rows = [rows[index] for index in kept]

    def jpegs(self, start: float) -> list[tuple[float, bytes]]:
        return [
            (ns * 1e-9 - start, wire.decode(data, topics.JPEG.type).data.tobytes())
            for ns, data in sorted(self._rows, key=itemgetter(0))
        ]
