"""Puts a rollout's evidence together."""

import json
import re
from dataclasses import dataclass

from forca_agent.evidence import pictures
from forca_agent.evidence.contacts import FORCE_KINDS, contact_events
from forca_agent.evidence.properties import estimates
from forca_agent.jobs import Outcome, rounded
from forca_agent.recording.reader import Recording, read_bag
from forca_agent.run_folder import write_whole
from forca_core import vec
from forca_core.config import CellConfig
from forca_core.errors import without_readings
from forca_core.pose import Pose
from forca_core.state import Event

MAX_LINES = 100
MAX_LINE = 300
MAX_TIMELINE = 9000
MAX_RESULT = 2000
MAX_ESTIMATES = 14
CLOSE_UPS = 6
UNTOLD = ("begin", "path", "stroke", "end", "touch", "release")
LABELS = {"call": "", "result": "  -> ", "stroke_end": "  -> loop ends "}
HANDLING = re.compile("^(grip|probe|servo)|max_force")
TOUCHED = (
    "This diagnostic may have touched things. What it found afterwards is not the rollout's doing: "
    "if it mended or undid the outcome, say so."
)
BY_INTEREST = ("stopped", "failed", "overload", "slip", "end stop", "loss", "stall", "touch")

Pictures = dict[tuple[str, str], bytes | None]
"""By caption and file name."""


@dataclass(frozen=True)
class Evidence:
    text: str
    images: dict[str, bytes]
    """By caption."""
    measured: list[str]


def gather(outcome: Outcome, earlier: Outcome | None, cell: CellConfig, *, force: bool) -> Evidence:
    """It is also left beside the bag."""
    return _gather(outcome, earlier, cell, force=force, diagnostic=False)


def gather_diagnostic(outcome: Outcome, cell: CellConfig, *, force: bool) -> Evidence:
    """Each View with its question, and the force evidence if anything was touched."""
    return _gather(outcome, None, cell, force=force, diagnostic=True)


def gather_console(outcome: Outcome, *, force: bool) -> Evidence:
    """Only what the program printed, and the last pictures."""
    assert outcome.bag
    recording = read_bag(outcome.bag)
    said = [event for event in recording.events if event.kind in ("print", "note")]
    printed = "\n".join(event.text.rstrip("\n") for event in said)[-MAX_TIMELINE:]
    text = "\n".join(
        [*_ending(outcome), f"printed:\n{printed}" if printed else "It printed nothing."]
    )
    images = {caption: data for (caption, _), data in _last_pictures(recording).items() if data}
    return Evidence(text if force else without_readings(text), images, [])


def _gather(
    outcome: Outcome, earlier: Outcome | None, cell: CellConfig, *, force: bool, diagnostic: bool
) -> Evidence:
    assert outcome.bag
    recording = read_bag(outcome.bag)
    contacts = [
        e
        for e in contact_events(recording, cell.limits.force)
        if force or e.kind not in FORCE_KINDS
    ]
    events = sorted(
        [*(e for e in recording.events if e.kind not in UNTOLD), *contacts], key=lambda e: e.time
    )
    moments = _moments(events) if len(recording.time) else []
    measured = [str(estimate) for estimate in estimates(recording)][:MAX_ESTIMATES] if force else []
    touched = any(
        e.kind == "touch" or (e.kind == "call" and HANDLING.search(e.text))
        for e in recording.events
    )
    sections = {
        "": _summary(outcome, recording, force) + [TOUCHED] * (diagnostic and touched),
        "changed since the last rollout:": _changes(outcome, earlier, force) if earlier else [],
        "timeline (seconds, line of the program; letters refer to the close-ups):": _timeline(
            events, moments
        ),
        "measured in contact:": measured,
    }
    text = "\n\n".join(
        "\n".join([title, *lines]).strip() for title, lines in sections.items() if lines
    )
    text = text if force else without_readings(text)
    camera = Pose(cell.camera.position, cell.camera.quaternion)
    files = {
        ("the plot", "plot.png"): pictures.plot(recording, contacts, force=force),
        ("close-ups of the tip", "moments.jpg"): pictures.close_ups(recording, moments, camera),
        ("the wrist camera along the way", "looks.jpg"): pictures.along_the_way(recording, moments),
    } | _last_pictures(recording)
    if diagnostic:
        files = _views(recording) | (files if touched else {})
    write_whole(outcome.bag.parent / "evidence.txt", text + "\n")
    for (_, name), data in files.items():
        if data:
            write_whole(outcome.bag.parent / name, data)
    return Evidence(text, {caption: data for (caption, _), data in files.items() if data}, measured)


def _figures(outcome: Outcome, force: bool) -> dict[str, object]:
    figures: dict[str, object] = {
        "status": outcome.status,
        "duration": outcome.duration,
        "score": outcome.score,
    }
    figures |= outcome.metrics.model_dump() if force else {}
    if isinstance(outcome.result, dict):
        figures |= {
            f"returned {k:.30}": v for k, v in outcome.result.items() if isinstance(v, int | float)
        }
    return dict(rounded(figures))


def _last_pictures(recording: Recording) -> Pictures:
    wrist = [
        jpeg
        for at, jpeg in recording.wrist_images
        if len(recording.time) and at > _last_call(recording)
    ]
    return {
        ("the fixed camera at the end", "end.jpg"): recording.images[-1][1]
        if recording.images
        else None,
        ("the wrist camera at the end", "end-wrist.jpg"): wrist[-1] if wrist else None,
    }


def _last_call(recording: Recording) -> float:
    return max((event.time for event in recording.events if event.kind == "call"), default=0.0)


def _views(recording: Recording) -> Pictures:
    views: Pictures = {}
    for number, event in enumerate((e for e in recording.events if e.kind == "view"), 1):
        camera, _, question = event.text.partition(": ")
        views[f"view {number} ({camera} camera), for {question!r}", f"view-{number}.jpg"] = (
            recording.picture_for(event)
        )
    return views


def _ending(outcome: Outcome) -> list[str]:
    lines = [f"status: {outcome.status}" + (f" ({outcome.reason})" if outcome.reason else "")]
    if outcome.status == "completed":
        lines.append(f"returned: {json.dumps(rounded(outcome.result))[:MAX_RESULT]}")
    return lines


def _summary(outcome: Outcome, recording: Recording, force: bool) -> list[str]:
    lines = _ending(outcome)
    if outcome.score is not None:
        lines.append(f"score: {outcome.score:.4g}")
    lines.append(f"duration: {outcome.duration:.1f} s")
    if force:
        metrics = outcome.metrics
        lines.append(f"peak force: {metrics.peak_force:.1f} N")
        if not recording.holding.any() and any(e.kind == "stroke" for e in recording.events):
            lines.append(
                f"in servo loops, between first and last contact: {metrics.contact_loss:.1%} out of "
                f"contact, {metrics.excess_force:.1%} above 10 N"
            )
    if len(recording.position):
        lines.append(
            f"tip: from {vec.show(recording.position[0])} to {vec.show(recording.position[-1])}"
        )
    if recording.fingers:
        grasp = recording.fingers[-1][1]
        lines.append(f"fingers at the end: {grasp.width:.4f} m apart, holding: {grasp.holding}")
    if outcome.memory:
        lines.append(f"memory: {json.dumps(rounded(outcome.memory))[:MAX_RESULT]}")
    return lines


def _changes(outcome: Outcome, earlier: Outcome, force: bool) -> list[str]:
    now, before = _figures(outcome, force), _figures(earlier, force)
    return [
        f"{name}: {before[name]} -> {value}"
        for name, value in now.items()
        if before.get(name, value) != value
    ][:12]


def _moments(events: list[Event]) -> list[Event]:
    """The most telling events, no two of them in the same frame."""
    chosen: list[Event] = []
    for kind in BY_INTEREST:
        for event in (event for event in reversed(events) if event.kind == kind):
            if len(chosen) < CLOSE_UPS and all(
                abs(event.time - other.time) > 0.5 for other in chosen
            ):
                chosen.append(event)
    return sorted(chosen)


def _timeline(events: list[Event], moments: list[Event]) -> list[str]:
    letters = {event: f" [{letter}]" for event, letter in zip(moments, "ABCDEF", strict=False)}
    lines = [
        f"{event.time:6.2f} {f'L{event.line}' if event.line else '':4} "
        f"{LABELS.get(event.kind, f'{event.kind}: ')}{text[:MAX_LINE]}{letters.get(event, '')}"
        for event in events
        for text in event.text.splitlines()
    ]
    count = min(len(lines), MAX_LINES)
    while True:
        head, tail = lines[: count // 3], lines[len(lines) - (count - count // 3) :]
        if sum(map(len, head + tail)) <= MAX_TIMELINE:
            left_out = len(lines) - count
            return [
                *head,
                *([f"... {left_out} lines left out: `analyze` has them ..."] * bool(left_out)),
                *tail,
            ]
        count -= 3
