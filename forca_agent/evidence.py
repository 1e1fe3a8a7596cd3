"""What the model is shown of a rollout. All of it comes from the bag."""

import io
import json
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from forca_agent.jobs import Outcome
from forca_agent.recording.reader import Recording, read_bag
from forca_core import vec
from forca_core.state import Event

MAX_LINES = 90
MAX_LINE = 400
MAX_RESULT = 3000
FELT = ("touch", "release")
UNTOLD = ("begin", "stroke", "end")


@dataclass(frozen=True)
class Evidence:
    text: str
    captions: list[str]
    images: list[bytes]


def gather(outcome: Outcome, *, force: bool) -> Evidence:
    """The force plot is also left beside the bag."""
    assert outcome.bag
    recording = read_bag(outcome.bag)
    lines = [f"status: {outcome.status}" + (f" ({outcome.reason})" if outcome.reason else "")]
    if outcome.status == "completed":
        lines.append(f"returned: {json.dumps(outcome.result)[:MAX_RESULT]}")
    lines.append(f"duration: {outcome.duration:.1f} s")
    if force:
        metrics = outcome.metrics
        lines.append(f"peak force: {metrics.peak_force:.1f} N")
        if any(event.kind == "stroke" for event in recording.events):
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
        lines.append(f"memory: {json.dumps(outcome.memory)[:MAX_RESULT]}")
    lines += ["", "timeline (seconds, line of the program):", *_timeline(recording.events, force)]

    plot = _plot(recording, force)
    (outcome.bag.parent / "plot.png").write_bytes(plot)
    moments = _moments(recording, force)
    captions = ["the plot", *(f"the camera at {time:.1f} s ({why})" for why, time, _ in moments)]
    return Evidence("\n".join(lines), captions, [plot, *(image for *_, image in moments)])


def _timeline(events: list[Event], force: bool) -> list[str]:
    lines = []
    for event in sorted(events, key=lambda event: event.time):
        if event.kind in UNTOLD or (event.kind in FELT and not force):
            continue
        where = f"L{event.line}" if event.line else ""
        kind = {"call": "", "result": "  -> ", "stroke_end": "  -> loop ends "}.get(
            event.kind, f"{event.kind}: "
        )
        texts = event.text.splitlines()
        lines += [f"{event.time:6.2f} {where:4} {kind}{text[:MAX_LINE]}" for text in texts]
    if len(lines) > MAX_LINES:
        head = MAX_LINES // 3
        lines[head : head - MAX_LINES] = [f"... {len(lines) - MAX_LINES} lines left out ..."]
    return lines


def _moments(recording: Recording, force: bool) -> list[tuple[str, float, bytes]]:
    if not recording.images:
        return []
    wanted = {"the end": np.inf}
    if force and len(recording.time):
        wanted = {
            "nearest the peak force": recording.time[
                np.linalg.norm(recording.force, axis=1).argmax()
            ]
        } | wanted
    times = np.array([time for time, _ in recording.images])
    chosen = {
        int(np.abs(times - min(time, times[-1])).argmin()): why for why, time in wanted.items()
    }
    return [(why, *recording.images[index]) for index, why in sorted(chosen.items())]


def _plot(recording: Recording, force: bool) -> bytes:
    time, position = recording.time, recording.position
    panels = {"tip, from its start (mm)": (position - position[:1]) * 1000}
    if force:
        panels = {
            "force by the tool (N)": recording.force,
            "torque (N·m)": recording.torque,
        } | panels
    figure = Figure(figsize=(10, 2.2 + 1.5 * len(panels)), layout="constrained")
    heights = [2.2, 1, 1.4][-len(panels) :]
    axes = figure.subplots(len(panels) + 1, sharex=True, height_ratios=[*heights, 0.7])
    for axis, (label, values) in zip(axes, panels.items(), strict=False):
        axis.set_prop_cycle(color=["tab:red", "tab:green", "tab:blue"])
        axis.plot(time, values, linewidth=0.9, label=list("xyz"))
        axis.set_ylabel(label)
    widths = np.array([(at, grasp.width * 1000) for at, grasp in recording.fingers]).reshape(-1, 2)
    axes[-1].plot(*widths.T, color="black", linewidth=0.9)
    axes[-1].set(ylabel="fingers (mm)", xlabel="time (s)")
    axes[0].legend(loc="upper left", ncols=3)
    for axis in axes:
        axis.grid(alpha=0.25)

    labelled = -np.inf
    span = time[-1] if len(time) else 1.0
    for event in recording.events:
        if event.kind == "call" and event.time - labelled > span / 60:
            labelled = event.time
            name = f"L{event.line} {event.text.partition(' ')[0]}"
            axes[0].text(
                event.time,
                1.02,
                name,
                rotation=90,
                fontsize=8,
                transform=axes[0].get_xaxis_transform(),
            )
            for axis in axes:
                axis.axvline(event.time, color="grey", linewidth=0.5)
    figure.savefig(file := io.BytesIO(), format="png", dpi=90)
    return file.getvalue()
