"""Puts a report's page together."""

import base64
import difflib
import hashlib
import json
import shlex
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from forca_agent.analyze.findings import Findings, examine_rollout
from forca_agent.analyze.papers import Attempt, force_limit, read_run
from forca_agent.analyze.subject import Subject, change
from forca_agent.evidence.properties import Estimate
from forca_agent.jobs import rounded
from forca_agent.report.player import Detail, Player, make_player, trace
from forca_agent.run_folder import write_whole
from forca_core.errors import BadInput

REPORT = "report.html"
SIGNATURE = b'<meta name="generator" content="forca">'
MOST_PLAYERS = 40
MOST_MEASURED = 20
_HERE = Path(__file__).parent


@dataclass
class Sheet:
    """One rollout, diagnostic or log on a page. It keeps no recording, so a long run stays small."""

    name: str
    status: str = ""
    reason: str = ""
    program: str = ""
    attempt: Attempt | None = None
    figures: dict[str, Any] = field(default_factory=dict)
    player: Player | None = None
    measured: list[Estimate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    diagnostics: list["Sheet"] = field(default_factory=list)

    def show(self, findings: Findings, detail: Detail, limit: float | None) -> None:
        metrics = findings.metrics.model_dump(
            include=None if findings.has_shares else {"peak_force"}
        )
        self.figures = {**metrics, "duration": findings.duration}
        self.notes = [*self.notes, *findings.log.notes]
        self.measured = findings.measured[:MOST_MEASURED]
        if len(findings.log.time):
            self.player = make_player(findings, detail)
            self.player.data["limit"] = limit


def write_report(run_folder: Path, limit: float | None = None) -> Path:
    """Writes or renews the report of a `run` or an `exec`, however far it got.

    `limit` is the cell's limit of force, for a folder that has not kept its set-up.
    """
    file = run_folder / REPORT
    page = run_page(run_folder, limit)
    try:
        if file.exists() and not is_report(file):
            raise BadInput(f"{file} was not written by forca, so it stays. Move it away.")
        write_whole(file, page.decode())
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.") from None
    return file


def is_report(file: Path) -> bool:
    with file.open("rb") as page:
        return SIGNATURE in page.read(300)


def run_page(folder: Path, limit: float | None) -> bytes:
    run, limit = read_run(folder), limit or force_limit(folder)
    # Of very many, those that went wrong and the latest are played.
    by_interest = sorted(run.rollouts, key=lambda rollout: not rollout.succeeded)[::-1]
    attempts = [*run.rollouts[-1:], *by_interest, *(d for r in by_interest for d in r.diagnostics)]
    played = list(dict.fromkeys(attempt.folder for attempt in attempts))[:MOST_PLAYERS]
    detail = Detail.for_one_of(len(played) or 1)
    sheets = [_attempt_sheet(rollout, played, detail, limit) for rollout in run.rollouts]
    failures = [index for index, rollout in enumerate(run.rollouts) if not rollout.succeeded]
    first = failures[0] if failures and not run.record else len(sheets) - 1
    return _render(title=folder.resolve().name, run=run, sheets=sheets, first=first)


def subject_page(subject: Subject, other: Subject | None = None) -> bytes:
    subjects = [subject, other] if other else [subject]
    diagnostics = [d.folder for s in subjects if s.attempt for d in s.attempt.diagnostics]
    detail = Detail.for_one_of(len(subjects) + len(diagnostics))
    sheets = []
    for one, name in zip(subjects, _names(subjects), strict=True):
        sheet = Sheet(name, *one.verdict, one.program, one.attempt)
        sheet.notes = [f"The force is read from {one.findings.log.origin}."] * (not sheet.status)
        sheet.show(one.findings, detail, one.limit)
        if one.attempt:
            sheet.diagnostics = [
                _attempt_sheet(d, diagnostics, detail, one.limit) for d in one.attempt.diagnostics
            ]
        sheets.append(sheet)
    title = " against ".join(sheet.name for sheet in sheets)
    comparison = other and {
        "figures": change(subject, other),
        "traces": [trace(one.findings, detail.points) for one in subjects],
        "diff": "\n".join(
            difflib.unified_diff(
                subject.program.split("\n"), other.program.split("\n"), lineterm=""
            )
        ),
    }
    return _render(title=title, run=None, sheets=sheets, first=0, comparison=comparison)


def _names(subjects: list[Subject]) -> list[str]:
    """The shortest ends of their paths that tell them apart."""
    paths = [(s.attempt.folder if s.attempt else s.path).resolve().parts for s in subjects]
    depth = next(
        (n for n in range(1, len(paths[0])) if len({p[-n:] for p in paths}) == len(paths)), 1
    )
    return ["/".join(parts[-depth:]) for parts in paths]


def _attempt_sheet(
    attempt: Attempt, played: list[Path], detail: Detail, limit: float | None
) -> Sheet:
    outcome = attempt.outcome
    sheet = Sheet(attempt.name, outcome.status, outcome.reason, attempt.program, attempt)
    sheet.figures, sheet.notes = {**outcome.metrics, "duration": outcome.duration}, [*attempt.notes]
    if attempt.bag and attempt.folder not in played:
        sheet.notes.append(f"For its plot: forca analyze {shlex.quote(str(attempt.folder))}")
    elif attempt.bag:
        try:
            subject = Subject(attempt.folder, examine_rollout(attempt.bag, limit), attempt, limit)
            sheet.show(subject.findings, detail, limit)
        except Exception as error:  # One bag that is beyond reading must not cost the whole report.
            sheet.notes.append(f"The bag cannot be read: {error}")
        else:
            if subject.findings.recording and subject.findings.recording.flaws:
                sheet.notes.append(
                    f"To open it in other tools: forca recover {shlex.quote(str(attempt.bag))}"
                )
    sheet.diagnostics = [_attempt_sheet(d, played, detail, limit) for d in attempt.diagnostics]
    return sheet


def _render(**content: Any) -> bytes:
    script, style = ((_HERE / name).read_text("utf-8") for name in ("page.js", "page.css"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = _template().render(script=script, style=style, script_digest=digest, **content)
    return page.encode(errors="replace")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["brief"] = lambda value: json.dumps(rounded(value), ensure_ascii=False)
    environment.filters["digits"] = lambda value, count: f"{float(f'{value:.{count}g}'):g}"
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html")
