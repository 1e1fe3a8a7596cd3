"""What a person is asked on a supervised cell. No model can answer, and silence is never a yes."""

import difflib
import threading
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from forca_agent.tuning import tunables
from forca_core import vec
from forca_core.config import BodyName, CellConfig, Strict
from forca_core.errors import Halt
from forca_core.vec import Vec

MAX_MOVES = 30


class Question(Strict):
    """`path` is the tip's, as far as the rehearsal could follow it."""

    kind: Literal["reset", "approve", "judge", "fault"]
    text: str
    details: str = ""
    path: list[Vec] = []


class Answer(Strict):
    yes: bool
    comment: str = Field(default="", max_length=4000)


class Person(Protocol):
    def ask(self, question: Question, cancel: threading.Event) -> Answer:
        """Raises `Halt` if nobody answers in time, or on `cancel`."""

    def raise_if_stopped(self) -> None:
        """They may have pressed stop after their last answer, before the arm was taken hold of."""


class PlannedMove(NamedTuple):
    line: int
    points: list[Vec]
    guessed: bool
    how: str = ""


RESETS: dict[BodyName, str] = {
    "arm": "Put the scene back, with the tool clear of everything and the fingers empty, and step "
    "away.",
    "aerial": "Put the scene back, and hover the robot with its fingers empty. A column of radius "
    "{flight.free_at_start:g} m round its base must be clear from floor to ceiling: it flies there "
    "without looking. Leave the geofence.",
}


def reset(config: CellConfig) -> Question:
    how = RESETS[config.body].format(flight=config.flight)
    text = f"{how} Is it ready? A program that you have approved may then start at once."
    return Question(kind="reset", text=text)


def unanswered(seconds: float) -> Halt:
    return Halt("stopped", f"Nobody answered within {seconds:g} s, so nothing was done.")


def after_fault(reason: str) -> Question:
    text = f"The cell has a fault: {reason} Is it put right? Yes clears it and tries again; no ends the run."
    return Question(kind="fault", text=text)


def approval(
    listing: str,
    source: str,
    approved: str,
    remarks: Sequence[str],
    moves: Sequence[PlannedMove],
    config: CellConfig,
    *,
    diagnostic: bool,
) -> Question:
    """`listing` is the program with its routines, and `approved` the listing last approved."""
    numbered = "\n".join(f"{number:4} {line}" for number, line in enumerate(listing.split("\n"), 1))
    diff = difflib.unified_diff(
        approved.split("\n"), listing.split("\n"), "approved", "new", lineterm=""
    )
    force, speed = config.limits.force, config.limits.speed
    if diagnostic:
        force, speed = min(force, config.diagnostics.force), min(speed, config.diagnostics.speed)
    sections = {
        "The program": numbered,
        "Changed since your last approval": "\n".join(diff) if approved and not diagnostic else "",
        "The tuner may vary, without asking again": "\n".join(
            f"{t.name}: {t.low:g} to {t.high:g}" for t in tunables(source)
        ),
        "The checks passed, but for": "\n".join(remarks),
        "The planned path": "\n".join(map(_told, moves[:MAX_MOVES]))
        + (f"\n... and {len(moves) - MAX_MOVES} more moves" if len(moves) > MAX_MOVES else ""),
    }
    strikes = config.strike.allowed and not diagnostic
    but = f" A strike may reach {config.strike.speed:g} m/s, and passes the force limit." * strikes
    what = "diagnostic, from where the arm is now" if diagnostic else "program"
    return Question(
        kind="approve",
        text=f"Run this {what}, at up to {force:g} N and {speed:g} m/s?{but} Yes moves the arm.",
        details="\n\n".join(f"== {title} ==\n{text}" for title, text in sections.items() if text),
        path=[point for move in moves for point in move.points],
    )


def _told(move: PlannedMove) -> str:
    length = np.linalg.norm(np.diff(move.points, axis=0), axis=1).sum()
    how = move.how or ("straight" if len(move.points) == 2 else "round things")
    doubt = " (after a guessed contact or look)" if move.guessed else ""
    return f"line {move.line}: {length:.3f} m {how}, to {vec.show(move.points[-1])}{doubt}"
