"""What the readers of MCAP and SQLite files have in common."""

from collections.abc import Callable
from typing import NamedTuple


class Channel(NamedTuple):
    """A recorded topic. Old bags have no `definition` and no `digest` of its type."""

    topic: str
    type: str
    encoding: str
    qos: str = ""
    digest: str = ""
    definition: str = ""
    definition_format: str = ""


Sink = Callable[[int, bytes], object]
"""Takes each message's time in the log, in nanoseconds, and its bytes."""
Subscribe = Callable[[Channel], Sink | None]
"""Is asked once for each channel. Messages without a sink cost next to nothing."""
