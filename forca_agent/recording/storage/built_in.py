"""The storage that needs no ROS.

The MCAP file comes from Foxglove's Rust writer: a Python one takes much of a lockstep tick.
"""

import json
import logging
from functools import cache
from pathlib import Path

import foxglove
import yaml
from foxglove.mcap import MCAPWriteOptions

from forca_agent.recording.metadata import METADATA, ROOT_KEY, Listed, describe_bag
from forca_agent.recording.storage.base import CUSTOM_DATA, LATCHED_DEPTH, type_hash
from forca_agent.run_folder import write_whole
from forca_skills import wire
from forca_skills.topics import Topic

FILE = "rollout.mcap"
_UNSET = {"sec": 0, "nsec": 0}
LATCHED = {
    "history": "keep_last",
    "depth": LATCHED_DEPTH,
    "reliability": "reliable",
    "durability": "transient_local",
    "deadline": _UNSET,
    "lifespan": _UNSET,
    "liveliness": "automatic",
    "liveliness_lease_duration": _UNSET,
    "avoid_ros_namespace_conventions": False,
}

# On a full disk it would complain of every message. The next flush says it once.
logging.getLogger("foxglove").addHandler(logging.NullHandler())


@cache
def _schema(type_name: str) -> foxglove.Schema:
    text = wire.typestore().generate_msgdef(type_name, ros_version=2)[0]
    return foxglove.Schema(name=type_name, encoding="ros2msg", data=text.encode())


class _Stream:
    def __init__(self, topic: Topic, context: foxglove.Context) -> None:
        digest = type_hash(topic.type)
        qos = [LATCHED] if topic.delivery == "latched" else []
        self.count = 0
        self.listed = Listed(topic.recorded, topic.type, "cdr", qos, digest, 0)
        metadata = {"offered_qos_profiles": json.dumps(qos), "topic_type_hash": digest}
        # `foxglove.Channel` wraps this, and keeps every channel of every bag for good.
        self.log = context._create_channel(
            topic.recorded, schema=_schema(topic.type), message_encoding="cdr", metadata=metadata
        ).log


class BuiltInStorage:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._folder, self._context = folder, foxglove.Context()
        # Without seeking, only whole chunks reach the file, so a killed one still reads.
        options = MCAPWriteOptions(
            profile="ros2", disable_seeking=True, compression_level=1, compression_threads=0
        )
        self._file = foxglove.open_mcap(
            folder / FILE, context=self._context, writer_options=options
        )
        self._streams: dict[str, _Stream] = {}

    def write(self, topic: Topic, ns: int, data: bytes) -> None:
        if (stream := self._streams.get(topic.recorded)) is None:
            stream = self._streams[topic.recorded] = _Stream(topic, self._context)
        stream.log(data, ns)
        stream.count += 1

    def flush(self) -> None:
        self._file.flush()

    def close(self, first_ns: int, last_ns: int) -> None:
        listed = [s.listed._replace(messages=s.count) for s in self._streams.values()]
        metadata = describe_bag(FILE, first_ns, last_ns, listed, CUSTOM_DATA)
        self._file.write_metadata("rosbag2", {"serialized_metadata": json.dumps(metadata)})
        self._file.close()
        text = yaml.dump({ROOT_KEY: metadata}, Dumper=yaml.CSafeDumper, sort_keys=False)
        write_whole(self._folder / METADATA, text)
