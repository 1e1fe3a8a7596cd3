"""What the page's player shows of one recording, cut down to a size that a page can carry."""

import base64
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from forca_agent.analyze.findings import Findings
from forca_agent.recording.reader import Recording, spread
from forca_core.pose import Array
from forca_core.state import Event

UNTOLD = ("begin", "stroke", "touch", "release", "path")
"""Touches and releases come back among the contacts, with their line."""
TROUBLE = ("overload", "slip", "drop", "loss", "stall", "end stop", "rejected")
HALTS = ("stopped", "failed", "fault")
MOST_TEXT = 400
MOST_VIEWS = 12
VIEW_WIDTH = 640


class Detail(NamedTuple):
    frames: int
    width: int
    points: int
    rows: int

    @classmethod
    def for_one_of(cls, count: int) -> "Detail":
        """The recordings of a page share one budget."""
        return cls(
            frames=min(max(360 // count, 8), 120),
            width=640 if count <= 3 else 424,
            points=min(max(16_000 // count, 500), 2000),
            rows=min(max(4000 // count, 100), 600),
        )


class View(NamedTuple):
    time: float
    camera: str
    question: str
    picture: str


class Player(NamedTuple):
    data: dict[str, Any]
    """For the page's script."""
    timeline: list[Event]
    left_out: int
    views: list[View]


def make_player(findings: Findings, detail: Detail) -> Player:
    recording = findings.recording
    logged = recording.events if recording else []
    events = sorted(
        [*(e for e in logged if e.kind not in UNTOLD), *findings.contacts], key=lambda e: e.time
    )
    timeline = _most_telling(events, detail.rows)
    start = _telling_moment(findings)
    marked = [e for e in timeline if e.kind in (*TROUBLE, *HALTS, "touch", "release")]
    moments = [start, *[e.time for e in marked][-(detail.frames // 3) :]]
    films = {"fixed": recording.images, "wrist": recording.wrist_images} if recording else {}
    films = {name: film for name, film in films.items() if film}
    data = {
        **trace(findings, detail.points),
        "start": start,
        "marks": [(e.time, e.kind, e.kind not in ("touch", "release")) for e in marked],
        "lines": _lines(logged),
        "films": {
            name: _frames(film, detail.frames // len(films), moments, detail.width)
            for name, film in films.items()
        },
    }
    shown = [e._replace(text=_shortened(e.text)) for e in timeline]
    return Player(data, shown, len(events) - len(timeline), _views(recording) if recording else [])


def trace(findings: Findings, points: int) -> dict[str, Any]:
    """Each stretch keeps its least and its largest load, so that no spike is lost."""
    time, force = findings.log.time, findings.log.force
    load = np.linalg.norm(force, axis=1)
    rows: Array = np.arange(len(time))
    if len(time) > points:
        size = -(-len(time) // (points // 2))
        stretches = np.pad(load, (0, -len(load) % size), "edge").reshape(-1, size)
        firsts = rows[::size]
        rows = np.unique(
            np.r_[0, firsts + stretches.argmin(axis=1), firsts + stretches.argmax(axis=1), rows[-1]]
        )
    return {"time": time[rows].round(4).tolist(), "force": force[rows].T.round(2).tolist()}


def _telling_moment(findings: Findings) -> float:
    """Where the cursor starts: at what ended the rollout early, or else at the peak of contact."""
    if recording := findings.recording:
        if halts := [event.time for event in recording.events if event.kind in HALTS]:
            return halts[0]
        if not findings.ending or findings.ending.text != "completed":
            return findings.duration
    return (findings.peak_time or 0.0) if findings.contacts else findings.duration


def _lines(events: Sequence[Event]) -> list[tuple[float, int]]:
    """Each moment at which the program moved on to another line."""
    changes: list[tuple[float, int]] = []
    for event in events:
        running = event.kind in ("call", "stroke", "end") and event.line
        if running and (not changes or changes[-1][1] != event.line):
            changes.append((round(event.time, 4), event.line))
    return changes


def _most_telling(events: list[Event], count: int) -> list[Event]:
    """The last ones, then trouble, then the rest from the start on."""
    last = len(events) - count // 3
    ranked = sorted(
        range(len(events)), key=lambda i: (i < last, events[i].kind not in (*TROUBLE, *HALTS), i)
    )
    return [events[index] for index in sorted(ranked[:count])]


def _shortened(text: str) -> str:
    return text.strip() if len(text) <= MOST_TEXT else f"{text[:MOST_TEXT]}…"


def _frames(
    film: list[tuple[float, bytes]], count: int, moments: list[float], width: int
) -> list[tuple[float, str]]:
    kept = (film[index] for index in spread([time for time, _ in film], count, moments))
    return [(round(time, 4), picture) for time, jpeg in kept if (picture := _inline(jpeg, width))]


def _views(recording: Recording) -> list[View]:
    views = []
    for event in [event for event in recording.events if event.kind == "view"][:MOST_VIEWS]:
        camera, _, question = event.text.partition(": ")
        picture = _inline(recording.picture_for(event) or b"", VIEW_WIDTH)
        views.append(View(event.time, camera, question, picture))
    return views


def _inline(jpeg: bytes, width: int) -> str:
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
            image.thumbnail((width, width), Image.Resampling.BILINEAR, reducing_gap=1.0)
            image.save(file := io.BytesIO(), "JPEG", quality=65, optimize=True)
    except (OSError, Image.DecompressionBombError):
        return ""
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
