"""The sandboxed process: confine, then run one program."""

import contextlib
import importlib
import importlib.util
import io
import os
import random
import socket
import sys
import traceback
import types
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from forca_skills.program.channel import Channel, plain
from forca_skills.program.link import FILENAME, Link
from forca_skills.program.names import PROVIDED
from forca_skills.program.robot import Robot

PRINT_CHUNK = 16_384
# These load system libraries, which cannot be read later.
SHARED_LIBRARY_USERS = ("ctypes", "zlib", "bz2", "lzma", "hashlib", "decimal", "uuid")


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


def main() -> None:
    descriptor, cpu_seconds = map(int, sys.argv[1:3])
    channel = Channel(socket.socket(fileno=descriptor))
    try:
        _lock_in(cpu_seconds)
    except Exception as error:
        channel.send({"call": "unconfined", "text": f"{type(error).__name__}: {error}"})
        return
    channel.send({"call": "ready"})
    job = channel.receive()
    link = Link(channel)
    robot = Robot(link, job["memory"])
    sys.stdout = sys.stderr = printer = Printer(link)
    try:
        ending = {"result": plain(_run(job["source"], robot))}
        printer.flush()
        channel.send({"call": "done", "memory": _memory(robot), **ending})
    except BaseException as error:
        failure = _describe(error)
        error.__traceback__ = None  # Frees what the program held, in case memory ran out.
        printer.flush()
        try:
            channel.send({"call": "done", "memory": _memory(robot), **failure})
        except ValueError:
            channel.send({"call": "done", **failure})


def _lock_in(cpu_seconds: int) -> None:
    from forca_agent.sandbox.confine import confine  # noqa: PLC0415  Its failure must be reported.

    for name in SHARED_LIBRARY_USERS:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    packages = []
    for name in ("numpy", "scipy"):
        spec = importlib.util.find_spec(name)
        assert spec and spec.origin
        folder = Path(spec.origin).parent
        packages += [folder, folder.with_suffix(".libs")]
    importlib.import_module("numpy.random").seed(0)
    random.seed(0)
    confine(packages, cpu_seconds)


def _run(source: str, robot: Robot) -> Any:
    api = types.ModuleType("forca")
    vars(api).update(PROVIDED)
    sys.modules["forca"] = api
    program = sys.modules["program"] = types.ModuleType("program")
    vars(program).update(PROVIDED)
    np.set_printoptions(precision=4, suppress=True, legacy="1.25")
    warnings.simplefilter("ignore", DeprecationWarning)
    exec(compile(source, FILENAME, "exec", dont_inherit=True), vars(program))
    return program.run(robot)


def _memory(robot: Robot) -> Any:
    if not isinstance(robot.memory, dict):
        raise ValueError("robot.memory must stay a dictionary.")
    return plain(robot.memory)


def _describe(error: BaseException) -> dict[str, Any]:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILENAME]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    return {
        "error": kind[:100],
        "text": plain(str(error)[:2000]),
        "line": lines[-1] if lines else 0,
    }


if __name__ == "__main__":
    main()
    os._exit(0)
