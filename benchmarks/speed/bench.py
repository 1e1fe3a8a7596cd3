"""What the sections share."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from forca_agent.jobs import Job, Outcome, Progress, Stage
from forca_cli.hosts import open_host
from forca_cli.options import prepare

FORCA = [sys.executable, "-m", "forca_cli.main"]
PROGRAMS = Path(__file__).parent / "programs"
PACED = {"pause": 20, "sensor": 30, "runner": 30, "tick": 30, "thinking": 60, "camera": 90}


class Row(NamedTuple):
    what: str
    small: str = ""
    large: str = ""
    goal: str = ""


def heading(what: str, small: str = "", large: str = "") -> Row:
    return Row(*(text and f"**{text}**" for text in (what, small, large)))


def show(seconds: float) -> str:
    if seconds < 0.0995:
        return f"{seconds * 1e3:.2g} ms"
    return f"{seconds:.2f} s"


class Bench:
    """A folder, a seed, and a twin that may strike. No model is asked, and no library is kept."""

    def __init__(self, folder: Path, seed: int, *, paced: bool) -> None:
        self.folder, self.seed, self.cell = folder, seed, folder / "cell.yaml"
        cell = {"kind": "twin", "strike": {"allowed": True}}
        self.cell.write_text(
            json.dumps(cell | ({"paced": True, "timeouts": PACED} if paced else {}))
        )
        os.environ.update(
            OPENAI_API_KEY="", OPENAI_BASE_URL="", FORCA_LIBRARY=str(folder / "library")
        )

    def new_place(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder)) / "new"

    def forca(self, *arguments: object, may_fail: bool = False) -> tuple[float, str]:
        """A command's seconds, and what it prints."""
        began, command = time.monotonic(), [*FORCA, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if done.returncode > may_fail:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return time.monotonic() - began, done.stdout

    @contextlib.contextmanager
    def host(self, task: str, *conditions: str, fast: bool = False) -> Iterator[Any]:
        options = {"seed": self.seed, "conditions": list(conditions), "out": self.new_place()}
        with open_host(
            prepare(task, str(self.cell), fast=fast, **options), threading.Event()
        ) as host:
            yield host

    def job(self, source: str, **memory: Any) -> Job:
        return Job(
            source=source, author="user", time_limit=150, memory=memory, folder=self.new_place()
        )

    def roll_out(
        self, stage: Stage, program: str, progress: Progress = lambda *_: None, **memory: Any
    ) -> Outcome:
        """One of the programs here, which reads its input from its `memory`."""
        stage.prepare()
        job = self.job((PROGRAMS / f"{program}.py").read_text(), **memory)
        modules = {"stopwatch": (PROGRAMS / "stopwatch.py").read_text()}
        job = job.model_copy(update={"modules": modules})
        outcome = stage.run(job, progress, threading.Event())
        if outcome.status != "completed":
            raise SystemExit(f"{program}.py ended as {outcome.status}: {outcome.reason}")
        return outcome
