"""A real cell's graph, attached to the twin's stand-ins, with a person who agrees to everything."""

import contextlib
import itertools
import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from forca_agent.jobs import Job, Outcome
from forca_cli.cell_file import load_cell
from forca_cli.graph import interfaces
from forca_cli.graph.host import GraphHost, graph_host
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import plan_stand_ins
from forca_cli.graph.supervisor import Supervisor
from forca_cli.options import hide, prepare
from forca_cli.task_file import load_task
from forca_cli.twin.hidden import INJECT
from forca_core.state import Problem, State
from forca_skills import operator, topics, wire
from forca_skills.push_record import record_push

PATIENCE = 120.0


def agree_to_everything(node: Any) -> list[str]:
    """From now on. The list gathers the kinds of the questions."""
    from forca_skills.ros.plain import listen_plainly  # noqa: PLC0415  It needs the messages.

    asked: list[str] = []
    answer = node.service(operator.ANSWER)

    def agree(number: int) -> None:
        node.await_peers([answer])
        answer.start({"id": number, "accept": True})

    def hear(question: dict[str, Any]) -> None:
        if question["id"]:
            asked.append(question["kind"])
            threading.Thread(target=agree, args=[question["id"]], daemon=True).start()

    listen_plainly(node, operator.QUESTION, hear)
    return asked


class Lab:
    def __init__(self, host: GraphHost, stand_ins: Supervisor, folder: Path) -> None:
        self.host, self.stand_ins, self.node = host, stand_ins, host.node
        self.asked = agree_to_everything(self.node)
        self._folders = (folder / f"rollout-{number}" for number in itertools.count())
        self._states = self.node.inbox(topics.STATE)
        self._services = {
            endpoint: self.node.service(endpoint)
            for endpoint in (
                INJECT,
                topics.RESET,
                topics.CLEAR_FAULT,
                topics.STOP,
                topics.ACKNOWLEDGE_GRIPPER,
            )
        }
        self.node.await_peers(self._services.values())

    def call(self, endpoint: topics.Endpoint, **fields: Any) -> None:
        self._services[endpoint].start(fields).result(PATIENCE)

    def inject(self, *, heal: bool = False, **faults: Any) -> None:
        self.call(INJECT, faults=json.dumps(faults), heal=heal)

    def restore(self) -> None:
        """What a person does after a fault: mend the cell, put the scene back, clear the fault."""
        self.inject(heal=True)
        self.call(topics.RESET)
        self.state(lambda state: state.problem == Problem.NONE)
        self.state(after=0.1)
        self.call(topics.ACKNOWLEDGE_GRIPPER)
        self.call(topics.CLEAR_FAULT)

    def run(
        self,
        source: str,
        progress: Callable[[str, str], object] = lambda *_: None,
        cancel: threading.Event | None = None,
    ) -> Outcome:
        self.host.prepare()
        self.folder = next(self._folders)
        job = Job(source=source, author="user", time_limit=60, folder=self.folder)
        return self.host.run(job, progress, cancel or threading.Event())

    def state(self, wanted: Callable[[State], bool] = bool, after: float = 0.0) -> State:
        """The next `wanted` state, at least `after` seconds of the robot's time from now."""
        self._states.latest()
        first, deadline = None, time.monotonic() + PATIENCE
        while self._states.wait(PATIENCE) and time.monotonic() < deadline:
            for state, _ in map(wire.read_tool_state, self._states):
                first = first or state
                if state.time >= first.time + after and wanted(state):
                    return state
        raise TimeoutError("No such state came.")


@contextlib.contextmanager
def commissioned(cell: Path, domain: int) -> Iterator[None]:
    """Meanwhile the cell has passed its push test, by a state folder beside its file."""
    state = str(cell.parent / "state")
    with mock.patch.dict(os.environ, ROS_DOMAIN_ID=str(domain), XDG_STATE_HOME=state):
        if (config := load_cell(str(cell))).body == "arm":
            record_push(config, passed=True)
        yield


@contextlib.contextmanager
def open_lab(cell: Path, domain: int, task: str = "surface", **faults: Any) -> Iterator[Lab]:
    """The stand-ins start with these faults."""
    setup = prepare(None, str(cell), out=cell.parent)
    hidden = hide(load_task(task), 0).model_copy(update={"faults": faults})
    with contextlib.ExitStack() as stack:
        stack.enter_context(commissioned(cell, domain))
        interfaces.activate()
        held = Domain(private=False, holder="stand-in")
        stack.callback(held.release)
        stand_ins = stack.enter_context(Supervisor(plan_stand_ins(setup.cell, hidden, held)))
        host = stack.enter_context(graph_host(setup, threading.Event()))
        yield Lab(host, stand_ins, Path(tempfile.mkdtemp(dir=cell.parent)))
