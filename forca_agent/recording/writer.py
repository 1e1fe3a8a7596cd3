"""Writes one rollout as a bag: what it is given, and what a viewer needs to draw it."""

from pathlib import Path

from forca_agent.recording.display.display import SAMPLE_NS, Display
from forca_agent.recording.storage.choice import installed_storage
from forca_core import vec
from forca_core.config import CellConfig
from forca_core.goals import Summary
from forca_core.metrics import Trace, measure, strokes
from forca_core.state import Event, State
from forca_skills import topics, wire
from forca_skills.topics import Topic

FLUSH_NS = 500_000_000


class BagWriter:
    def __init__(self, folder: Path, source: str, ns: int, config: CellConfig) -> None:
        self._storage = installed_storage()(folder)
        self._display = Display(config, self._storage.write, ns)
        self._listeners = self._display.listeners
        self._first = self._last = self._flushed = self._sample_due = ns
        self._trace = Trace()
        self._marks: list[Event] = []
        self._strongest: tuple[float, State] | None = None
        self.write(topics.SOURCE, ns, wire.text(source))

    def write(self, topic: Topic, ns: int, data: bytes) -> None:
        if topic is topics.TF_STATIC:
            self._display.tree.add_static(data)
            return
        self._storage.write(topic, ns, data)
        if ns > self._last:
            self._last = ns
        elif ns < self._first:
            self._first = ns
        if topic.recorded in self._listeners:
            self._listeners[topic.recorded](ns, data)

    def state(self, ns: int, state: State) -> None:
        if not state.problem:
            self._trace.add(state.time, load := vec.norm(state.force))
            self.write(topics.WRENCH, ns, wire.WRENCH.pack(ns, *state.force, *state.torque))
            pose = wire.POSE.pack(ns, *state.position, *vec.to_quaternion(state.rotation))
            self._storage.write(topics.TOOL_POSE, ns, pose)
            if not self._strongest or load > self._strongest[0]:
                self._strongest = load, state
            if ns >= self._sample_due:
                self._display.sample(ns, state, self._strongest[1])
                self._sample_due, self._strongest = ns + SAMPLE_NS, None
        if ns - self._flushed > FLUSH_NS:
            self._flushed = ns
            self._display.begin_at(self._first)
            self._storage.flush()

    def event(self, event: Event) -> None:
        self.write(topics.EVENTS, ns := wire.to_ns(event.time), wire.event(event))
        self._display.event(ns, event)
        if event.kind in ("begin", "stroke", "stroke_end", "end"):
            self._marks.append(event)

    def close(self) -> Summary:
        self._display.begin_at(self._first)
        self._display.end_at(self._last)
        self._storage.close(self._first, self._last)
        times = {event.kind: event.time for event in self._marks}
        duration = times["end"] - times["begin"] if {"begin", "end"} <= times.keys() else 0.0
        metrics = measure(*self._trace.columns(), strokes(self._marks))
        return Summary(duration=round(duration, 3), **metrics.model_dump())
