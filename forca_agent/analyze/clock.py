"""Turns a table's times into seconds. A wrong unit would falsify every event, so none is guessed."""

import numpy as np

from forca_agent.analyze.columns import SECONDS, Column
from forca_core.errors import BadInput
from forca_core.pose import Array

EPOCH = (9e8, 4e9)
"""Seconds since 1970, from 1998 to 2096."""
JITTER = 0.1
SLOW_STEP = 0.05


def to_seconds(values: Array, column: Column, unit: str | None) -> Array:
    """`values` has one column, or one of seconds and one of nanoseconds."""
    time = values[:, 0] - values[0, 0]
    if values.shape[1] == 2:
        return time + values[:, 1] * 1e-9
    name = column.heading or f"column {column.number + 1}"
    steps = np.diff(np.unique(time))
    if len(time) > 3 * (len(steps) + 1):
        raise BadInput(
            f"{name} is too coarse: {len(time)} rows share {len(steps) + 1} times. Name a finer "
            "column with --time, or give the rows per second with --rate."
        )
    if (unit := unit or column.unit) in SECONDS:
        return time * SECONDS[unit]
    step = float(np.median(steps)) if len(steps) else 0.0
    for scale in (1.0, 1e-3, 1e-6, 1e-9):
        if EPOCH[0] < values[0, 0] * scale < EPOCH[1] and 1e-5 < step * scale < 1.5:
            return time * scale
    if step < 0.9:
        return time
    raise BadInput(
        f"{name} goes up in steps of {step:.6g}, and does not say of what. "
        "Give --time-unit s, ms, us or ns."
    )


def doubts(time: Array, columns: list[Column], unit: str | None) -> list[str]:
    """A slow log in seconds looks like a very fast one in milliseconds."""
    stated = unit or len(columns) == 2 or columns[0].unit in SECONDS
    if stated or len(time) < 2 or (step := np.median(np.diff(time))) < SLOW_STEP:
        return []
    return [
        f"The times have no unit, and are read as {step:.3g} s apart; --time-unit changes that."
    ]


def in_order(time: Array, lines: Array) -> Array:
    """Rows may be newest first, or a little out of turn. Two logs in one file must not be mixed."""
    steps = np.diff(time) * (-1 if (np.diff(time) <= 0).all() else 1)
    if (back := np.flatnonzero(steps < -JITTER)).size:
        raise BadInput(
            f"its time goes back by {-steps[back[0]]:.6g} s at line {lines[back[0] + 1]}. Sort the "
            "rows by time, split the file there, or give the rows per second with --rate."
        )
    return np.argsort(time, kind="stable")
