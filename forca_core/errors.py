"""The ways in which work ends early. Each message names the cause and, if there is one, the remedy."""

import re
from typing import Literal

from pydantic import ValidationError

from forca_core import vec
from forca_core.state import State

Status = Literal["completed", "failed", "stopped", "refused", "fault"]
STOPPED_BY_PERSON = "A person stopped the arm."


class BadInput(Exception):
    """A user's file, flag or machine is not as forca needs it."""


class Rejected(Exception):
    """A request was turned down before anything moved. A program may catch this and go on."""


class OutOfBounds(Rejected):
    """A target lies `excess` metres beyond the workspace or the arm's reach."""

    def __init__(self, reason: str, excess: float = 0.0) -> None:
        super().__init__(reason)
        self.excess = excess


class LoopCut(Exception):
    """A rehearsal ends a servo loop that guessed forces would never end, and goes on after it."""


class Halt(Exception):
    """The rollout is over, whatever the program does. With `relieve`, the arm backs off any load."""

    def __init__(self, status: Status, reason: str, *, relieve: bool = False) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.relieve = relieve


class Overload(Halt):
    """A halt for force or torque: there is no time to brake gently."""

    def __init__(self, what: str, state: State) -> None:
        where = f"{vec.norm(state.force):.1f} N at {vec.show(state.position)}"
        super().__init__("stopped", f"{what}: {where}.", relieve=True)


def without_readings(text: str) -> str:
    """An `Overload`'s reason, or any text that quotes one, without what was measured."""
    return re.sub(r": [\d.]+ N(?= at \()|(?<=The torque) reached [\d.]+ N·m,", "", text)


def cancelled() -> Halt:
    return Halt("stopped", "Cancelled.")


def shutting_down() -> Halt:
    return Halt("stopped", "The graph is shutting down.")


def system_fault(error: OSError) -> Halt:
    """A full disk, say."""
    where = f": {error.filename}" if error.filename else ""
    return Halt("fault", f"{error.strerror or error}{where}.")


def explain(error: ValidationError) -> str:
    """The first few findings of a validation, each with its field and the value given."""
    findings = []
    for finding in error.errors()[:3]:
        field = ".".join(str(part) for part in finding["loc"])
        message = finding["msg"].removeprefix("Value error, ")
        given = "" if isinstance(finding["input"], dict) else f" (got {finding['input']!r:.60})"
        findings.append(f"{field:.60}: {message}{given}" if field else message)
    return "; ".join(findings)
