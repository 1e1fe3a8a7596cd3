"""Contact loss and excess force, over strokes that are told apart by the true state alone."""

import math
from array import array
from typing import NamedTuple

import numpy as np

from forca_core.config import PERIOD
from forca_core.metrics import EXCESS_FORCE, LOSS_SECONDS, spells
from forca_core.pose import Array

LIFT = 0.01
"""A stroke ends once the tool has both drawn back, and cleared the work, by this much."""
TOUCH = 0.005
"""A contact that slides less than this between two lifts is a probe, and no part of a stroke."""
HOP = 0.02
"""One that slides less than this is a hop, so the lift after it is a loss of contact."""


class Figures(NamedTuple):
    """Each share is the worse of that by time and that by path. With no stroke, all is lost."""

    strokes: int = 0
    contact_loss: float = 1.0
    excess_force: float = 0.0


class Strokes:
    """Fed every tick. Under `contact_force`, the tool counts as out of contact."""

    def __init__(self, contact_force: float) -> None:
        self._contact_force = contact_force
        self._rows = array("d")

    def add(self, force: float, slid: float, gap: float, retreat: float) -> None:
        """In this tick the tool `slid` over the work, and itself moved outwards by `retreat`."""
        parked = gap > 5 * LIFT and not force and abs(retreat) < 1e-7
        if not parked:  # A twin may stand idle for hours.
            self._rows.extend((force, slid, gap, retreat))

    def peak_force(self) -> float:
        return max(self._rows[::4], default=0.0)

    def figures(self) -> Figures:
        force, slid, gap, retreat = np.array(self._rows).reshape(-1, 4).T
        touching = force >= self._contact_force
        strokes = _strokes(_between_lifts(touching, gap, retreat), slid)
        if not strokes:
            return Figures()
        working, lost = np.zeros((2, len(force)), bool)
        for start, end in strokes:
            working[start:end] = True
        for start, end in spells(working & ~touching):
            lost[start:end] = end - start >= math.ceil(LOSS_SECONDS / PERIOD)

        def share(flags: Array) -> float:
            return float(max(flags[working].mean(), np.average(flags, weights=slid * working)))

        return Figures(len(strokes), share(lost), share(force > EXCESS_FORCE))


def _between_lifts(touching: Array, gap: Array, retreat: Array) -> list[tuple[int, int]]:
    """From first to last contact. Work that moves away from the tool is no lift."""
    down = touching.copy()
    for start, end in spells(~touching):
        clear = np.minimum(gap[start:end], retreat[start:end].cumsum())
        down[start:end] = start > 0 and end < len(down) and clear.max() < LIFT
    return spells(down)


def _strokes(contacts: list[tuple[int, int]], slid: Array) -> list[tuple[int, int]]:
    strokes: list[tuple[int, int]] = []
    hopping = False
    for start, end in contacts:
        if (path := slid[start:end].sum()) >= TOUCH:
            strokes.append((strokes.pop()[0] if hopping else start, end))
            hopping = path < HOP
    return strokes
