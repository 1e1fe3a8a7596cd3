"""Sandboxes that are started before a program needs them. Each still serves only one."""

import contextlib
import weakref
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from forca_agent.sandbox.process import Sandbox

READY = 2
"""One for a program's rehearsal, and one for its rollout."""


class Spares:
    def __init__(self) -> None:
        # A sandbox dies with the thread that made it, and a goal's own thread is soon gone.
        self._keeper = ThreadPoolExecutor(1, "sandboxes")
        self._waiting: deque[Sandbox] = deque()
        self.close = weakref.finalize(self, _close, self._waiting)

    def restock(self) -> None:
        """If none can start now, `take` tries again, and says why not."""
        with contextlib.suppress(OSError):
            while len(self._waiting) < READY:
                self._waiting.append(self._start())

    def take(self) -> Sandbox:
        while self._waiting:
            if not (sandbox := self._waiting.popleft()).death():
                return sandbox
            sandbox.close()
        return self._start()

    def _start(self) -> Sandbox:
        return self._keeper.submit(Sandbox).result()


def _close(waiting: deque[Sandbox]) -> None:
    while waiting:
        waiting.pop().close()
