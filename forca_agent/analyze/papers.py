"""What a run's folder says of itself. Any file may be missing, cut short or of another version."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue, ValidationError

from forca_agent.recording.bag_files import is_bag
from forca_agent.recording.mcap_file import is_closed
from forca_agent.run_folder import OUTCOME, REVIEW, TRUTH
from forca_core.errors import explain

Paper = TypeVar("Paper", bound=BaseModel)


class Outcome(BaseModel):
    status: str
    reason: str = ""
    result: JsonValue = None
    score: float | None = None
    author: str = ""
    duration: float | None = None
    metrics: dict[str, float] = {}


class Truth(BaseModel, extra="allow"):
    success: bool | None = None
    undone: bool | None = None


class Review(BaseModel):
    accepted: bool | None = None
    comment: str | None = None


class Proof(BaseModel):
    part: str = ""
    source: str = ""
    finding: str = ""


class Ending(BaseModel):
    status: str
    reason: str = ""
    evidence: list[Proof] = []


class Brief(BaseModel):
    name: str = ""
    instruction: str = ""


class Assignment(BaseModel):
    brief: Brief = Brief()
    model: str | None = None
    force: bool = True


class Record(BaseModel):
    assignment: Assignment = Assignment()
    seconds: float = 0.0
    tokens: int = 0
    ending: Ending | None = None


class _Limits(BaseModel):
    force: float | None = None


class _Cell(BaseModel):
    limits: _Limits = _Limits()


class _Setup(BaseModel):
    cell: _Cell = _Cell()


INTERRUPTED = Outcome(
    status="interrupted", reason="It left no outcome: forca was killed, or it is still running."
)
UNFINISHED = Ending(status="unfinished", reason="The run was interrupted, or it is still going.")


@dataclass(frozen=True)
class Attempt:
    """A rollout, or one of its diagnostics."""

    folder: Path
    outcome: Outcome
    program: str
    diff: str
    diagnosis: str
    truth: Truth | None
    review: Review | None
    diagnostics: list["Attempt"]
    notes: list[str]

    @property
    def name(self) -> str:
        return re.sub(r"^(rollout|diagnostic)-0*(?=\d)", r"\1 ", self.folder.name)

    @property
    def bag(self) -> Path | None:
        return bag if (bag := self.folder / "bag").is_dir() else None

    @property
    def succeeded(self) -> bool:
        denied = self.truth and self.truth.success is False
        rejected = self.review and self.review.accepted is False
        return self.outcome.status == "completed" and not denied and not rejected

    def summary(self) -> dict[str, Any]:
        truth = {"truth": self.truth.model_dump(exclude_unset=True)} if self.truth else {}
        return {"name": self.name, **self.outcome.model_dump(), **truth}


@dataclass(frozen=True)
class RunPapers:
    """`forca exec` leaves no `record`."""

    folder: Path
    record: Record | None
    rollouts: list[Attempt]
    notes: list[str]

    @property
    def ending(self) -> Ending:
        if self.record:
            return self.record.ending or UNFINISHED
        good, total = sum(rollout.succeeded for rollout in self.rollouts), len(self.rollouts)
        status = "completed" if total and good == total else "failed"
        return Ending(status=status, reason=f"{good} of {total} trials succeeded.")


def is_run(path: Path) -> bool:
    return (path / "run.json").exists() or any(map(is_attempt, _numbered(path, "rollout")))


def is_attempt(path: Path) -> bool:
    if not path.is_dir() or is_bag(path):
        return False
    return (path / "program.py").exists() or (path / OUTCOME).exists() or (path / "bag").is_dir()


def read_run(folder: Path) -> RunPapers:
    notes: list[str] = []
    record = _paper(folder / "run.json", Record, notes)
    return RunPapers(folder, record, list(map(read_attempt, _numbered(folder, "rollout"))), notes)


def read_attempt(folder: Path) -> Attempt:
    notes: list[str] = []
    outcome = _paper(folder / OUTCOME, Outcome, notes)
    if outcome and _is_cut_off(folder / "bag"):
        ended = ": ".join(filter(None, (outcome.status, outcome.reason)))
        reason = f"Its bag is cut off. Its outcome says {ended}"
        outcome = outcome.model_copy(update={"status": INTERRUPTED.status, "reason": reason})
    return Attempt(
        folder,
        outcome or INTERRUPTED,
        program=_text(folder / "program.py"),
        diff=_text(folder / "program.diff"),
        diagnosis=_text(folder / "diagnosis.txt"),
        truth=_paper(folder / TRUTH, Truth, notes),
        review=_paper(folder / REVIEW, Review, notes),
        diagnostics=list(map(read_attempt, _numbered(folder, "diagnostic"))),
        notes=notes,
    )


def force_limit(path: Path) -> float | None:
    """The cell's, if `path` lies in a run that has kept its set-up."""
    for folder in (path, *path.absolute().parents)[:5]:
        if setup := _paper(folder / "setup.json", _Setup, []):
            return setup.cell.limits.force
    return None


def _is_cut_off(bag: Path) -> bool:
    try:
        return not all(map(is_closed, bag.glob("*.mcap")))
    except OSError:
        return False  # Reading the bag will tell why.


def _numbered(folder: Path, kind: str) -> list[Path]:
    found = [p for p in folder.glob(f"{kind}-*") if re.fullmatch(rf"{kind}-\d+", p.name)]
    return sorted(filter(Path.is_dir, found), key=lambda p: int(p.name.rpartition("-")[2]))


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _paper(file: Path, kind: type[Paper], notes: list[str]) -> Paper | None:
    if not file.exists():
        return None
    try:
        return kind.model_validate_json(_text(file))
    except ValidationError as error:
        notes.append(f"{file.name} cannot be read: {explain(error)}.")
        return None
