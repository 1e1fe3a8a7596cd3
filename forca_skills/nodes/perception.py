"""Keeps each camera's newest frame, compresses it for the bag, and segments it on request."""

import contextlib
import json
import threading

import numpy as np

from forca_core.config import CameraName
from forca_core.errors import Halt, Rejected
from forca_core.vision.observation import Frame
from forca_core.vision.perceiver import Perceiver
from forca_skills import images, topics, wire
from forca_skills.lens import Exposure
from forca_skills.links import LINKS
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.ros.track import TRACK_SECONDS, Track
from forca_skills.settings import Settings

RECORDED_GAP = 0.45
"""Seconds between the filmed camera's images in a bag, however fast it is."""


class Feed:
    """One camera's colour, depth and intrinsics, matched by stamp."""

    def __init__(self, node: GraphNode, name: CameraName, *, filmed: bool = False) -> None:
        self._filmed = filmed
        self._node, self._name, self._topics = node, name, topics.CAMERAS[name]
        self._newest: Exposure | None = None
        self._arrival = threading.Condition()
        self._jpeg = node.publisher(self._topics.jpeg, 5)
        self._depth = node.publisher(self._topics.depth_png, 5)
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def start(self) -> None:
        if self._listener.ident is None:
            self._listener.start()

    def join(self) -> None:
        if self._listener.is_alive():
            self._listener.join()

    def first_after(self, time: float, patience: float) -> tuple[Frame, Frame]:
        """A new frame: as it came, and rectified."""
        self.start()
        names = " and ".join(map(self._node.resolve, self._topics[:2]))
        with self._arrival:
            # By a clock that runs ahead, even the last frame of a dead camera would be new.
            held = self._newest and self._newest.time

            def new() -> bool:
                return bool(self._newest and held != self._newest.time > time)

            came, exposure = self._arrival.wait_for(new, patience), self._newest
        if exposure is None:
            raise Halt("fault", f"No new frame on {names}: none ever came.")
        if not came:
            age = max(time - exposure.time, 0.0) + patience
            raise Halt("fault", f"No new frame on {names}: the last is {age:.1f} s old.")
        try:
            return exposure.raw_and_rectified()
        except ValueError as error:
            raise Halt("fault", f"The frames on {names} cannot be used. {error}") from None

    def record(self, time: float, jpeg: bytes, depth_png: bytes | None = None) -> None:
        self._jpeg(wire.compressed(time, images.JPEG, jpeg, self._name))
        if depth_png:
            self._depth(wire.compressed(time, images.DEPTH_PNG, depth_png, self._name))

    def _listen(self) -> None:
        try:
            self._match()
        finally:
            self._node.stopping.set()

    def _match(self) -> None:
        inboxes = [self._node.inbox(topic) for topic in self._topics[:3]]
        newest: list[bytes] = [b""] * 3
        recorded = 0.0
        while not self._node.stopping.is_set():
            fresh = [inbox.latest() for inbox in inboxes]
            newest = [new or old for new, old in zip(fresh, newest, strict=True)]
            stamps = [wire.stamp_ns(data) if data else 0 for data in newest]
            if any(fresh) and stamps[0] == stamps[1] and all(stamps):
                exposure = Exposure(*newest)
                with self._arrival:
                    self._newest = exposure
                    self._arrival.notify_all()
                if self._filmed and abs(exposure.time - recorded) > RECORDED_GAP:
                    recorded = exposure.time
                    with contextlib.suppress(ValueError):  # The next look reports it.
                        self.record(recorded, images.to_jpeg(exposure.raw().color))
            inboxes[stamps.index(min(stamps))].wait(0.1)


class PerceptionNode(GraphNode):
    """It films the cell's first camera, and listens to another only from the first look with it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("perception")
        self._perceiver, self._working = Perceiver(settings.cell), threading.Lock()
        self._patience = settings.cell.timeouts.camera
        self._first = (cameras := settings.cell.cameras)[0]
        self._feeds = {name: Feed(self, name, filmed=name == self._first) for name in cameras}
        self._track = Track(self) if LINKS[settings.cell.body](settings.cell).drifts else None
        wire.typestore()
        self.serve(topics.OBSERVE, self._observe)

    def run(self) -> None:
        self._feeds[self._first].start()
        while self._track and not self.stopping.wait(TRACK_SECONDS):
            self._track.take()
        super().run()
        for feed in self._feeds.values():
            feed.join()

    def _observe(self, request: Fields) -> Reply:
        camera: CameraName = request["camera"] or self._first
        if (feed := self._feeds.get(camera)) is None:
            raise Rejected(f"This cell has no {camera} camera. It has: {', '.join(self._feeds)}.")
        joints, width = tuple(request["joints"].tolist()), request["finger_width"]
        carried = np.reshape(request["spheres"], (-1, 4)).tolist()
        with self._working:
            raw, frame = feed.first_after(request["after"], self._patience)
            if self._track:
                joints = self._track.joints_at(frame.time, self._patience)
            seen = self._perceiver.perceive(frame, camera, joints, width, carried)
        jpeg, depth = images.to_jpeg(frame.color), images.to_png(frame.depth_mm)
        # The bag's images go with the driver's camera_info, and so keep their distortion.
        if raw is frame:
            feed.record(raw.time, jpeg, depth)
        else:
            feed.record(raw.time, images.to_jpeg(raw.color), images.to_png(raw.depth_mm))
        return {
            "time": frame.time,
            "color_jpeg": jpeg,
            "depth_png": depth,
            "labels_png": images.to_png(seen.labels),
            "intrinsics": frame.intrinsics,
            "segments_json": json.dumps(seen.segments),
            "joints": joints,
            "obstacles": seen.obstacles,
        }
