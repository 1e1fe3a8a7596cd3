"""Writes one rollout as a bag: what it is given, and what a viewer needs to draw it."""

import shutil
from collections.abc import Callable
from pathlib import Path

from forca_agent.recording.display.display import SAMPLE_NS, Display
from forca_agent.recording.storage.base import FAILURES
from forca_agent.recording.storage.choice import installed_storage
from forca_core import vec
from forca_core.config import CellConfig
from forca_core.errors import Halt
from forca_core.goals import Summary
from forca_core.metrics import Trace, measure, strokes
from forca_core.state import Event, State
from forca_skills import topics, wire
from forca_skills.topics import Topic

FLUSH_NS = 500_000_000
FULL_BYTES = 1_000_000


class BagWriter:
    """Opening and closing raise a fault if the bag cannot be written. In between, see `failure`."""

    def __init__(self, folder: Path, source: str, ns: int, config: CellConfig) -> None:
        self._folder = folder
        self.failure: Halt | None = None
        """What should stop the rollout, since it is no longer recorded."""
        try:
            self._storage = installed_storage()(folder)
        except FAILURES as error:
            raise Halt("fault", self._explain(error)) from None
        self._display = Display(config, self._storage.write, ns)
        self._listeners = self._display.listeners()
        self._first = self._last = self._flushed = self._sample_due = ns
        self._trace = Trace()
        self._marks: list[Event] = []
        self._strongest: tuple[float, State] | None = None
        self.write(topics.SOURCE, ns, wire.text(source))
        self._guarded(self._storage.flush)  # Before anything moves, and so that every bag opens.
        self._raise_if_failed()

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
            self._guarded(self._storage.flush)

    def event(self, event: Event) -> None:
        self.write(topics.EVENTS, ns := wire.to_ns(event.time), wire.event(event))
        self._display.event(ns, event)
        if event.kind in ("begin", "stroke", "stroke_end", "end"):
            self._marks.append(event)

    def close(self) -> Summary:
        self._display.begin_at(self._first)
        self._display.end_at(self._last)
        self._guarded(self._storage.close, self._first, self._last)
        self._raise_if_failed()
        times = {event.kind: event.time for event in self._marks}
        duration = times["end"] - times["begin"] if {"begin", "end"} <= times.keys() else 0.0
        metrics = measure(*self._trace.columns(), strokes(self._marks))
        return Summary(duration=round(duration, 3), **metrics.model_dump())

    def _guarded(self, work: Callable[..., None], *arguments: int) -> None:
        try:
            work(*arguments)
        except FAILURES as error:
            # As a fault it would stay latched in the controller, and leave the tool pressing.
            self.failure = self.failure or Halt("stopped", self._explain(error), relieve=True)

    def _raise_if_failed(self) -> None:
        if self.failure:
            raise Halt("fault", self.failure.reason)

    def _explain(self, error: Exception) -> str:
        there = next(place for place in self._folder.absolute().parents if place.exists())
        cause = error if shutil.disk_usage(there).free > FULL_BYTES else "the disk is full"
        return f"The bag cannot be written to {self._folder}: {cause}."
