"""One recording, analysed: the same figures, whoever made it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from forca_agent.analyze.log import Choices, WrenchLog
from forca_agent.analyze.raw_contact import find_contact
from forca_agent.analyze.table import read_table
from forca_agent.analyze.wrench_topics import OurBag, read_wrench_topic
from forca_agent.evidence.contacts import contact_events
from forca_agent.evidence.properties import Estimate, estimates
from forca_agent.recording.bag_files import is_bag
from forca_agent.recording.reader import Recording, read_bag
from forca_core.errors import BadInput
from forca_core.metrics import Metrics, measure, strokes
from forca_core.state import Event
from forca_skills import topics

DEFAULT_LIMIT = 30.0
MOST_IMAGES = 300


@dataclass(frozen=True)
class Findings:
    """`recording` is there for our own bags."""

    log: WrenchLog
    duration: float
    metrics: Metrics
    contacts: list[Event]
    recording: Recording | None = None
    measured: list[Estimate] = field(default_factory=list)

    @property
    def peak_time(self) -> float | None:
        load = np.linalg.norm(self.log.force, axis=1)
        return round(float(self.log.time[load.argmax()]), 6) if len(load) else None

    @property
    def ending(self) -> Event | None:
        events = self.recording.events if self.recording else []
        return next((event for event in reversed(events) if event.kind == "end"), None)

    @property
    def has_shares(self) -> bool:
        """`contact_loss` and `excess_force` say nothing of a rollout without a servo loop."""
        return not self.recording or bool(strokes(self.recording.events))

    def summary(self) -> dict[str, Any]:
        return {
            "wrench": self.log.origin,
            "samples": len(self.log.time),
            "duration": round(self.duration, 6),
            "metrics": self.metrics.model_dump(),
            "peak_time": self.peak_time,
            "events": [e._replace(time=round(e.time, 6))._asdict() for e in self.contacts],
            "measured": [estimate._asdict() for estimate in self.measured],
            "interrupted": self.log.interrupted,
            "notes": self.log.notes,
        }


def examine(path: Path, choices: Choices) -> Findings:
    """`path` is a bag's folder, one file of a bag, or a table."""
    try:
        if is_bag(path):
            log = read_wrench_topic(path, choices.topic)
        elif path.is_dir():
            raise BadInput(
                f"{path} is not a run, a rollout or a bag: it has no .mcap or .db3 file. "
                "For a CSV log, name the file itself."
            )
        else:
            log = read_table(path, choices)
    except OurBag:
        return examine_rollout(path, choices.limit)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    contact = find_contact(log, choices.zero, choices.limit or DEFAULT_LIMIT)
    log = log._replace(notes=[*log.notes, contact.note])
    return Findings(log, float(log.time[-1]), contact.metrics, contact.events)


def examine_rollout(bag: Path, limit: float | None) -> Findings:
    recording = read_bag(bag, MOST_IMAGES)
    time, notes = recording.time, list(recording.flaws)
    ends = [event.time for event in recording.events if event.kind == "end"]
    duration = ends[-1] if ends else float(time.max(initial=0.0))
    if not ends:
        notes.append(f"The recording stops at {duration:.1f} s, before the rollout's end.")
    origin = topics.WRENCH.recorded
    return Findings(
        WrenchLog(time, recording.force, recording.torque, origin, notes, bool(notes)),
        duration,
        measure(time, recording.load, strokes(recording.events)),
        contact_events(recording, limit or DEFAULT_LIMIT),
        recording,
        estimates(recording),
    )
