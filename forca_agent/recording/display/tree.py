"""Keeps the tf tree whole from a bag's first message to its last."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from forca_agent.recording.display.topics import Write
from forca_core import vec
from forca_core.kinematics import Frame, chained
from forca_skills import topics, wire
from forca_skills.wire import encode, header, new

OPENING_NS = 1_000_000_000
"""Every frame that moves is published within this time."""
CLOSING_MESSAGES = 200
"""Enough to hold the arm's links at 20 Hz, beside a driver that sends its tool's pose at 500 Hz."""


class Tree:
    """The arm rests at both ends of a rollout, so its first and last poses can be held out to them."""

    def __init__(self, write: Write, ns: int) -> None:
        self._write, self._opened = write, ns
        self._static: dict[str, Any] = {}
        self._opening: dict[str, Any] = {}
        self._closing: deque[bytes] = deque(maxlen=CLOSING_MESSAGES)
        self._written: tuple[int, ...] = ()

    def add_static(self, data: bytes) -> None:
        # The first word on a frame stands: a later one may come from a bag that someone plays.
        self._static = _by_child([data]) | self._static

    def add_moving(self, ns: int, data: bytes) -> None:
        self._closing.append(data)
        if ns < self._opened + OPENING_NS:
            self._opening = _by_child([data]) | self._opening

    def hold_from(self, ns: int) -> None:
        """Every static frame goes into one message, because a viewer that seeks reads only one."""
        if (known := (ns, len(self._static), len(self._opening))) != self._written:
            self._written = known
            self._restamp(topics.TF_STATIC, ns, self._static)
            self._restamp(topics.TF, ns, self._opening)

    def hold_until(self, ns: int) -> None:
        self._restamp(topics.TF, ns, _by_child(self._closing))

    def locate(self, frame: str, anchors: Mapping[str, Frame]) -> Frame | None:
        """The pose of a frame that is fixed to one of `anchors`, or None."""
        position, rotation = vec.ZERO, vec.IDENTITY
        unused = dict(self._static)
        while frame not in anchors:
            if (link := unused.pop(frame, None)) is None:
                return None
            p, q = link.transform.translation, link.transform.rotation
            step = (p.x, p.y, p.z), vec.from_quaternion((q.x, q.y, q.z, q.w))
            position, rotation = chained(step, (position, rotation))
            frame = link.header.frame_id
        return chained(anchors[frame], (position, rotation))

    def _restamp(self, topic: topics.Topic, ns: int, links: Mapping[str, Any]) -> None:
        if links:
            moved = [replace(k, header=header(ns, k.header.frame_id)) for k in links.values()]
            self._write(topic, ns, encode(new(topic.type, moved)))


def _by_child(messages: Iterable[bytes]) -> dict[str, Any]:
    return {
        link.child_frame_id: link
        for data in messages
        for link in wire.decode(data, topics.TF.type).transforms
    }
