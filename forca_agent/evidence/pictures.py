"""The plot of a rollout, and the camera's view of its moments."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from forca_agent.evidence.contacts import losses
from forca_agent.recording.reader import Recording
from forca_core.pose import Pose
from forca_core.state import Event
from forca_core.vision.observation import project
from forca_skills.images import to_jpeg

MAX_POINTS = 6000
MAX_LABELS = 45
CROP, TILE = (200, 150), (400, 300)
MARKED = {"overload": "v", "slip": "X", "end stop": "s", "stall": "P"}


def plot(recording: Recording, events: Sequence[Event], *, force: bool) -> bytes:
    time, position = recording.time, recording.position
    panels = {"tip − start (mm)": (position - position[:1]) * 1000}  # noqa: RUF001
    if force:
        panels = {
            "force by the tool (N)": recording.force,
            "torque (N·m)": recording.torque,
        } | panels
    figure = Figure(figsize=(10, 2.6 + 1.5 * len(panels)))
    heights = [2.6, 1, 1.4][-len(panels) :]
    axes = figure.subplots(len(panels) + 1, sharex=True, height_ratios=[*heights, 0.8])
    figure.subplots_adjust(
        left=0.08,
        right=0.99,
        bottom=0.07 if force else 0.12,
        top=0.87 if force else 0.78,
        hspace=0.08,
    )
    every = 1 + len(time) // MAX_POINTS
    for axis, (label, values) in zip(axes, panels.items(), strict=False):
        axis.set_prop_cycle(color=["tab:red", "tab:green", "tab:blue"])
        axis.plot(time[::every], values[::every], linewidth=0.8, label=list("xyz"))
        axis.set_ylabel(label)
    widths = np.array([(at, grasp.width * 1000) for at, grasp in recording.fingers]).reshape(-1, 2)
    axes[-1].plot(*widths.T, color="black", linewidth=0.9)
    axes[-1].set(ylabel="fingers\n(mm)", xlabel="time (s)")
    top = axes[0]
    if force and len(time):
        # The peak of each group of samples, so that thinning hides no spike.
        starts = np.arange(0, len(time), every)
        top.plot(
            time[starts],
            np.maximum.reduceat(recording.load, starts),
            "k",
            linewidth=0.6,
            label="norm",
        )
        if lost := [(start, end - start) for start, end in losses(recording)]:
            top.broken_barh(
                lost,
                (0, 1),
                transform=top.get_xaxis_transform(),
                color="tab:orange",
                alpha=0.35,
                label="contact lost",
            )
        for kind, marker in MARKED.items():
            if moments := [event.time for event in events if event.kind == kind]:
                top.plot(
                    moments,
                    np.interp(moments, time, recording.load),
                    marker,
                    color="tab:purple",
                    label=kind,
                )
    top.legend(loc="best", ncols=9, fontsize=8, columnspacing=0.8, framealpha=0.6)

    end = time[-1] if len(time) else 1.0
    calls = [event for event in recording.events if event.kind == "call"]
    spans = [
        (call, stop - call.time)
        for call, stop in zip(calls, [*(c.time for c in calls[1:]), end], strict=False)
    ]
    phases = [(call, length) for call, length in spans if length > end / MAX_LABELS / 1.5]
    for call, length in phases:
        name = f"L{call.line} {call.text.partition(' ')[0]}"
        top.text(
            call.time + length / 2,
            1.02,
            name,
            rotation=90,
            fontsize=8,
            ha="center",
            transform=top.get_xaxis_transform(),
        )
    for axis in axes:
        axis.grid(alpha=0.2)
        shaded = [(call.time, length) for call, length in phases[::2]]
        axis.broken_barh(
            shaded,
            (0, 1),
            transform=axis.get_xaxis_transform(),
            color="grey",
            alpha=0.12,
            linewidth=0,
        )
    figure.savefig(file := io.BytesIO(), format="png", dpi=90, pil_kwargs={"compress_level": 2})
    return file.getvalue()


def close_ups(recording: Recording, moments: Sequence[Event], camera: Pose) -> bytes | None:
    """The camera's nearest frame to each moment, cut out around the tip and enlarged."""
    if not (recording.images and recording.intrinsics and moments):
        return None
    columns = min(3, len(moments))
    sheet = Image.new("RGB", (TILE[0] * columns, TILE[1] * -(-len(moments) // columns)))
    for number, event in enumerate(moments):
        at, jpeg = recording.image_near(event.time)
        u, v, _ = map(
            float,
            project(recording.position[recording.index(event.time)], recording.intrinsics, camera),
        )
        box = (u - CROP[0] / 2, v - CROP[1] / 2, u + CROP[0] / 2, v + CROP[1] / 2)
        tile = Image.open(io.BytesIO(jpeg)).crop(box).resize(TILE, Image.Resampling.BICUBIC)
        caption = f"{'ABCDEF'[number]}: {event.kind} (picture at {at:.1f} s)"
        ImageDraw.Draw(tile).text(
            (5, 4), caption, "yellow", font_size=16, stroke_width=2, stroke_fill="black"
        )
        sheet.paste(tile, (number % columns * TILE[0], number // columns * TILE[1]))
    return to_jpeg(np.asarray(sheet))
