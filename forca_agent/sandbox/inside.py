"""How a sandboxed process starts, prints and reports an error."""

import contextlib
import ctypes
import importlib
import importlib.util
import io
import os
import random
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np

from forca_skills.program.channel import Channel, plain
from forca_skills.program.link import FILENAME, Link

PR_SET_PDEATHSIG = 1
PRINT_CHUNK = 16_384
# These load system libraries, which cannot be read later.
SHARED_LIBRARY_USERS = ("zlib", "bz2", "lzma", "hashlib", "decimal", "uuid")


class Printer(io.TextIOBase):
    def __init__(self, link: Link) -> None:
        self._link, self._pending = link, ""

    def write(self, text: str) -> int:
        self._pending += text
        if "\n" in text or len(self._pending) > PRINT_CHUNK:
            self.flush()
        return len(text)

    def flush(self) -> None:
        pending, self._pending = self._pending, ""
        for start in range(0, len(pending), PRINT_CHUNK):
            self._link.tell("print", text=plain(pending[start : start + PRINT_CHUNK]))


class _Unreadable:
    """A package that cannot be read is a missing one: numpy and scipy try several that are optional."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        spec = PathFinder.find_spec(name) if path is None else None
        try:
            if spec and spec.origin:
                Path(spec.origin).open("rb").close()
        except PermissionError:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name) from None


def serve(work: Callable[[Channel], None], *packages: str) -> None:
    """Lock this process in, able to read only numpy, scipy and `packages`, and then do `work`."""
    channel = Channel(socket.socket(fileno=int(sys.argv[1])))
    try:
        _lock_in(("numpy", "scipy", *packages))
    except Exception as error:
        channel.send({"call": "unconfined", "text": f"{type(error).__name__}: {error}"})
        return
    channel.send({"call": "ready"})
    np.set_printoptions(precision=4, suppress=True)
    warnings.simplefilter("ignore", DeprecationWarning)
    work(channel)
    os._exit(0)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def _lock_in(packages: Iterable[str]) -> None:
    from forca_agent.sandbox.confine import confine  # noqa: PLC0415  Its failure must be reported.

    die_with_parent()
    ctypes.CDLL("libstdc++.so.6")  # For scipy.
    for name in SHARED_LIBRARY_USERS:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    folders = []
    for name in packages:
        spec = importlib.util.find_spec(name)
        assert spec and spec.submodule_search_locations
        for folder in map(Path, spec.submodule_search_locations):
            folders += [folder, folder.with_suffix(".libs")]
    importlib.import_module("numpy.random").seed(0)
    random.seed(0)
    confine(folders)
    sys.meta_path.insert(0, _Unreadable())


def describe(error: BaseException) -> dict[str, Any]:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILENAME]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    return {
        "error": kind[:100],
        "text": plain(str(error)[:2000]),
        "line": lines[-1] if lines else 0,
    }
