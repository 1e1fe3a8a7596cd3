"""Figures of a force trace."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from forca_core.config import Strict
from forca_core.pose import Array
from forca_core.state import Event

CONTACT_FORCE = 1.5
LOSS_SECONDS = 0.2
EXCESS_FORCE = 10.0


class Metrics(Strict):
    peak_force: float = 0.0
    contact_loss: float = 0.0
    excess_force: float = 0.0


class Trace:
    """The norm of a force, tick by tick."""

    def __init__(self) -> None:
        self._rows = array("d")

    def add(self, time: float, force: float) -> None:
        self._rows.extend((time, force))

    def columns(self) -> tuple[Array, Array]:
        time, force = np.array(self._rows).reshape(-1, 2).T
        return time, force


def strokes(events: Sequence[Event]) -> list[tuple[float, float]]:
    """The start and end of each servo loop."""
    ends = sorted(
        [np.inf, *(event.time for event in events if event.kind in ("stroke_end", "end"))]
    )
    starts = [event.time for event in events if event.kind == "stroke"]
    return [(start, ends[bisect_right(ends, start)]) for start in starts]


def spells(flags: Array) -> list[tuple[int, int]]:
    """The start and the end (exclusive) of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def measure(time: Array, force: Array, strokes: Iterable[tuple[float, float]]) -> Metrics:
    """`force` is a norm. Shares are of the strokes' time, from first to last contact of each."""
    worked = lost = excess = 0.0
    for start, end in strokes:
        touching = np.flatnonzero((time >= start) & (time <= end) & (force >= CONTACT_FORCE))
        if len(touching) < 2:
            continue
        t, f = (values[touching[0] : touching[-1] + 1] for values in (time, force))
        worked += t[-1] - t[0]
        gaps = (t[stop] - t[first] for first, stop in spells(f < CONTACT_FORCE))
        lost += sum(gap for gap in gaps if gap >= LOSS_SECONDS)
        excess += np.diff(t)[f[:-1] > EXCESS_FORCE].sum()
    return Metrics(
        peak_force=force.max(initial=0.0),
        contact_loss=lost / worked if worked else 0.0,
        excess_force=excess / worked if worked else 0.0,
    )
