"""Writes one rollout as a rosbag2 folder (MCAP), with every message definition inside.

The MCAP file comes from Foxglove's Rust writer: a Python one would take a third of a lockstep tick.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import foxglove
import yaml
from foxglove.mcap import MCAPWriteOptions

from forca_core import vec
from forca_core.config import CellConfig
from forca_core.goals import Summary
from forca_core.metrics import Trace, measure, strokes
from forca_core.state import Event, State
from forca_skills import topics, wire
from forca_skills.topics import Topic

FORMAT_VERSION = 1
FILE = "rollout.mcap"
FLUSH_NS = 500_000_000
"""A kill loses at most this much."""
_UNSET = {"sec": 0, "nsec": 0}
LATCHED = {
    "history": "keep_last",
    "depth": 10,
    "reliability": "reliable",
    "durability": "transient_local",
    "deadline": _UNSET,
    "lifespan": _UNSET,
    "liveliness": "automatic",
    "liveliness_lease_duration": _UNSET,
    "avoid_ros_namespace_conventions": False,
}


@cache
def _definition(type_name: str) -> tuple[foxglove.Schema, str]:
    store = wire.typestore()
    text = store.generate_msgdef(type_name, ros_version=2)[0]
    return foxglove.Schema(
        name=type_name, encoding="ros2msg", data=text.encode()
    ), store.hash_rihs01(type_name)


class _Stream:
    def __init__(self, topic: Topic, context: foxglove.Context) -> None:
        schema, digest = _definition(topic.type)
        qos = [LATCHED] if topic.delivery == "latched" else []
        self.count = 0
        self.description = {
            "name": topic.recorded,
            "type": topic.type,
            "serialization_format": "cdr",
            "offered_qos_profiles": qos,
            "type_description_hash": digest,
        }
        metadata = {"offered_qos_profiles": json.dumps(qos), "topic_type_hash": digest}
        self.channel = foxglove.Channel(
            topic.recorded,
            schema=schema,
            message_encoding="cdr",
            context=context,
            metadata=metadata,
        )


class BagWriter:
    def __init__(self, folder: Path, source: str, ns: int, config: CellConfig) -> None:
        folder.mkdir(parents=True)
        self._config = config
        self._folder, self._context = folder, foxglove.Context()
        # Without seeking, only whole chunks reach the file, so a killed one still reads.
        options = MCAPWriteOptions(
            profile="ros2", disable_seeking=True, compression_level=1, compression_threads=0
        )
        self._file = foxglove.open_mcap(
            folder / FILE, context=self._context, writer_options=options
        )
        self._streams: dict[str, _Stream] = {}
        self._first = self._last = self._flushed = ns
        self._trace = Trace()
        self._marks: list[Event] = []
        self.write(topics.SOURCE, ns, wire.text(source))

    def write(self, topic: Topic, ns: int, data: bytes) -> None:
        if (stream := self._streams.get(topic.recorded)) is None:
            stream = self._streams[topic.recorded] = _Stream(topic, self._context)
        stream.channel.base.log(data, ns)
        stream.count += 1
        if ns > self._last:
            self._last = ns
        elif ns < self._first:
            self._first = ns

    def state(self, ns: int, state: State) -> None:
        if not state.problem:
            self._trace.add(state.time, vec.norm(state.force))
            self.write(topics.WRENCH, ns, wire.WRENCH.pack(ns, *state.force, *state.torque))
            pose = wire.POSE.pack(ns, *state.position, *vec.to_quaternion(state.rotation))
            self.write(topics.TOOL_POSE, ns, pose)
        if ns - self._flushed > FLUSH_NS:
            self._flushed = ns
            self._file.flush()

    def event(self, event: Event) -> None:
        self.write(topics.EVENTS, wire.to_ns(event.time), wire.event(event))
        if event.kind in ("begin", "stroke", "stroke_end", "end"):
            self._marks.append(event)

    def close(self) -> Summary:
        metadata = self._metadata()
        self._file.write_metadata("rosbag2", {"serialized_metadata": json.dumps(metadata)})
        self._file.close()
        text = yaml.dump(
            {"rosbag2_bagfile_information": metadata}, Dumper=yaml.CSafeDumper, sort_keys=False
        )
        (self._folder / "metadata.yaml").write_text(text, encoding="utf-8")
        times = {event.kind: event.time for event in self._marks}
        duration = times["end"] - times["begin"] if {"begin", "end"} <= times.keys() else 0.0
        metrics = measure(*self._trace.columns(), strokes(self._marks))
        return Summary(duration=round(duration, 3), **metrics.model_dump())

    def _metadata(self) -> dict[str, Any]:
        span = {
            "starting_time": {"nanoseconds_since_epoch": self._first},
            "duration": {"nanoseconds": self._last - self._first},
            "message_count": sum(stream.count for stream in self._streams.values()),
        }
        return {
            "version": 9,
            "storage_identifier": "mcap",
            **span,
            "topics_with_message_count": [
                {"topic_metadata": stream.description, "message_count": stream.count}
                for stream in self._streams.values()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [FILE],
            "files": [{"path": FILE, **span}],
            "custom_data": {"forca_format": str(FORMAT_VERSION)},
            "ros_distro": "jazzy",
        }
