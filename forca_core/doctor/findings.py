"""What a check says."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from forca_core.errors import Halt

Level = Literal["ok", "skip", "warn", "fail"]


class Finding(NamedTuple):
    """A `fail` keeps a real arm from moving. `text` ends with the remedy, where one is needed."""

    check: str
    level: Level
    text: str

    @property
    def sound(self) -> bool:
        return self.level in ("ok", "skip")


def ok(check: str, text: str) -> Finding:
    return Finding(check, "ok", text)


def skip(check: str, text: str) -> Finding:
    return Finding(check, "skip", text)


def warn(check: str, text: str) -> Finding:
    return Finding(check, "warn", text)


def fail(check: str, text: str) -> Finding:
    return Finding(check, "fail", text)


def refuse_failures(findings: Iterable[Finding]) -> None:
    if failures := [finding.text for finding in findings if finding.level == "fail"]:
        raise Halt("fault", " ".join(failures))
