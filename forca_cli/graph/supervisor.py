"""Starts the graph's processes, and ends them all when one dies or when asked."""

import signal
import subprocess
import sys
import threading
import time
from typing import IO, Self

from forca_cli.graph.plan import Process

STAGES = ((signal.SIGINT, 6.0), (signal.SIGTERM, 2.0), (signal.SIGKILL, 5.0))


class Supervisor:
    def __init__(self, processes: list[Process], log: IO[bytes] | None = None) -> None:
        # Groups of their own keep a terminal's Ctrl-C for the command alone. Sessions of their own
        # would too, but Linux shares the processors between sessions regardless of niceness.
        self.children = {
            process.name: subprocess.Popen(
                process.argv, env=process.environment, stdin=subprocess.DEVNULL,
                stdout=log or sys.stderr, stderr=subprocess.STDOUT, process_group=0,
            )
            for process in processes
        }  # fmt: skip
        self.died = ""
        """Which node ended first, and how, if one did unasked."""
        self.over = threading.Event()
        self._stopping = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.over.wait()

    def _watch(self) -> None:
        while not self.died and not self._stopping.wait(0.02):
            for name, child in self.children.items():
                if (code := child.poll()) is not None and not self.died:
                    how = (
                        f"was killed ({signal.strsignal(-code)})"
                        if code < 0
                        else f"ended with status {code}"
                    )
                    self.died = f"The node {name} {how}."
        for number, seconds in STAGES:
            for name in self._alive():
                if number != signal.SIGINT:
                    print(f"{name} has not ended; sending {number.name}.", file=sys.stderr)
                self.children[name].send_signal(number)
            deadline = time.monotonic() + seconds
            while self._alive() and time.monotonic() < deadline:
                time.sleep(0.02)
        self.over.set()

    def _alive(self) -> list[str]:
        return [name for name, child in self.children.items() if child.poll() is None]
