"""Runs the model's own numpy and plotting code on rollouts, in a sandbox."""

import base64
import io
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image

from forca_agent.evidence.contacts import FORCE_KINDS
from forca_agent.recording.reader import read_bag
from forca_agent.sandbox.process import Sandbox
from forca_agent.sandbox.requests import Done, Text
from forca_core.errors import Halt, without_readings
from forca_core.pose import Array

SECONDS = 30.0
MAX_TEXT = 6000
MAX_FIGURES = 3
MAX_OUTPUT = 12 * 1024**2
MAX_PIXELS = 1300


def analyse(source: str, bags: Mapping[int, Path], *, force: bool) -> tuple[str, list[bytes]]:
    """What the code printed, or why it failed, and its figures."""
    printed, ending = "", f"The analysis did not end within {SECONDS:g} s."
    figures: list[str] = []
    with Sandbox("analyst", {"MPLCONFIGDIR": matplotlib.get_cachedir()}) as sandbox:
        sandbox.wait_until_confined(cpu_seconds=SECONDS + 1)
        try:
            sandbox.send({"source": source, "numbers": list(bags)})
            for bag in bags.values():
                sandbox.send(*_data(bag, force))
            deadline = time.monotonic() + SECONDS
            while isinstance(request := sandbox.receive(deadline - time.monotonic()), Text):
                if request.call != "figure":
                    printed += request.text
                elif request.values.get("first") or not figures:
                    figures.append(request.text)
                else:
                    figures[-1] += request.text
                if (
                    len(printed) + sum(map(len, figures)) > MAX_OUTPUT
                    or time.monotonic() > deadline
                ):
                    raise Halt("failed", "The analysis gave too much output.")
            if isinstance(request, Done):
                ending = request.error and f"line {request.line}: {request.error}: {request.text}"
        except Halt as halt:
            ending = halt.reason
    if len(printed) > MAX_TEXT:
        printed = (
            f"{printed[: MAX_TEXT // 2]}\n... cut: print less ...\n{printed[-MAX_TEXT // 2 :]}"
        )
    images = [image for text in figures[:MAX_FIGURES] if (image := _picture(text))]
    return (printed + ending).strip() or "(Nothing was printed.)", images


def _data(bag: Path, force: bool) -> tuple[dict[str, Any], dict[str, Array]]:
    recording = read_bag(bag)
    names = ["time", "position", "quaternion", "velocity", *(["force", "torque"] if force else [])]
    arrays = {name: getattr(recording, name) for name in names}
    widths = np.array([(at, grasp.width) for at, grasp in recording.fingers] or [(0, np.nan)])
    arrays |= {
        "width": np.interp(recording.time, *widths.T),
        "image_times": np.array([at for at, _ in recording.images]),
        "image_bounds": np.cumsum([0, *(len(jpeg) for _, jpeg in recording.images)]),
        "image_bytes": np.frombuffer(b"".join(jpeg for _, jpeg in recording.images), np.uint8),
    }
    events = [
        e
        for e in recording.events
        if e.kind not in ("begin", "path") and (force or e.kind not in FORCE_KINDS)
    ]
    events = events if force else [e._replace(text=without_readings(e.text)) for e in events]
    return {"events": events}, arrays


def _picture(text: str) -> bytes | None:
    """Only a whole PNG of a sane size goes on: the sandbox is not trusted."""
    try:
        image = Image.open(io.BytesIO(data := base64.b64decode(text)), formats=["PNG"])
        image.verify()
    except (ValueError, OSError, SyntaxError, Image.DecompressionBombError):
        return None
    return data if max(image.size) <= MAX_PIXELS else None
