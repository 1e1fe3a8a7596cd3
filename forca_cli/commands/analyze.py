"""`forca analyze`: metrics, contact events and a report."""

import contextlib
import json
import shlex
from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from forca_agent.analyze.export import write_csv
from forca_agent.analyze.log import Choices
from forca_agent.analyze.papers import INTERRUPTED, RunPapers, is_run, read_run
from forca_agent.analyze.subject import Subject, change, open_subject
from forca_agent.jobs import rounded
from forca_agent.report.pages import REPORT, is_report, run_page, subject_page, write_report
from forca_agent.run_folder import new_run_folder
from forca_cli.destinations import check_target, default_parent, replacing, writable
from forca_cli.output import Printer
from forca_core.errors import BadInput

MOST_EVENTS = 40
Told = tuple[dict[str, Any], list[str]]
"""The same for a program and for a person."""


def main(args: Namespace) -> int:
    inputs = [path for path in (args.file, args.other) if path]
    for path in inputs:
        if not path.exists():
            raise BadInput(f"There is no {path}.")
        if not (path.is_file() or path.is_dir()):
            raise BadInput(f"{path} is a pipe or a device. Save it to a file first.")
        if is_run(path) and (args.other or args.csv or args.topic):
            raise BadInput(f"{path} is a whole run. Name one rollout, such as {path}/rollout-001.")
    if args.csv and (args.other or (args.report and args.report.resolve() == args.csv.resolve())):
        raise BadInput("--csv exports one recording, to a file of its own.")
    for target in filter(None, (args.csv, args.report)):
        check_target(target, inputs, overwrite=args.overwrite)
    row, lines = _run(args) if is_run(args.file) else _recordings(args, inputs)
    if args.json:
        print(json.dumps(row))
    else:
        files = [f"{name}: {row[name]}" for name in ("csv", "report") if name in row]
        Printer(as_json=False).result("\n".join([*lines, *files]))
    return 0


def _run(args: Namespace) -> Told:
    run, own = read_run(args.file), args.file / REPORT
    renewable = writable(args.file) and (not own.exists() or (writable(own) and is_report(own)))
    if renewable and not (args.report or args.out):
        report = write_report(args.file, args.limit)
    else:
        report = _save(run_page(args.file, args.limit), args, [args.file])
    rollouts = [
        rollout.summary() | {"diagnostics": [one.summary() for one in rollout.diagnostics]}
        for rollout in run.rollouts
    ]
    for row, rollout in zip(rollouts, run.rollouts, strict=True):
        if not row["metrics"] and rollout.bag:
            with contextlib.suppress(BadInput):  # The report says why.
                findings = open_subject(rollout.folder, Choices()).findings
                row |= {"metrics": findings.metrics.model_dump(), "duration": findings.duration}
    summary = {"source": str(args.file), **run.ending.model_dump()}
    summary |= {"metrics": rollouts[-1]["metrics"] if rollouts else {}, "rollouts": rollouts}
    return summary | {"report": str(report)}, _run_lines(run, rollouts)


def _run_lines(run: RunPapers, rows: list[dict[str, Any]]) -> list[str]:
    lines = []
    for rollout, row in zip(run.rollouts, rows, strict=True):
        lines.append(f"{rollout.name}: {_verdict(row)}")
        if row["duration"] is not None and "peak_force" in row["metrics"]:
            lines.append(
                f"  {row['duration']:.1f} s, peak force {row['metrics']['peak_force']:.1f} N"
            )
        lines += _truth(row) + [f"  {d['name']}: {_verdict(d)}" for d in row["diagnostics"]]
        if rollout.bag and rollout.outcome.status == INTERRUPTED.status:
            lines.append(
                f"  to open its bag in other tools: forca recover {shlex.quote(str(rollout.bag))}"
            )
    return [*lines, *run.notes, _verdict(run.ending.model_dump())]


def _recordings(args: Namespace, inputs: list[Path]) -> Told:
    choices = Choices(**{field.name: getattr(args, field.name) for field in fields(Choices)})
    subjects = [open_subject(path, choices) for path in inputs]
    row, lines = subjects[0].summary(), [line for one in subjects for line in _lines(one)]
    if args.other:
        pairs = change(*subjects)
        row |= {"other": subjects[1].summary(), "change": {k: b - a for k, (a, b) in pairs.items()}}
        lines.append("from the first to the second:")
        lines += [f"  {name}: {a:.4g} -> {b:.4g} ({b - a:+.4g})" for name, (a, b) in pairs.items()]
    if args.csv:
        with replacing(args.csv) as partial, partial.open("w", encoding="utf-8") as file:
            write_csv(subjects[0].findings, file)
        row["csv"] = str(args.csv)
    return row | {"report": str(_save(subject_page(*subjects), args, inputs))}, lines


def _lines(subject: Subject) -> list[str]:
    findings, row = subject.findings, subject.summary()
    metrics, contacts = findings.metrics, findings.contacts
    shares = (
        f"  between first and last contact: {metrics.contact_loss:.1%} out of contact, "
        f"{metrics.excess_force:.1%} above 10 N"
    )
    lines = [
        f"{subject.path}: {_verdict(row)}" if "status" in row else str(subject.path),
        f"  {row['samples']} samples in {findings.duration:.3f} s, from {findings.log.origin}",
        f"  peak force {metrics.peak_force:.2f} N at {findings.peak_time or 0:.3f} s",
        *([shares] if findings.has_shares else []),
        *_truth(row),
        *(f"  {note}" for note in findings.log.notes),
    ]
    if findings.recording.flaws if findings.recording else findings.log.interrupted:
        lines.append(f"  To open it in other tools: forca recover {shlex.quote(str(subject.path))}")
    for event in contacts[:MOST_EVENTS]:
        where = f" (line {event.line})" if event.line else ""
        lines.append(f"  {event.time:9.3f} s  {event.kind}: {event.text}{where}")
    if len(contacts) > MOST_EVENTS:
        lines.append(f"  and {len(contacts) - MOST_EVENTS} more events, which --json lists")
    return lines if contacts else [*lines, "  no contact"]


def _verdict(row: dict[str, Any]) -> str:
    return ": ".join(filter(None, (row["status"], row["reason"])))


def _truth(row: dict[str, Any]) -> list[str]:
    return [f"  the twin's truth: {json.dumps(rounded(row['truth']))}"] if "truth" in row else []


def _save(page: bytes, args: Namespace, inputs: list[Path]) -> Path:
    file: Path | None = args.report
    if not file:
        parent = args.out or default_parent(Path("runs"), inputs)
        file = new_run_folder(parent, f"analysis-{args.file.resolve().stem:.40}") / REPORT
    with replacing(file) as partial:
        partial.write_bytes(page)
    return file
