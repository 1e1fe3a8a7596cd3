"""The control loop's timing, as a rollout reports it."""

import time
from array import array

import numpy as np

from forca_core.config import PERIOD
from forca_core.goals import Timing


class Stopwatch:
    """Which ticks got a command, and how soon."""

    def __init__(self, started: float) -> None:
        self._started = self._last = started
        self._worst_gap = 0.0
        self._latencies = array("d")

    def served(self, tick: float, sensed_at: float) -> None:
        self._latencies.append(time.time() - sensed_at)
        self._worst_gap, self._last = max(self._worst_gap, tick - self._last), tick

    def timing(self) -> Timing:
        p50, p99 = np.percentile(self._latencies or [0.0], (50, 99))
        ticks = round((self._last - self._started) / PERIOD)
        return Timing(
            ticks=ticks, served=len(self._latencies), worst_gap=round(self._worst_gap, 6),
            latency_p50=round(p50, 6), latency_p99=round(p99, 6),
        )  # fmt: skip
