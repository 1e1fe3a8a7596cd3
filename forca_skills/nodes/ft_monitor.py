"""The robot's own readings in, the tool's state out."""

import contextlib
import threading
import time

from forca_core.control.bodies import CONTROL
from forca_core.errors import Rejected
from forca_core.state import SILENT_TOPICS, Problem, State
from forca_skills import frames, topics, wire
from forca_skills.ros.bodies import ATTACHMENTS
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.sample import Sample
from forca_skills.settings import Settings

LINGER_SECONDS = 0.6
"""After Ctrl-C, the skills still need states to brake by."""
NOTICE_SECONDS = 2.0


class FtMonitorNode(GraphNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("ft_monitor")
        cell = settings.cell
        self._monitor, self._lock = CONTROL[cell.body].monitor(cell), threading.Lock()
        self._pause, self._patience = cell.timeouts.pause, 2 * cell.timeouts.runner
        self._intake, self._names = ATTACHMENTS[cell.body].intake(self, cell), cell.topics
        self._publish, self._publish_event = (
            self.publisher(topics.STATE),
            self.publisher(topics.EVENTS),
        )
        self.publisher(topics.TF_STATIC)(wire.transforms(time.time(), frames.mounts(cell)))
        self._zeroed = False
        self._told, self._told_at = Problem.NONE, time.monotonic()
        self.serve(topics.ZERO, self._zero)

    def run(self) -> None:
        stamp, heard, until = time.time(), time.monotonic(), float("inf")
        while (now := time.monotonic()) < until:
            if self.stopping.is_set():
                until = min(until, now + LINGER_SECONDS)
            for sample in self._intake.samples(0.01):
                stamp, heard = sample.time, time.monotonic()
                self._condition(sample)
            if now - heard > self._pause:
                self._condition(self._intake.silence(stamp + now - heard))

    def _condition(self, sample: Sample) -> None:
        stamp, problem, joints, speeds, wrench, frame = sample
        with self._lock:
            self._monitor.hear(self._intake.status)
            if problem:
                self._emit(self._monitor.invalid(stamp, problem, joints))
                return
            self._emit(self._monitor.step(stamp, joints, speeds, wrench, frame))
            while self._monitor.events:
                self._publish_event(wire.event(self._monitor.events.pop(0)))
            if not self._zeroed:
                # So that the skills work before any reset, as the robot's own zero at start does.
                with contextlib.suppress(Rejected):
                    self._monitor.zero(known_free=True)
                    self._zeroed = True

    def _emit(self, state: State) -> None:
        self._publish(wire.tool_state(state, self._intake.sensed_at))
        if state.problem == self._told:
            self._told_at = time.monotonic()
        elif time.monotonic() - self._told_at > NOTICE_SECONDS:
            self._told = state.problem
            key = SILENT_TOPICS.get(state.problem)
            where = f" `topics.{key}` is {getattr(self._names, key)}." if key else ""
            self.log.warning(state.problem.describe() + where or "The robot is ready.")

    def _zero(self, request: Fields) -> Reply:
        with self._lock:
            self._monitor.start_sampling()
        deadline = time.monotonic() + self._patience
        while not self._monitor.sampled and time.monotonic() < deadline:
            time.sleep(0.02)
        with self._lock:
            return {"bias": self._monitor.zero(known_free=request["known_free"])}
