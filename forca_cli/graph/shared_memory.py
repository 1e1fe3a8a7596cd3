"""Frees the shared memory that Fast DDS leaves behind.

A killed graph leaves 40 MB, and a container's /dev/shm may hold 64. Even a clean end leaves ports.
"""

import contextlib
import fcntl
import re
import signal
from collections import defaultdict
from pathlib import Path

_NAME = re.compile(r"(?:sem\.)?fastrtps_([0-9a-f]{16}|port\d+)(?:_el|_sl|_mutex)?")


def sweep(folder: Path = Path("/dev/shm")) -> None:
    """Removes each segment or port, with its locks, that no process has open or mapped."""
    groups = defaultdict(list)
    for file in folder.glob("*fastrtps_*"):
        if named := _NAME.fullmatch(file.name):
            groups[named[1]].append(file)
    for files in groups.values():
        with contextlib.suppress(OSError), contextlib.ExitStack() as leases:
            for file in files:
                opened = leases.enter_context(file.open("rb"))
                # Whoever opens the file meanwhile sends us a signal, and the usual one would kill.
                fcntl.fcntl(opened, fcntl.F_SETSIG, signal.SIGURG)
                # The kernel grants this to a file's only user, whatever namespace the others are in.
                fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            for file in files:
                file.unlink()
