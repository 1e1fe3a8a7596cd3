"""The control loop's timing, as a rollout reports it."""

import math
import time
from collections import Counter

import numpy as np

from forca_core.config import PERIOD
from forca_core.goals import Timing

RESOLUTION = 1e-5
"""Latencies are counted in steps of this, so that a long rollout takes no more memory."""


class Stopwatch:
    """Which ticks got a command, and how soon."""

    def __init__(self, started: float) -> None:
        self._started = self._last = started
        self._worst_gap = 0.0
        self._latencies = Counter[int]()

    def served(self, tick: float, sensed_at: float) -> None:
        self._latencies[math.ceil((time.time() - sensed_at) / RESOLUTION)] += 1
        self._worst_gap, self._last = max(self._worst_gap, tick - self._last), tick

    def timing(self) -> Timing:
        steps, counts = np.transpose(sorted(self._latencies.items()) or [(0, 1)])
        ranks = counts.cumsum().searchsorted(np.multiply((0.5, 0.99), counts.sum()))
        p50, p99 = (steps[ranks] * RESOLUTION).tolist()
        ticks = round((self._last - self._started) / PERIOD)
        return Timing(
            ticks=ticks, served=self._latencies.total(), worst_gap=round(self._worst_gap, 6),
            latency_p50=round(p50, 6), latency_p99=round(p99, 6),
        )  # fmt: skip
