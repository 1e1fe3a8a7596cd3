"""What happened in contact, found in the recording after the fact."""

from bisect import bisect_left

import numpy as np
from scipy.ndimage import uniform_filter1d

from forca_agent.recording.reader import Recording
from forca_core import vec
from forca_core.metrics import CONTACT_FORCE, gaps, in_contact, spells, strokes
from forca_core.pose import Array
from forca_core.state import Event

OVERLOAD_SHARE = 0.85
STALL_SECONDS = 0.5
SLIP_DROP = 3.0
END_STOP_RISE = 4.0
STRETCH = 0.002
FORCE_KINDS = ("touch", "release", "loss", "overload", "slip", "end stop", "zero")


def losses(recording: Recording) -> list[tuple[float, float]]:
    """Spells without contact inside a servo loop, after its first contact and before its last."""
    return [
        gap
        for stroke in strokes(recording.events)
        for gap in gaps(*in_contact(recording.time, recording.load, *stroke))
    ]


def contact_events(recording: Recording, force_limit: float) -> list[Event]:
    """Each with the program's line at that moment, and the tip's position in its text."""
    if len(recording.time) < 50:
        return []
    calls = [event for event in recording.events if event.kind == "call"]
    began = [event.time for event in calls]

    def during(time: float) -> Event:
        index = bisect_left(began, time)
        return calls[index - 1] if index else Event(0.0, "call", "")

    # A strike's own acceleration passes for touches, so its result alone tells of the blow.
    felt = [e for e in recording.events if e.kind in ("touch", "release")]
    found = [(e.time, e.kind, "") for e in felt if not during(e.time).text.startswith("strike")]
    found += [(start, "loss", f"for {end - start:.2f} s") for start, end in losses(recording)]
    for first, stop in spells(recording.load > OVERLOAD_SHARE * force_limit):
        found.append(
            (recording.time[first], "overload", f"up to {recording.load[first:stop].max():.1f} N")
        )
    found += [*_slips(recording), *_end_stops(recording), *_stalls(recording)]
    events: list[Event] = []
    for time, kind, detail in sorted(found):
        # Opening the fingers, or a blow, ends a load on purpose.
        meant = during(time + 0.15).text.startswith(("grip", "strike")) and kind in (
            "slip",
            "end stop",
        )
        if meant or (events and events[-1].kind == kind and time - events[-1].time < 0.2):
            continue
        where = vec.show(recording.position[recording.index(time)])
        events.append(Event(float(time), kind, f"at {where} {detail}".strip(), during(time).line))
    return events


def _slips(recording: Recording) -> list[tuple[float, str, str]]:
    """A load that collapses while the tool moves on the same way, or fingers that lose their part."""
    time, velocity = recording.time, recording.velocity
    pull = np.einsum("ij,ij->i", recording.force, velocity) / (
        np.linalg.norm(velocity, axis=1) + 1e-9
    )
    span = 50
    steady = np.einsum("ij,ij->i", velocity[:-span], velocity[span:]) > 0.004**2
    dropped = (
        steady
        & (pull[:-span] - pull[span:] > SLIP_DROP)
        & (pull[span:] < 0.5 * pull[:-span])
        & (pull[:-span] > SLIP_DROP)
        # A tool that bobs on a surface turns its motion away from a load that stays.
        & (recording.load[:-span] - recording.load[span:] > SLIP_DROP / 2)
    )
    found = [
        (
            time[stop - 1],
            "slip",
            f"the load along the motion fell from {pull[first:stop].max():.1f} N",
        )
        for first, stop in spells(dropped)
        if stop - first > 10
    ]
    for (_, before), (at, after) in zip(recording.fingers, recording.fingers[1:], strict=False):
        if before.holding and not after.holding:
            found.append((at, "slip", "the fingers lost what they held"))
    return found


def _end_stops(recording: Recording) -> list[tuple[float, str, str]]:
    """A load that was level while the tool moved, and then climbs steeply."""
    smooth = uniform_filter1d(recording.position, 25, axis=0)[::5]
    path = np.r_[0, np.cumsum(np.linalg.norm(np.diff(smooth, axis=0), axis=1))]
    load = uniform_filter1d(recording.load, 15)[::5]
    one, three = (np.searchsorted(path, path - k * STRETCH) for k in (1, 3))
    step, earlier = smooth - smooth[one], smooth[one] - smooth[three]
    onward = np.einsum("ij,ij->i", step, earlier) > STRETCH**2
    along = np.einsum("ij,ij->i", step, recording.force[::5] - recording.force[::5][one]) / STRETCH
    level = (load[three] > CONTACT_FORCE) & (np.abs(load[one] - load[three]) < END_STOP_RISE / 2)
    stopped: Array = onward & level & (along > END_STOP_RISE)
    return [
        (recording.time[5 * first], "end stop", f"the load climbed from {load[one[first]]:.1f} N")
        for first, _ in spells(stopped)
    ]


def _stalls(recording: Recording) -> list[tuple[float, str, str]]:
    """The program asks for motion, and the tool stays where it is."""
    time, asked = recording.time, recording.asked_velocity
    speed = np.linalg.norm(asked, axis=1)
    stalled = (speed > 0.003) & (
        np.einsum("ij,ij->i", recording.velocity, asked) < 0.1 * speed * np.minimum(speed, 0.02)
    )
    return [
        (time[first], "stall", f"for {time[stop - 1] - time[first]:.1f} s")
        for first, stop in spells(stalled)
        if time[stop - 1] - time[first] > STALL_SECONDS
    ]
