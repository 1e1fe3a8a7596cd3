"""What a run's folder says of the run and of its rollouts."""

from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from forca_agent.assignment import Assignment, Ending
from forca_agent.jobs import Outcome
from forca_agent.run_folder import (
    OUTCOME,
    read_outcome,
    rollout_folder,
)
from forca_core.config import Strict
from forca_core.errors import (
    BadInput,
    explain,
)

RECORD = "run.json"


class Record(Strict):
    format: int = 1
    assignment: Assignment
    seconds: float = 0.0
    tokens: int = 0
    ending: Ending | None = None


class Rollout(NamedTuple):
    """With no outcome, it was interrupted: the arm may or may not have moved."""

    number: int
    folder: Path
    source: str
    outcome: Outcome | None

    @property
    def completed(self) -> bool:
        return self.outcome is not None and self.outcome.status == "completed"

    @property
    def faulted(self) -> bool:
        """That is the cell's doing, and costs no rollout."""
        return self.outcome is not None and self.outcome.status == "fault"

    @property
    def diagnostics(self) -> int:
        return len(list(self.folder.glob("diagnostic-*/program.py")))

    @property
    def diagnosis(self) -> str:
        return (self.folder / "diagnosis.txt").read_text(encoding="utf-8")

    @property
    def score(self) -> float | None:
        return self.outcome.score if self.outcome else None


def read_record(folder: Path) -> Record:
    try:
        return Record.model_validate_json((folder / RECORD).read_bytes())
    except OSError:
        raise BadInput(f"{folder} is not the folder of a run: it has no {RECORD}.") from None
    except ValidationError as error:
        raise BadInput(f"{folder / RECORD} cannot be read: {explain(error)}.") from None


def read_rollouts(run: Path) -> list[Rollout]:
    rollouts: list[Rollout] = []
    while ((folder := rollout_folder(run, len(rollouts) + 1)) / "program.py").exists():
        source = (folder / "program.py").read_text(encoding="utf-8")
        outcome = read_outcome(folder) if (folder / OUTCOME).exists() else None
        rollouts.append(Rollout(len(rollouts) + 1, folder, source, outcome))
    return rollouts
