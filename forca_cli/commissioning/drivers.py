"""Reaches a cell's drivers, without forca's own nodes: nothing here can command the arm."""

import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain, Visited, checked_domain, join
from forca_cli.graph.plan import Process, plan, plan_stand_ins
from forca_cli.graph.supervisor import Supervisor
from forca_cli.options import prepare
from forca_cli.output import say
from forca_core.config import CellConfig
from forca_core.doctor.samples import Listener
from forca_core.errors import BadInput, Halt
from forca_core.state import Problem

if TYPE_CHECKING:
    from forca_skills.ros.node import GraphNode

START_SECONDS = 60.0


class Visit(NamedTuple):
    node: "GraphNode"
    listener: Listener
    gripper: tuple[str, int]


@contextlib.contextmanager
def open_drivers(cell: CellConfig) -> Iterator[Visit]:
    """Those that run. Else the twin's, or those that the cell says to start, for as long as this lasts."""
    interfaces.activate()
    with contextlib.ExitStack() as stack:
        domain = _domain(cell)
        processes: list[Process] = []
        gripper = (cell.gripper.address, cell.gripper.port)
        if domain:
            stack.callback(domain.release)
        if domain and cell.real:
            setup = prepare("drawer").model_copy(update={"cell": cell})
            processes = [process for process in plan(setup, domain) if process.driver]
        elif domain:
            processes = plan_stand_ins(cell, prepare("drawer").twin, domain)
            gripper = ("127.0.0.1", domain.gripper_port)
        join(os.environ, cell, domain or Visited(checked_domain()))
        from forca_skills.ros.listener import GraphListener  # noqa: PLC0415  It needs the messages.
        from forca_skills.ros.node import GraphNode  # noqa: PLC0415

        node = stack.enter_context(contextlib.closing(GraphNode(f"visitor_{os.getpid()}")))
        if processes:
            stack.enter_context(_started(processes, node))
            say("starting the drivers; then press Play" if cell.real else "starting the twin")
            _await(cell, GraphListener(node, cell, START_SECONDS))
        yield Visit(node, GraphListener(node, cell, cell.timeouts.camera), gripper)


def _domain(cell: CellConfig) -> Domain | None:
    """None if others have the drivers in hand."""
    if not cell.real:
        return Domain(private=True)
    with contextlib.suppress(BadInput):  # A graph that is up holds its domain.
        return Domain(private=False) if cell.drivers == "start" else None
    return None


@contextlib.contextmanager
def _started(processes: list[Process], node: "GraphNode") -> Iterator[None]:
    with tempfile.TemporaryFile("a+b") as log, Supervisor(processes, log) as supervisor:

        def end_waits() -> None:
            supervisor.over.wait()
            node.stopping.set()

        threading.Thread(target=end_waits, daemon=True).start()
        try:
            yield
        except Halt:
            if not supervisor.died:
                raise
            log.seek(0)
            last_words = log.read().decode(errors="replace").splitlines()[-15:]
            raise Halt("fault", "\n".join([supervisor.died, *last_words])) from None


def _await(cell: CellConfig, listener: Listener) -> None:
    deadline = time.monotonic() + START_SECONDS
    waiting = (Problem.PROGRAM_STOPPED, Problem.CONTROLLER_INACTIVE)
    while time.monotonic() < deadline:
        if listener.listen(0.2, cell.cameras).status.problem not in waiting:
            return
