"""What the runner is asked, and what it answers."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Protocol

from pydantic import AfterValidator, Field, JsonValue, field_validator

from forca_agent.person import Answer, Question
from forca_core.config import Strict
from forca_core.errors import Status
from forca_core.goals import Timing
from forca_core.metrics import Metrics

Author = Literal["model", "library", "tuner", "user"]
Progress = Callable[[str, str], None]
"""Called with a phase and a line of text."""


def _finite(value: JsonValue) -> JsonValue:
    """pydantic's parser lets NaN and infinity through, and its models then refuse them."""
    json.dumps(value, allow_nan=False)
    return value


Json = Annotated[JsonValue, AfterValidator(_finite)]


class Job(Strict):
    """With no `folder`, the program is only checked."""

    source: str
    author: Author
    time_limit: float = Field(gt=0, le=3600)
    force: bool = True
    basic: bool = False
    diagnostic: bool = False
    """It runs from the state left behind, under tighter limits, and may take Views."""
    last_view: bool = False
    """End with a picture from the wrist camera, for the evidence."""
    modules: dict[str, str] = {}
    """The sources of the library entries that it imports, each after those that it needs."""
    papers: dict[Literal["program.diff", "diagnosis.txt"], str] = {}
    """Stored with the program before it moves."""
    memory: dict[str, Json] = {}
    folder: Path | None = None

    @field_validator("source", "modules")
    @classmethod
    def _plain_line_ends(cls, value: str | dict[str, str]) -> str | dict[str, str]:
        """Python ends a line at a lone carriage return, where a reader would see a comment go on."""
        if isinstance(value, dict):
            return {name: re.sub(r"\r\n?", "\n", source) for name, source in value.items()}
        return re.sub(r"\r\n?", "\n", value)

    @property
    def listing(self) -> str:
        """The program, then the library entries that it imports."""
        return self.source + "".join(
            f"\n\n# library.{name}\n{source}" for name, source in self.modules.items()
        )


class Finding(Strict):
    """An error refuses the program; anything else is something that could not be checked."""

    line: int
    message: str
    error: bool = True

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message


class Outcome(Strict):
    status: Status
    reason: str = ""
    result: Json = None
    score: float | None = None
    author: Author
    bag: Path | None = None
    duration: float = 0.0
    wall: float = 0.0
    metrics: Metrics = Metrics()
    timing: Timing = Timing()
    late_ticks: int = 0
    """Servo ticks in which the program took longer than its period."""
    findings: list[Finding] = []
    memory: dict[str, Json] = {}

    def succeeded(self, truth: Mapping[str, Any] | None) -> bool:
        """It completed and, where it was scored, the scorer agrees."""
        return self.status == "completed" and (truth or {}).get("success") is not False


def rounded(value: Any) -> Any:
    """JSON data with four significant digits."""
    return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.4g}"))


class View(NamedTuple):
    """The scene after a reset: a labelled picture, and the same in words."""

    jpeg: bytes
    description: str


class Stage(Protocol):
    """A runner, here or across the graph."""

    def prepare(self, cancel: threading.Event | None = None) -> View: ...

    def ask(self, question: Question, cancel: threading.Event) -> Answer:
        """Only on a supervised cell."""

    def run(self, job: Job, progress: Progress, cancel: threading.Event) -> Outcome: ...
