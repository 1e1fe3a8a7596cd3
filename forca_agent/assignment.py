"""What a run is asked to do, and how it ended."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import Field

from forca_agent.jobs import Author, Job
from forca_agent.library.store import Library
from forca_core.config import Brief, Strict
from forca_core.errors import Status

Report = Callable[[int, str, str], None]
"""Called with the rollout's number, a phase and a line of text."""
Feedback = Literal["console", "trace", "active"]


class Budget(Strict):
    rollouts: int = Field(default=20, ge=1, le=20)
    seconds: float = Field(default=4 * 3600.0, ge=0, le=4 * 3600.0)
    tokens: int = Field(default=3_000_000, ge=0)


class Assignment(Strict):
    brief: Brief
    model: str | None
    library: Path
    budget: Budget = Budget()
    force: bool = True
    basic: bool = False
    """Only move, probe, grip and a velocity servo."""
    from_scratch: bool = False
    feedback: Feedback = "active"
    tune: str | None = None
    """A program for the tuner, in place of a model."""
    program: str | None = None
    """It is rolled out first, in place of the library's or of one that the model would write."""

    def job(self, source: str, author: Author) -> Job:
        return Job(
            source=source,
            author=author,
            time_limit=self.brief.time_limit,
            force=self.force,
            basic=self.basic,
            last_view=self.model is not None,
            modules=Library(self.library, hidden=self.from_scratch).modules_for(source),
        )


class Cited(Strict):
    part: str = Field(max_length=500, description="One thing that the instruction asks for.")
    source: str = Field(
        max_length=200, description='"rollout", or "diagnostic N" of the last rollout.'
    )
    finding: str = Field(
        max_length=1000, description="The picture or measurement there that shows it."
    )


class Ending(Strict):
    """`converged`: the final program was accepted after it had worked twice, unchanged."""

    status: Status
    reason: str
    converged: bool = False
    evidence: list[Cited] = []
