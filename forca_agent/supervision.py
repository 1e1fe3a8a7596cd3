"""When a person must be asked before the arm moves."""

import math
import threading
import time

from forca_agent import person
from forca_agent.checks.rehearsal import Rehearsal
from forca_agent.jobs import Job
from forca_agent.person import Answer, Person, Question
from forca_agent.tuning import skeleton, tunables
from forca_core.config import CellConfig
from forca_core.errors import STOPPED_BY_PERSON, Halt

FRESH_SECONDS = 30.0
"""The arm never starts later than this after a person's last yes."""


class Supervision:
    """It lives as long as the runner, and so for one cell's file."""

    def __init__(self, config: CellConfig, asked: Person) -> None:
        self._config, self._person = config, asked
        self.raise_if_stopped = asked.raise_if_stopped
        self._approved: set[str] = set()
        self._last_approved = ""
        self._scene_is_set = False
        self._said_yes = -math.inf

    def ask(self, question: Question, cancel: threading.Event) -> Answer:
        return self._person.ask(question, cancel)

    def await_reset(self, cancel: threading.Event) -> None:
        if self._scene_is_set:
            return
        if not self.ask(person.reset(self._config), cancel).yes:
            raise Halt("stopped", STOPPED_BY_PERSON)
        self._scene_is_set, self._said_yes = True, time.monotonic()

    def disturb(self) -> None:
        self._scene_is_set, self._said_yes = False, -math.inf

    def await_approval(self, job: Job, rehearsal: Rehearsal, cancel: threading.Event) -> Answer:
        """An approval covers the program, its routines, and any values within its tunables' ranges."""
        ranges = [(tunable.name, tunable.low, tunable.high) for tunable in tunables(job.source)]
        covered = repr(
            (skeleton(job.source), ranges, job.modules, job.diagnostic, job.force, job.time_limit)
        )
        if covered in self._approved and time.monotonic() - self._said_yes < FRESH_SECONDS:
            return Answer(yes=True)
        remarks = [
            str(finding)
            for finding in rehearsal.findings
            if not finding.message.startswith("printed")
        ]
        question = person.approval(
            job.listing,
            job.source,
            self._last_approved,
            remarks,
            rehearsal.moves,
            self._config,
            diagnostic=job.diagnostic,
        )
        if (answer := self.ask(question, cancel)).yes:
            self._approved.add(covered)
            self._last_approved = self._last_approved if job.diagnostic else job.listing
        else:
            self._approved.discard(covered)
            self._said_yes = -math.inf
        return answer
