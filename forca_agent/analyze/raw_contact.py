"""Contact in a raw force, with no pose, no program, and a sensor that may never have been zeroed."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from forca_agent.analyze.log import WrenchLog
from forca_agent.evidence.contacts import SLIP_DROP
from forca_core.errors import BadInput
from forca_core.metrics import CONTACT_FORCE, Metrics, gaps, in_contact, measure, spells
from forca_core.pose import Array
from forca_core.state import Event

WINDOW = 0.1
"""Seconds. A tool rings at 10 Hz or more, so its ringing cancels in a mean over this long."""
RINGING_SECONDS = 0.5
RINGING_SHARE = 0.15
"""For so long after a load, so much of it is no contact."""
RELEASE_FORCE = 0.6 * CONTACT_FORCE
STEADY = 0.3
LARGEST_SHIFT = 4.0
"""Newtons by which the resting force may differ before and after: by a picked thing's weight, say."""


class RawContact(NamedTuple):
    metrics: Metrics
    events: list[Event]
    note: str


def find_contact(log: WrenchLog, zero: float | str | None, limit: float) -> RawContact:
    """The peak and overloads are of the raw force. All else is of its distance from rest."""
    time, raw = log.time, np.linalg.norm(log.force, axis=1)
    steps = np.diff(time)
    width = max(1, round(WINDOW / np.median(steps[steps > 0]))) if steps.any() else 1
    width = min(width, len(time))
    rest, note = _rest(log, zero, width)
    force = log.force - rest
    load = np.linalg.norm(force, axis=1)
    contacts = _contacts(time, force, load, width)
    felt, events = np.zeros(len(time)), []
    for first, stop in contacts:
        felt[first:stop] = np.maximum(load[first:stop], CONTACT_FORCE)
        early = "" if first else "already at the start, "
        events.append(Event(time[first], "touch", f"{early}up to {raw[first:stop].max():.1f} N"))
        if stop < len(time):
            events.append(Event(time[stop], "release", f"after {time[stop] - time[first]:.2f} s"))
        events += _drop(time[first : stop + 1], load[first : stop + 1], width)
    for gone, back in gaps(*in_contact(time, felt, 0, np.inf)):
        events.append(Event(gone, "loss", f"for {back - gone:.2f} s"))
    for first, stop in _joined(spells(raw > limit), width):
        text = f"above {limit:g} N, up to {raw[first:stop].max():.1f} N"
        events.append(Event(time[first], "overload", text))
    metrics = measure(time, felt, [(0, np.inf)]).model_copy(update={"peak_force": float(raw.max())})
    return RawContact(metrics, sorted(e._replace(time=float(e.time)) for e in events), note)


def _rest(log: WrenchLog, zero: float | str | None, width: int) -> tuple[Array, str]:
    """What the sensor reads when free. A log may start loaded, or end so."""
    time, force = log.time, log.force
    if isinstance(zero, str):
        return np.zeros(3), "The sensor is taken to be zeroed."
    mean = uniform_filter1d(force, width, axis=0)
    size = np.linalg.norm(mean, axis=1)

    def told(*rows: int) -> str:
        levels = " and ".join(f"{size[row]:.1f} N at {time[row]:.2f} s" for row in rows)
        return f"The sensor is taken to be free where it reads {levels}; --zero changes that."

    if zero is not None:
        if zero > time[-1]:
            raise BadInput(f"--zero {zero:g} lies after the log's end, at {time[-1]:.3f} s.")
        row = int(np.searchsorted(time, zero))
        return mean[row], told(row)
    lower = 0 if size[0] <= size[-1] else len(time) - 1
    # A force that only passes through zero, on its way from an offset to a load, is not at rest.
    steady = maximum_filter1d(size, 2 * width) - minimum_filter1d(size, 2 * width) < STEADY
    if size[lower] > RELEASE_FORCE and (steady & (size < RELEASE_FORCE)).any():
        lower = int(np.where(steady, size, np.inf).argmin())
    away = np.linalg.norm(mean - mean[lower], axis=1)
    shift = np.linalg.norm(mean[-1] - mean[0])
    if size[lower] > RELEASE_FORCE and 0.5 < shift < min(LARGEST_SHIFT, away.max() / 3):
        after = np.arange(len(time)) > away.argmax()
        return np.where(after[:, None], mean[-1], mean[0]), told(0, -1)
    return mean[lower], told(lower)


def _contacts(time: Array, force: Array, load: Array, width: int) -> list[tuple[int, int]]:
    mean = uniform_filter1d(force, width, axis=0)
    size = np.linalg.norm(mean, axis=1)
    noise = np.median(np.linalg.norm(np.diff(force, axis=0), axis=1)) if len(time) > 1 else 0.0
    along = np.einsum("ij,ij->i", force, mean) / (size + 1e-9)
    span = width * round(RINGING_SECONDS / WINDOW)
    ringing = RINGING_SHARE * maximum_filter1d(size, span, origin=(span - 1) // 2)
    pressed = along >= np.maximum(CONTACT_FORCE, ringing)
    firm, explained = [], np.zeros(len(time), bool)
    for first, stop in spells(size > RELEASE_FORCE):
        # The mean says whether there was contact, and the samples say when.
        pressing = first + np.flatnonzero(pressed[first:stop])
        if size[first:stop].max() >= CONTACT_FORCE and len(pressing):
            firm.append((int(pressing[0]), int(pressing[-1]) + 1))
            rung_out = np.searchsorted(time, time[stop - 1] + RINGING_SECONDS, "right")
            explained[first:rung_out] = True
    taps = spells((load > max(2 * CONTACT_FORCE, 4 * noise)) & ~explained)
    return _joined(sorted(firm + taps), width // 2)


def _joined(spans: list[tuple[int, int]], gap: int) -> list[tuple[int, int]]:
    joined = spans[:1]
    for first, stop in spans[1:]:
        if first - joined[-1][1] <= gap:
            joined[-1] = joined[-1][0], max(stop, joined[-1][1])
        else:
            joined.append((first, stop))
    return joined


def _drop(time: Array, load: Array, width: int) -> list[Event]:
    """A load that had lasted, and halves at once: something slipped, broke off or was let go."""
    if len(time) <= width:
        return []
    level = uniform_filter1d(load, width, origin=(width - 1) // 2)
    fallen = (load < level / 2) & (level - load > SLIP_DROP)
    return [
        Event(time[first], "drop", f"the load halved within {WINDOW:g} s")
        for first, _ in _joined(spells(fallen), 2 * width)
    ]
