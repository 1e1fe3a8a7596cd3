"""Whether a topic is there, and as fast and as fresh as forca needs it."""

import numpy as np

from forca_core.doctor.findings import Finding, fail, ok, warn
from forca_core.doctor.samples import Stream

ENOUGH = 0.8
"""Of the nominal rate."""


def absent(check: str, stream: Stream, key: str, remedy: str) -> Finding | None:
    """Why nothing usable comes from `stream`, which the cell's file names under `key`."""
    topic = stream.topic
    if stream.publishers > 1:
        return fail(
            check,
            f"{stream.publishers} nodes publish {topic}. Stop the other driver, stand-in or replay, "
            "or give it another ROS_DOMAIN_ID.",
        )
    if stream.unreadable and not len(stream.stamps):
        return fail(
            check, f"{topic} {stream.unreadable}. Check `{key}`, and the driver's settings."
        )
    if not stream.publishers:
        others = ", ".join(stream.alternatives[:4])
        hint = f" These have its type: {others}." if others else ""
        return fail(check, f"Nothing publishes {topic}. {remedy} Check `{key}`.{hint}")
    if not len(stream.stamps):
        return fail(check, f"{topic} has a publisher, and no message arrives. {remedy}")
    if not stream.usable:
        return fail(check, f"{topic} holds NaN or infinity. Restart its driver.")
    return None


def rate(stream: Stream) -> float:
    """By the stamps' usual step, which a busy listener does not change."""
    steps = np.diff(stream.stamps)
    step = float(np.median(steps)) if len(steps) else 0.0
    return 1 / step if step > 0 else 0.0


def paced(check: str, stream: Stream, nominal: float) -> Finding:
    found = rate(stream)
    if not found:
        return fail(
            check,
            f"The stamps on {stream.topic} stand still, or it fell silent. Restart its driver.",
        )
    if found < ENOUGH * nominal:
        return fail(
            check,
            f"{stream.topic} comes at {found:.0f} Hz, and forca needs {nominal:g}. Set the driver's "
            "update_rate, take out any relay, and use a wired link.",
        )
    return ok(check, f"{stream.topic} at {found:.0f} Hz")


def gaps(stream: Stream, pause: float) -> Finding:
    if (worst := float(np.diff(stream.stamps).max(initial=0.0))) > pause:
        return warn(
            "gaps",
            f"{stream.topic} had a gap of {worst * 1e3:.0f} ms, and the arm pauses after "
            f"{pause * 1e3:.0f}. Close other work on this machine, and use a wired link.",
        )
    return ok("gaps", f"at most {worst * 1e3:.0f} ms between two joint states")
