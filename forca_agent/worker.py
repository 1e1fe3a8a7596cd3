"""A process for a library that may stall, hang or crash, so that the runner does none of these."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from forca_agent.sandbox.inside import die_with_parent
from forca_core.errors import Halt, Rejected

POLL = 0.02
LAST_WORDS = 300

Result = TypeVar("Result")


class Worker:
    """It starts on first use, keeps its state between calls, and starts afresh after a fault."""

    def __init__(self) -> None:
        # The process dies with the thread that started it, so that cannot be a rollout's.
        self._thread = ThreadPoolExecutor(1)
        self._child: _Child | None = None

    def call(
        self, name: str, work: Callable[[], Result], seconds: float, meanwhile: Callable[[], None]
    ) -> Result:
        """The result of `work`, which is pickled. `meanwhile` may raise to end the wait."""
        child = self._child = self._child or self._thread.submit(_Child).result()
        future, deadline = self._thread.submit(child.ask, work), time.monotonic() + seconds
        try:
            while not wait([future], POLL).done:
                meanwhile()
                if time.monotonic() > deadline:
                    raise Halt("fault", f"{name} gave no answer within {seconds:g} s.")
            kind, value = future.result()
            if kind == "fault":
                raise Halt("fault", f"{name} {value}")
        except BaseException:
            self.close()
            raise
        if kind == "rejected":
            raise Rejected(value)
        return value

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.process.kill()
            self._thread.submit(child.close)


class _Child:
    def __init__(self) -> None:
        self._line, far = Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        with far:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                stdin=far.fileno(),
                stdout=self._output,
                stderr=self._output,
                process_group=0,  # Ctrl-C is for the runner.
            )

    def ask(self, work: Callable[[], Any]) -> tuple[str, Any]:
        try:
            self._line.send(work)
            return self._line.recv()
        except (EOFError, OSError):
            status = self.process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - LAST_WORDS))
        words = " ".join(self._output.read().decode(errors="replace").split())
        return "fault", f"crashed ({cause}). {words}".strip()

    def close(self) -> None:
        self.process.wait()
        self._line.close()
        self._output.close()


def _serve() -> None:
    die_with_parent()
    line = Connection(sys.stdin.fileno())
    while True:
        try:
            line.send(("result", line.recv()()))
        except Rejected as error:
            line.send(("rejected", str(error)))
        except Exception as error:
            line.send(("fault", f"failed: {type(error).__name__}: {error!s:.{LAST_WORDS}}"))


if __name__ == "__main__":
    _serve()
