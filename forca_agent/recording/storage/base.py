"""What the two storages have in common."""

from functools import cache
from typing import Protocol

from forca_skills import wire
from forca_skills.topics import Topic

CUSTOM_DATA = {"forca_format": "1"}
LATCHED_DEPTH = 10
FAILURES = (OSError, RuntimeError)


class Storage(Protocol):
    """It is made with a folder that does not exist yet. Both libraries fail with `FAILURES`."""

    def write(self, topic: Topic, ns: int, data: bytes) -> None:
        """If it fails, the next `flush` or `close` raises."""

    def flush(self) -> None:
        """Called twice a second, so that a kill loses less than one."""

    def close(self, first_ns: int, last_ns: int) -> None: ...


@cache
def type_hash(type_name: str) -> str:
    return wire.typestore().hash_rihs01(type_name)
