"""The recorder's part in lockstep: what the graph would have published goes into the bag."""

from pathlib import Path

from forca_agent.recording.writer import BagWriter
from forca_core.config import CameraName, CellConfig
from forca_core.errors import Halt
from forca_core.goals import Summary
from forca_core.pose import Array
from forca_core.state import Joints, State
from forca_core.vision.observation import Frame, Intrinsics
from forca_sim.readout import Reading
from forca_skills import frames, images, topics, wire
from forca_skills.links import LINKS

BATCH = 125
"""Ticks that go into the bag together, as on the graph: a tight loop is faster."""
TF_EVERY = 25


class Recorder:
    """Of one bag. The cell appends to `ticks`, and calls `write_ticks` at each `BATCH`."""

    def __init__(self, folder: Path, source: str, now: float, config: CellConfig) -> None:
        self.bag = BagWriter(folder, source, wire.to_ns(now), config)
        self.ticks: list[tuple[int, Reading, State, Joints | None]] = []
        self._link = LINKS[config.body](config)
        self._written: Reading | None = None
        static = self._link.fixed_frames() + frames.mounts(config)
        self.write(topics.TF_STATIC, now, wire.transforms(now, static))

    def write(self, topic: topics.Topic, now: float, data: bytes) -> None:
        self.bag.write(topic, wire.to_ns(now), data)

    def picture(self, now: float, color: Array, intrinsics: Intrinsics, camera: CameraName) -> None:
        feed = topics.CAMERAS[camera]
        self.write(feed.jpeg, now, wire.compressed(now, images.JPEG, images.to_jpeg(color), camera))
        self.write(feed.info, now, wire.camera_info(now, color.shape, intrinsics, camera))

    def look(self, frame: Frame, camera: CameraName) -> None:
        self.picture(now := frame.time, frame.color, frame.intrinsics, camera)
        png = wire.compressed(now, images.DEPTH_PNG, images.to_png(frame.depth_mm), camera)
        self.write(topics.CAMERAS[camera].depth_png, now, png)

    def write_ticks(self, sensor_frame: str) -> Halt | None:
        """Why the rollout must stop, if the bag cannot be written."""
        link, bag, write = self._link, self.bag, self.bag.write
        for ticks, reading, state, command in self.ticks:
            ns = ticks * 2_000_000
            if reading is not self._written and not (state.problem and state.problem.silence):
                joints, speeds, wrench = self._written = reading
                link.send_joints(write, ns, joints, speeds)
                link.send_wrench(write, ns, wrench, sensor_frame)
            bag.state(ns, state)
            if command:
                link.send_command(write, ns, command)
            if ticks % TF_EVERY == 0:
                write(topics.TF, ns, wire.transforms(state.time, link.moving_frames(state.joints)))
        self.ticks.clear()
        return bag.failure

    def close(self, sensor_frame: str) -> Summary:
        self.write_ticks(sensor_frame)
        return self.bag.close()
