"""The runner, as seen from another node."""

import threading
from collections.abc import Callable

from forca_agent.jobs import Job, Outcome, Progress, View
from forca_core.config import Timeouts
from forca_skills import topics
from forca_skills.ros.messages import checked
from forca_skills.ros.node import GraphNode


class RemoteStage:
    """`meanwhile` is called during every wait, and may raise to end it."""

    def __init__(self, node: GraphNode, timeouts: Timeouts, meanwhile: Callable[[], None]) -> None:
        self._prepare, self._run = node.action(topics.PREPARE), node.action(topics.RUN_PROGRAM)
        self.peers = [self._prepare, self._run]
        self._patience = 2 * (timeouts.camera + timeouts.thinking) + 60
        self._meanwhile = meanwhile

    def prepare(self) -> View:
        reply = self._prepare.start().result(self._patience, self._meanwhile)
        return View(reply["jpeg"].tobytes(), reply["description"])

    def run(self, job: Job, progress: Progress, cancel: threading.Event) -> Outcome:
        call = self._run.start(
            {"job": job.model_dump_json()}, lambda fields: progress(*fields.values())
        )

        def meanwhile() -> None:
            if cancel.is_set():
                call.cancel()
            self._meanwhile()

        reply = call.wait(job.time_limit + self._patience, meanwhile)
        return Outcome.model_validate_json(reply["outcome"] or checked(reply)["outcome"])
