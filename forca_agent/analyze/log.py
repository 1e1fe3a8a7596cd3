"""A wrench log from elsewhere, and what its user can say about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from forca_core.pose import Array


@dataclass(frozen=True)
class Choices:
    """Whatever is left out is found from the recording."""

    topic: str | None = None
    columns: Sequence[str] = ()
    time: Sequence[str] = ()
    time_unit: str | None = None
    rate: float | None = None
    zero: float | str | None = None
    """A time at which the sensor was free, or "none" if it needs no zero."""
    limit: float | None = None


class WrenchLog(NamedTuple):
    """In SI units, with seconds from the first row. `origin` names the topic or the columns."""

    time: Array
    force: Array
    torque: Array | None
    origin: str
    notes: list[str]
    interrupted: bool = False


def listed(items: Sequence[str], most: int = 12) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return "; ".join(f"{item:.150}" for item in items[:most]) + more
