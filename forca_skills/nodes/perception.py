"""Keeps the camera's newest frame, compresses it for the bag, and segments it on request."""

import json
import threading

from forca_core.errors import Halt
from forca_core.vision.observation import Frame
from forca_core.vision.perceiver import Perceiver
from forca_skills import images, topics, wire
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.settings import Settings

RECORDED_GAP = 0.45
"""Seconds between the images in a bag, however fast the camera is."""


class PerceptionNode(GraphNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("perception")
        self._perceiver, self._working = Perceiver(settings.cell), threading.Lock()
        self._patience = settings.cell.timeouts.camera
        self._inboxes = [
            self.inbox(topic) for topic in (topics.COLOR, topics.DEPTH, topics.COLOR_INFO)
        ]
        self._frame: Frame | None = None
        self._arrival = threading.Condition()
        self._publish_jpeg, self._publish_depth = (
            self.publisher(topics.JPEG, 5),
            self.publisher(topics.DEPTH_PNG, 5),
        )
        wire.typestore()
        self.serve(topics.OBSERVE, self._observe)

    def run(self) -> None:
        newest: list[bytes] = [b""] * 3
        recorded = 0.0
        while not self.stopping.is_set():
            fresh = [inbox.latest() for inbox in self._inboxes]
            newest = [new or old for new, old in zip(fresh, newest, strict=True)]
            stamps = [wire.stamp_ns(data) if data else 0 for data in newest]
            if any(fresh) and stamps[0] == stamps[1] and all(stamps):
                frame = _frame(stamps[0] * 1e-9, *newest)
                with self._arrival:
                    self._frame = frame
                    self._arrival.notify_all()
                if abs(frame.time - recorded) > RECORDED_GAP:
                    recorded = frame.time
                    self._publish_jpeg(
                        wire.compressed(frame.time, images.JPEG, images.to_jpeg(frame.color))
                    )
            self._inboxes[stamps.index(min(stamps))].wait(0.1)

    def _observe(self, request: Fields) -> Reply:
        with self._arrival:
            self._arrival.wait_for(
                lambda: self._frame and self._frame.time > request["after"], self._patience
            )
            frame = self._frame
        if frame is None or frame.time <= request["after"]:
            age = (
                f"the last is {request['after'] - frame.time + self._patience:.1f} s old"
                if frame
                else "none ever came"
            )
            raise Halt(
                "fault", f"No new frame on {topics.COLOR.name} and {topics.DEPTH.name}: {age}."
            )
        with self._working:
            if request["forget"]:
                self._perceiver.forget()
            seen = self._perceiver.perceive(
                frame, tuple(request["joints"].tolist()), request["finger_width"]
            )
        depth = images.to_png(frame.depth_mm)
        self._publish_depth(wire.compressed(frame.time, images.DEPTH_PNG, depth))
        return {
            "time": frame.time,
            "color_jpeg": images.to_jpeg(frame.color),
            "depth_png": depth,
            "labels_png": images.to_png(seen.labels),
            "intrinsics": frame.intrinsics,
            "segments_json": json.dumps(seen.segments),
            "obstacles": seen.obstacles,
        }


def _frame(time: float, color: bytes, depth: bytes, info: bytes) -> Frame:
    return Frame(time, wire.read_image(color), wire.read_image(depth), wire.read_intrinsics(info))
