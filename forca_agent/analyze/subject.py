"""The thing that a person asks about: a recording, and its papers if it is a rollout's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from forca_agent.analyze.findings import Findings, examine, examine_rollout
from forca_agent.analyze.log import Choices
from forca_agent.analyze.papers import INTERRUPTED, Attempt, force_limit, is_attempt, read_attempt
from forca_core.errors import BadInput


@dataclass(frozen=True)
class Subject:
    path: Path
    findings: Findings
    attempt: Attempt | None
    limit: float | None

    @property
    def program(self) -> str:
        recording = self.findings.recording
        return (self.attempt and self.attempt.program) or (recording.source if recording else "")

    @property
    def verdict(self) -> tuple[str, str]:
        """A status and its reason. A bag that has lost its papers still tells how it ended."""
        if not self.findings.recording:
            return "", ""
        if self.attempt and self.attempt.outcome is not INTERRUPTED:
            return self.attempt.outcome.status, self.attempt.outcome.reason
        if not (ending := self.findings.ending):
            return "interrupted", "The recording stops before the rollout's end."
        status, _, reason = ending.text.partition(": ")
        return status, f"line {ending.line}: {reason}" if ending.line else reason

    def summary(self) -> dict[str, Any]:
        status, reason = self.verdict
        papers = self.attempt.summary() if self.attempt else {}
        verdict = {"status": status, "reason": reason} if status else {}
        return {"source": str(self.path)} | papers | verdict | self.findings.summary()


def open_subject(path: Path, choices: Choices) -> Subject:
    choices = replace(choices, limit=choices.limit or force_limit(path))
    if is_attempt(path):
        attempt = read_attempt(path)
        if not attempt.bag:
            raise BadInput(f"{path} has no bag. Its status: {attempt.outcome.status}.")
        if choices.topic:
            return Subject(path, examine(attempt.bag, choices), attempt, choices.limit)
        return Subject(path, examine_rollout(attempt.bag, choices.limit), attempt, choices.limit)
    whole = path.resolve()
    bag = whole if whole.is_dir() else whole.parent
    findings = examine(path, choices)
    beside = findings.recording and bag.name == "bag" and is_attempt(bag.parent)
    return Subject(path, findings, read_attempt(bag.parent) if beside else None, choices.limit)


def change(first: Subject, second: Subject) -> dict[str, tuple[float, float]]:
    """The figures that both have."""
    before, after = _figures(first), _figures(second)
    return {name: (value, after[name]) for name, value in before.items() if name in after}


def _figures(subject: Subject) -> dict[str, float]:
    findings, attempt = subject.findings, subject.attempt
    figures = {**findings.metrics.model_dump(), "duration": findings.duration}
    figures["touches"] = sum(event.kind == "touch" for event in findings.contacts)
    if attempt and attempt.outcome.score is not None:
        figures["score"] = attempt.outcome.score
    return figures
