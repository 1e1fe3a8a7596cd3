"""Runs a program, in its sandbox, before the arm moves.

From the first guessed contact on, a program is refused only for errors that no guess could have
caused; the rest is reported as unchecked.
"""

import re
from typing import NamedTuple

from forca_agent.checks.rehearsed_body import Collision, RehearsedBody, Unforeseeable
from forca_agent.jobs import Finding
from forca_agent.person import PlannedMove
from forca_agent.session import Session
from forca_core.errors import Halt, Rejected

# A value that stayed None, or a list that stayed empty, may only mean that a contact never came.
ALWAYS_WRONG = re.compile(
    r"(NameError|AttributeError|TypeError|ImportError|ModuleNotFoundError|PermissionError)(?!.*None)"
    r"|ValueError: \S+ must be \d numbers, not (array\()?[(\[]\s*[-\d]"
    r"|IndexError: index \d+ is out of bounds for axis \d with size 3$"
    r"|Rejected: rate: "
)


class Rehearsal(NamedTuple):
    findings: list[Finding]
    moves: list[PlannedMove]

    @property
    def errors(self) -> list[str]:
        return [str(finding) for finding in self.findings if finding.error]


def rehearse(session: Session, body: RehearsedBody) -> Rehearsal:
    return Rehearsal(_findings(session, body), body.moves)


def _findings(session: Session, body: RehearsedBody) -> list[Finding]:
    halt = session.serve()
    # A planner or segmenter that fails is no error of the program's.
    if halt and halt.status == "fault":
        raise halt
    findings = [
        Finding(line=line, message=text, error=False) for text, line in body.remarks.items()
    ]
    said = [Finding(line=line, message=f"printed: {text}", error=False) for line, text in body.said]
    findings += said
    if halt is None:
        return findings
    if _certain(halt, body, session.refusal):
        return [Finding(line=session.line, message=halt.reason.removeprefix("Rejected: ")), *said]
    message = (
        f"Not checked from here on, since contact had to be guessed ({halt.reason.rstrip('.')})."
    )
    return [*findings, Finding(line=session.line, message=message, error=False)]


def _certain(halt: Halt, body: RehearsedBody, refusal: Rejected | None) -> bool:
    return not isinstance(halt, Unforeseeable) and (
        not body.guessing
        or isinstance(halt, Collision)
        or bool(refusal and halt.reason == f"Rejected: {refusal}" and body.is_certain(refusal))
        or bool(ALWAYS_WRONG.match(halt.reason))
    )
