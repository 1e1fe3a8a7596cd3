"""Runs commands on a graph that it starts, as one more of its nodes."""

import contextlib
import json
import math
import os
import queue
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from forca_agent.assignment import Ending, Report
from forca_agent.jobs import Job, Outcome, Progress, Stage, View
from forca_agent.nodes.link import Greeting
from forca_agent.person import Answer, Question
from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain, join
from forca_cli.graph.plan import plan
from forca_cli.graph.supervisor import Supervisor
from forca_cli.options import Setup
from forca_cli.output import say
from forca_cli.twin.hidden import LOAD, SCORE
from forca_core.errors import BadInput, Halt, Rejected, cancelled
from forca_skills import topics

START_SECONDS = 120.0
TWIN_SECONDS = 20.0
AGENT_STATUS = f"{topics.RUN_TASK.name}/_action/status"
WARNING = re.compile(r"^\[WARN\] \S+ \[forca\.\w+\]: (.*)\n", re.MULTILINE)


@contextlib.contextmanager
def graph_host(
    setup: Setup, cancel: threading.Event, *, wait: bool = True, joinable: bool = False
) -> Iterator["GraphHost"]:
    """Without `wait`, the nodes have only been started: a faulty cell may never become ready.

    A real cell's graph, or a `joinable` one, lies in ROS_DOMAIN_ID, where a person's tools look.
    """
    interfaces.activate(cancel)
    joinable = joinable or setup.cell.real or setup.part == "agent"
    domain = Domain.joinable(setup.part) if joinable else Domain(private=True)
    with contextlib.ExitStack() as stack:
        stack.callback(domain.release)
        processes = plan(setup, domain)
        join(os.environ, setup.cell, domain)
        log = stack.enter_context(tempfile.TemporaryFile("a+b"))
        host = GraphHost(setup, stack.enter_context(Supervisor(processes, log)), log)
        stack.callback(host.node.close)
        if wait:
            host.await_graph(cancel)
        yield host


class GraphHost:
    def __init__(self, setup: Setup, supervisor: Supervisor, log: IO[bytes]) -> None:
        # These can only be imported once the messages are built.
        from forca_agent.nodes.distant import DistantStage  # noqa: PLC0415
        from forca_agent.nodes.remote import RemoteStage  # noqa: PLC0415
        from forca_skills.ros.node import GraphNode  # noqa: PLC0415

        self.supervisor, self._log = supervisor, log
        self.node = GraphNode("command")
        self._load, self._score = self.node.service(LOAD), self.node.service(SCORE)
        self._real, self._seed = setup.cell.real, setup.seed
        self._agent = self.node.action(topics.RUN_TASK)
        self._distant = (
            DistantStage(self.node, setup.cell, setup.assignment.brief.name, self._raise_if_down)
            if setup.part == "agent"
            else None
        )
        self._remote = self._distant or RemoteStage(
            self.node, setup.cell.timeouts, self._raise_if_down
        )
        self._greeting: Greeting | None = None

    def await_graph(self, cancel: threading.Event) -> None:
        """Meanwhile it passes on the nodes' warnings: a real robot may be waiting for its Play."""
        deadline, told = time.monotonic() + START_SECONDS, set[str]()

        def meanwhile() -> None:
            self._raise_if_down()
            if cancel.is_set():
                raise cancelled()
            for warning in WARNING.findall(self._output()) if self._real else ():
                if warning not in told:
                    told.add(warning)
                    say(warning)
            if time.monotonic() > deadline:
                raise Halt(
                    "fault",
                    f"The graph was not ready within {START_SECONDS:g} s.{self._last_words()}",
                )

        twin = [] if self._real else [self._load, self._score]
        if self._distant:
            self._greeting = self._distant.greet(cancel)
        self.node.await_peers([*self._remote.peers, *twin, self._agent], meanwhile)
        # Both would take up our goal.
        if self._distant and self.node.node.count_publishers(AGENT_STATUS) > 1:
            raise BadInput(
                "Another agent is on the cell's graph. Stop it, or send your goal to it."
            )

    def stage(self, seed: int) -> Stage:
        if not self._real:
            self._load.start({"seed": seed}).result(TWIN_SECONDS, self._raise_if_down)
        return self

    def prepare(self, cancel: threading.Event | None = None) -> View:
        return self._remote.prepare(cancel)

    def ask(self, question: Question, cancel: threading.Event) -> Answer:
        return self._remote.ask(question, cancel)

    def run(self, job: Job, progress: Progress, cancel: threading.Event) -> Outcome:
        outcome = self._remote.run(job, progress, cancel)
        return outcome.model_copy(update=self._blame())

    def run_agent(self, report: Report, cancel: threading.Event) -> Ending:
        if self._distant:  # Its twin was started with a seed of its own.
            self.stage(self._seed)
        # `report` calls the twin, which the executor's own thread could not wait for.
        feedback: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        call = self._agent.start(None, feedback.put)

        def meanwhile() -> None:
            if cancel.is_set():
                call.cancel()
            while not feedback.empty():
                report(*feedback.get().values())
            self._raise_if_down()

        reply = call.wait(math.inf, meanwhile)
        return Ending(**{"status": reply["status"], "reason": reply["reason"]} | self._blame())

    def truth(self, bag: Path) -> dict[str, Any] | None:
        if self._real or self.supervisor.died:
            return None
        if self._greeting:
            bag = self._greeting.place(bag.resolve())
        try:
            truth: dict[str, Any] = json.loads(
                self._score.start({"bag": bag}).result(TWIN_SECONDS)["truth_json"]
            )
        except Rejected:
            return None
        return truth

    def _blame(self) -> dict[str, Any]:
        """A node's death shuts the graph down, and the others then know only of that."""
        died = self.supervisor.died
        return {"status": "fault", "reason": died + self._last_words()} if died else {}

    def _raise_if_down(self) -> None:
        if self.supervisor.over.is_set():
            raise Halt("fault", self._blame()["reason"])

    def _last_words(self) -> str:
        lines = [line for line in self._output().splitlines() if "[INFO]" not in line]
        return "".join(f"\n{line}" for line in lines[-15:])

    def _output(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")
