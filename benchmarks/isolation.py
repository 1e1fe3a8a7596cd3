"""What the stress benchmarks share: namespaces of their own, a scripted model, and a census."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import psutil

sys.path.append(str(Path(__file__).parents[1] / "test"))
from helpers import DONE, FORCA, PACED, ScriptedModel, call

__all__ = ["DONE", "FORCA", "PACED", "call"]

INSIDE = "FORCA_BENCHMARK_ISOLATED"
SHM = Path("/dev/shm")
PRESS = """
import math

def run(robot):
    robot.probe(direction=(0, 0, -1), distance=0.07, force=4.0)
    for tick in robot.servo(rate=100):
        turn = 0.7 * tick.time
        tick.command(velocity=(0.02 * math.cos(turn), 0.02 * math.sin(turn), 0), press=(0, 0, -6))
        if tick.time > {}:
            break
"""


def shell(line: str) -> None:
    subprocess.run(line, shell=True, check=True)


@contextlib.contextmanager
def isolated() -> Iterator[Path]:
    """Restarts this script with a network, mounts and processes of its own, and gives it a folder.

    All that is counted there is ours, and the kernel removes it as the script ends. Needs no root.
    """
    if INSIDE not in os.environ:
        spaces = ["--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
        command = ["unshare", *spaces, sys.executable, *sys.argv]
        os.execvpe(command[0], command, os.environ | {INSIDE: "1"})
    shell(f"ip link set lo up && mount -t tmpfs forca {SHM}")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(prefix="forca-stress-") as folder:
        os.environ["FORCA_LIBRARY"] = f"{folder}/library"
        yield Path(folder)


@contextlib.contextmanager
def scripted_model(answers: Iterable[Any]) -> Iterator[ScriptedModel]:
    with contextlib.closing(ScriptedModel(answers)) as server:
        os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "scripted"}
        yield server


def others() -> list[psutil.Process]:
    """Every live process here but this one. Orphans become our children."""
    alive = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def role(process: psutil.Process) -> str:
    try:
        words = process.cmdline()
    except psutil.Error:
        words = []  # Only sandboxes come and go.
    if "forca_cli.graph.entry" in words:
        return words[words.index("forca_cli.graph.entry") + 1]
    return "command" if "forca_cli.main" in words else "sandbox"


class Usage(NamedTuple):
    megabytes: float
    """Resident, and backed by no file."""
    descriptors: int
    threads: int


def census() -> dict[str, Usage]:
    found = {}
    for process in others():
        with contextlib.suppress(psutil.Error):
            memory = process.memory_info()
            own = (memory.rss - memory.shared) / 1e6
            found[role(process)] = Usage(own, process.num_fds(), process.num_threads())
    return found


def shared_memory() -> tuple[int, float]:
    """Files, and their megabytes."""
    return len(os.listdir(SHM)), psutil.disk_usage(str(SHM)).used / 1e6


def orphaned_files() -> list[str]:
    """In shared memory, less the segments and ports that this script's own node still maps."""
    maps = Path("/proc/self/maps").read_text()
    return [
        name for name in os.listdir(SHM) if re.sub(r"^sem\.|_(el|sl|mutex)$", "", name) not in maps
    ]


def print_table(head: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    lines = [names := list(head), ["---"] * len(names), *rows]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)
