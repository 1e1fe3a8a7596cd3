"""The runner, as seen from another node."""

import threading
from collections.abc import Callable
from functools import partial

from forca_agent.jobs import Job, Outcome, Progress, View
from forca_agent.person import Answer, Question
from forca_core.config import Timeouts
from forca_skills import operator, topics
from forca_skills.ros.calls import Call
from forca_skills.ros.messages import Fields, checked
from forca_skills.ros.node import GraphNode


class RemoteStage:
    """`meanwhile` is called during every wait, and may raise to end it."""

    def __init__(self, node: GraphNode, timeouts: Timeouts, meanwhile: Callable[[], None]) -> None:
        self._prepare, self._run = node.action(topics.PREPARE), node.action(topics.RUN_PROGRAM)
        self._ask = node.action(operator.ASK)
        self.peers = [self._prepare, self._run, self._ask]
        self._patience = 2 * (timeouts.camera + timeouts.thinking) + 60 + timeouts.person
        self._meanwhile = meanwhile

    def ask(self, question: Question, cancel: threading.Event) -> Answer:
        start = partial(self._ask.start, question.model_dump(exclude={"path"}))
        reply = checked(self._call(start, cancel))
        return Answer(yes=reply["accept"], comment=reply["comment"])

    def prepare(self, cancel: threading.Event | None = None) -> View:
        reply = checked(self._call(self._prepare.start, cancel or threading.Event()))
        return View(reply["jpeg"].tobytes(), reply["description"])

    def run(self, job: Job, progress: Progress, cancel: threading.Event) -> Outcome:
        start = partial(
            self._run.start,
            {"job": job.model_dump_json()},
            lambda fields: progress(*fields.values()),
        )
        reply = self._call(start, cancel, job.time_limit)
        return Outcome.model_validate_json(reply["outcome"] or checked(reply)["outcome"])

    def _call(self, start: Callable[[], Call], cancel: threading.Event, extra: float = 0) -> Fields:
        call = start()

        def meanwhile() -> None:
            if cancel.is_set():
                call.cancel()
            self._keep_in_touch()

        try:
            return call.wait(self._patience + extra, meanwhile)
        finally:
            if not call.done.is_set():
                call.cancel()

    def _keep_in_touch(self) -> None:
        self._meanwhile()
