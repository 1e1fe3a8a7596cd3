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


def in_contact(time: Array, force: Array, start: float, end: float) -> tuple[Array, Array]:
    """The part of a stroke from its first contact to its last."""
    first, stop = np.searchsorted(time, start), np.searchsorted(time, end, "right")
    touching = first + np.flatnonzero(force[first:stop] >= CONTACT_FORCE)
    part = slice(touching[0], touching[-1] + 1) if len(touching) else slice(0)
    return time[part], force[part]


def gaps(time: Array, force: Array) -> list[tuple[float, float]]:
    """The losses of contact in what `in_contact` gave."""
    spans = ((time[first], time[stop]) for first, stop in spells(force < CONTACT_FORCE))
    return [(gone, back) for gone, back in spans if back - gone >= LOSS_SECONDS]


def measure(time: Array, force: Array, strokes: Iterable[tuple[float, float]]) -> Metrics:
    """`force` is a norm. Shares are of the strokes' time, from first to last contact of each."""
    worked = lost = excess = 0.0
    for start, end in strokes:
        t, f = in_contact(time, force, start, end)
        if len(t) < 2:
            continue
        worked += t[-1] - t[0]
        lost += sum(back - gone for gone, back in gaps(t, f))
        excess += np.diff(t)[f[:-1] > EXCESS_FORCE].sum()
    return Metrics(
        peak_force=force.max(initial=0.0),
        contact_loss=lost / worked if worked else 0.0,
        excess_force=excess / worked if worked else 0.0,
    )
