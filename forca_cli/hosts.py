"""The two ways to run: in lockstep in this process, or on a graph started for the purpose."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from forca_agent.assignment import Ending, Report
from forca_agent.jobs import Stage
from forca_cli.options import Setup


class Host(Protocol):
    def stage(self, seed: int) -> Stage:
        """The runner, with the twin's world drawn from `seed`."""

    def run_agent(self, report: Report, cancel: threading.Event) -> Ending:
        """Carry the run in the setup's folder on to its end."""

    def truth(self, bag: Path) -> dict[str, Any] | None: ...


@contextlib.contextmanager
def open_host(setup: Setup, cancel: threading.Event) -> Iterator[Host]:
    """Each loads only its own libraries: lockstep needs no ROS."""
    if setup.fast:
        from forca_cli.twin.host import LockstepHost  # noqa: PLC0415

        with contextlib.closing(LockstepHost(setup)) as lockstep:
            yield lockstep
    else:
        from forca_cli.graph.host import graph_host  # noqa: PLC0415

        with graph_host(setup, cancel) as graph:
            from forca_cli.console import attending  # noqa: PLC0415

            with attending(graph.node) if setup.cell.supervised else contextlib.nullcontext():
                yield graph
