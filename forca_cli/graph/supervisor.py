"""Starts the graph's processes, and ends them all when one dies or when asked."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from typing import IO, Self

from forca_cli.graph.declaration import PARENT_VARIABLE
from forca_cli.graph.plan import Process
from forca_cli.graph.shared_memory import sweep

Stages = tuple[tuple[signal.Signals, float], ...]
STAGES: Stages = ((signal.SIGINT, 6.0), (signal.SIGTERM, 2.0), (signal.SIGKILL, 5.0))
DRIVER_STAGES: Stages = ((signal.SIGINT, 12.0), *STAGES[1:])
"""A launch takes up to ten seconds over its own stages."""


class Supervisor:
    def __init__(self, processes: list[Process], log: IO[bytes] | None = None) -> None:
        parent = {PARENT_VARIABLE: str(os.getpid())}
        # Groups of their own keep a terminal's Ctrl-C for the command alone. Sessions of their own
        # would too, but Linux shares the processors between sessions regardless of niceness.
        self.children = {
            process.name: subprocess.Popen(
                process.argv, env={**process.environment, **parent}, stdin=subprocess.DEVNULL,
                stdout=log or sys.stderr, stderr=subprocess.STDOUT, process_group=0,
            )
            for process in processes
        }  # fmt: skip
        self.died = ""
        """Which node ended first, and how, if one did unasked."""
        self.over = threading.Event()
        self._stopping = threading.Event()
        self._drivers = [process.name for process in processes if process.driver]
        self._first = threading.Lock()
        for name in self.children:
            threading.Thread(target=self._await_end, args=[name], daemon=True).start()
        threading.Thread(target=self._wind_down, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.over.wait()
        sweep()

    def _await_end(self, name: str) -> None:
        """A thread for each, since polling would delay the braking."""
        code = self.children[name].wait()
        how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"ended with status {code}"
        with self._first:
            if not self._stopping.is_set():
                self.died = f"The node {name} {how}."
                self._stopping.set()

    def _wind_down(self) -> None:
        self._stopping.wait()
        self._end([name for name in self.children if name not in self._drivers], STAGES)
        self._end(self._drivers, DRIVER_STAGES)
        self.over.set()

    def _end(self, names: list[str], stages: Stages) -> None:
        for number, seconds in stages:
            for name in self._alive(names):
                if number != signal.SIGINT:
                    print(f"{name} has not ended; sending {number.name}.", file=sys.stderr)
                self.children[name].send_signal(number)
            deadline = time.monotonic() + seconds
            while self._alive(names) and time.monotonic() < deadline:
                time.sleep(0.02)
        for name in set(names) & set(self._drivers):
            # A launch that was killed leaves its nodes behind, in its group.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.children[name].pid, signal.SIGTERM)

    def _alive(self, names: list[str]) -> list[str]:
        return [name for name in names if self.children[name].returncode is None]
