"""Writes what is on the graph to the rollout's bag."""

import contextlib
import math
import threading
import time
from collections import deque
from pathlib import Path

from forca_agent.recording.writer import BagWriter
from forca_core.config import PERIOD
from forca_core.errors import Halt
from forca_core.state import Event, State
from forca_skills import topics, wire
from forca_skills.links import LINKS
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.settings import EVENT_DEPTH, Settings

DRAIN_SECONDS = 0.05
LINGER_SECONDS = 2.5
"""After Ctrl-C, the runner has this long to end the rollout before the bag closes without it."""
DEPTHS = {
    topics.EVENTS: EVENT_DEPTH,
    topics.JPEG: 10,
    topics.DEPTH_PNG: 5,
    topics.COLOR_INFO: 10,
    topics.WRIST_JPEG: 10,
    topics.WRIST_DEPTH_PNG: 5,
    topics.WRIST_INFO: 10,
    topics.TF: 100,
}
STREAM_DEPTH = 2500
TF_EVERY_NS = 50_000_000
TF_SLACK_NS = 1_000_000_000
"""A transform stamped further than this outside the rollout comes from a bag that someone plays."""
STAMPED = (
    topics.JPEG,
    topics.DEPTH_PNG,
    topics.COLOR_INFO,
    topics.WRIST_JPEG,
    topics.WRIST_DEPTH_PNG,
    topics.WRIST_INFO,
)
ON_THE_WALL_CLOCK = (topics.SETPOINT, topics.FINGERS)


class RecorderNode(GraphNode):
    """It takes messages in batches, as raw bytes: deep queues are cheaper than waking for each."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("recorder")
        self._link = link = LINKS[settings.cell.body](settings.cell)
        self._stamped = (*link.stamped, *STAMPED)
        others = (*link.readings, *link.commands, *ON_THE_WALL_CLOCK)
        self._unstamped = [topic for topic in others if topic not in link.stamped]
        self._inboxes = {
            topic: self.inbox(topic, DEPTHS.get(topic, STREAM_DEPTH))
            for topic in (topics.STATE, topics.EVENTS, topics.TF, *self._stamped, *self._unstamped)
        }
        self._images = {topic: deque[bytes](maxlen=DEPTHS[topic]) for topic in STAMPED}
        """The newest that came while no bag was open."""
        self._statics, self._static = self.inbox(topics.TF_STATIC, 100), list[bytes]()
        self._halt = self.publisher(topics.HALTS)
        if not link.gives_frames:
            self._static.append(wire.transforms(0.0, link.fixed_frames()))
        self._frames_due = 0
        self._bag: BagWriter | None = None
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._now = self._opened = self._wall_to_robot = 0
        self._config = settings.cell
        self._patience = settings.cell.timeouts.runner
        wire.typestore()
        self.serve(topics.RECORD, self._record)

    def run(self) -> None:
        until = float("inf")
        while not self.stopping.is_set() or (self._bag and time.monotonic() < until):
            if self.stopping.is_set():
                until = min(until, time.monotonic() + LINGER_SECONDS)
            time.sleep(DRAIN_SECONDS)
            with self._lock:
                self._drain()
                if self._bag and (halt := self._bag.failure) and not self._ended.is_set():
                    self._halt(wire.event(Event(self._now * 1e-9, halt.status, halt.reason)))
        self._close()

    def _record(self, request: Fields) -> Reply:
        if not request["folder"]:
            self._ended.wait(self._patience)
            return self._close()
        with contextlib.suppress(Halt):  # That rollout is long over.
            self._close()
        with self._lock:
            self._drain()
            self._ended.clear()
            self._opened = self._frames_due = self._now
            self._bag = BagWriter(
                Path(request["folder"]), request["source"], self._now, self._config
            )
            for data in self._static:
                self._bag.write(topics.TF_STATIC, self._now, data)
            self._write_images(self._bag, request["look"] or math.inf)
        return None

    def _write_images(self, bag: BagWriter, since: float) -> None:
        for topic, images in self._images.items():
            while images:
                if (ns := wire.stamp_ns(data := images.popleft())) * 1e-9 > since - PERIOD:
                    bag.write(topic, ns, data)

    def _close(self) -> Reply:
        with self._lock:
            self._drain()
            bag, self._bag = self._bag, None
            return bag.close().model_dump() if bag else None

    def _write_state(self, bag: BagWriter, state: State) -> None:
        bag.state(ns := self._now, state)
        if not self._link.gives_frames and ns >= self._frames_due:
            self._frames_due, links = ns + TF_EVERY_NS, self._link.moving_frames(state.joints)
            bag.write(topics.TF, ns, wire.transforms(state.time, links))

    def _drain(self) -> None:
        self._static += (statics := list(self._statics))
        bag, states = self._bag, self._inboxes[topics.STATE]
        for data in states:
            self._now = wire.stamp_ns(data)
            self._wall_to_robot = self._now - states.sent_ns
            if bag:
                self._write_state(bag, wire.read_tool_state(data)[0])
        if bag is None:
            for topic, images in self._images.items():
                images += self._inboxes[topic]
            for inbox in self._inboxes.values():
                inbox.latest()
            return
        for topic in self._stamped:
            for data in self._inboxes[topic]:
                bag.write(topic, wire.stamp_ns(data), data)
        for topic in self._unstamped:
            for data in (inbox := self._inboxes[topic]):
                bag.write(topic, inbox.sent_ns + self._wall_to_robot, data)
        for data in statics:
            bag.write(topics.TF_STATIC, self._now, data)
        heard = list(self._inboxes[topics.TF])
        for data in heard if self._link.gives_frames else ():
            ns = _first_stamp_ns(data)
            if self._opened - TF_SLACK_NS < ns < self._now + TF_SLACK_NS:
                bag.write(topics.TF, ns, data)
        for data in self._inboxes[topics.EVENTS]:
            bag.event(event := wire.read_event(data))
            if event.kind == "end":
                self._ended.set()


def _first_stamp_ns(data: bytes) -> int:
    stamps = (link.header.stamp for link in wire.decode(data, topics.TF.type).transforms)
    return next((stamp.sec * 1_000_000_000 + stamp.nanosec for stamp in stamps), 0)
