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
WHOLE_TILE, LOOKS = (480, 360), 12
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
    tiles = []
    for number, event in enumerate(moments):
        at, jpeg = recording.image_near(event.time)
        u, v, _ = map(
            float,
            project(recording.position[recording.index(event.time)], recording.intrinsics, camera),
        )
        box = (u - CROP[0] / 2, v - CROP[1] / 2, u + CROP[0] / 2, v + CROP[1] / 2)
        tile = Image.open(io.BytesIO(jpeg)).crop(box).resize(TILE, Image.Resampling.BICUBIC)
        tiles.append((tile, f"{'ABCDEF'[number]}: {event.kind} (picture at {at:.1f} s)"))
    return _sheet(tiles)


def along_the_way(recording: Recording, moments: Sequence[Event]) -> bytes | None:
    """With no fixed camera: the wrist camera at each moment, and at the looks that show the most."""
    film = recording.wrist_images
    if recording.images or not film:
        return None

    def frame(time: float) -> int:
        return min(range(len(film)), key=lambda index: abs(film[index][0] - time))

    looks = [e for e in recording.events if e.kind == "call" and e.text.startswith("observe")]
    # A bare wall makes a small JPEG.
    looks.sort(key=lambda look: -len(film[frame(look.time)][1]))
    captions = {frame(e.time): f"L{e.line} observe" for e in looks[: LOOKS - len(moments)]}
    captions |= {frame(e.time): f"{a}: {e.kind}" for a, e in zip("ABCDEF", moments, strict=False)}
    tiles = []
    for index, caption in sorted(captions.items()):
        at, jpeg = film[index]
        (picture := Image.open(io.BytesIO(jpeg))).thumbnail(WHOLE_TILE)
        tiles.append((picture, f"{caption} ({at:.1f} s)"))
    return _sheet(tiles) if tiles else None


def _sheet(tiles: Sequence[tuple[Image.Image, str]]) -> bytes:
    columns, (width, height) = min(3, len(tiles)), tiles[0][0].size
    sheet = Image.new("RGB", (width * columns, height * -(-len(tiles) // columns)))
    for number, (tile, caption) in enumerate(tiles):
        ImageDraw.Draw(tile).text(
            (5, 4), caption, "yellow", font_size=16, stroke_width=2, stroke_fill="black"
        )
        sheet.paste(tile, (number % columns * width, number // columns * height))
    return to_jpeg(np.asarray(sheet))
