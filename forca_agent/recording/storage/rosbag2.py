"""The storage of a ROS installation. It follows rosbag2's Jazzy source, and has not run against it."""

import os
from pathlib import Path

import rosbag2_py
from ament_index_python import get_resources
from rosbag2_py._storage import QoS

from forca_agent.recording.storage.base import CUSTOM_DATA, LATCHED_DEPTH, type_hash
from forca_skills.share import share
from forca_skills.topics import Topic


def finds(packages: set[str]) -> bool:
    """Whether the ament index has these, and the MCAP plug-in."""
    if not os.environ.get("AMENT_PREFIX_PATH"):
        return False
    return {"rosbag2_storage_mcap", *packages} <= get_resources("packages").keys()


class Rosbag2Storage:
    def __init__(self, folder: Path) -> None:
        options = rosbag2_py.StorageOptions(
            uri=str(folder),
            storage_id="mcap",
            max_cache_size=0,  # A kill would lose what waits in a cache.
            storage_config_uri=str(share() / "config" / "rosbag2" / "mcap.yaml"),
            custom_data=CUSTOM_DATA,
        )
        self._writer = rosbag2_py.SequentialWriter()
        self._created: set[str] = set()
        self._failure: RuntimeError | None = None
        try:
            self._writer.open(options, rosbag2_py.ConverterOptions("cdr", "cdr"))
        except RuntimeError as error:
            raise OSError(str(error)) from None

    def write(self, topic: Topic, ns: int, data: bytes) -> None:
        try:
            if topic.recorded not in self._created:
                self._create(topic)
            self._writer.write(topic.recorded, data, ns)
        except RuntimeError as error:
            self._failure = error

    def flush(self) -> None:
        """rosbag2 has no flush. Its chunks are kept small instead, in `config/rosbag2/mcap.yaml`."""
        if self._failure:
            raise self._failure

    def close(self, first_ns: int, last_ns: int) -> None:
        self._writer.close()
        self.flush()

    def _create(self, topic: Topic) -> None:
        latched = topic.delivery == "latched"
        metadata = rosbag2_py.TopicMetadata(
            id=len(self._created),
            name=topic.recorded,
            type=topic.type,
            serialization_format="cdr",
            offered_qos_profiles=[QoS(LATCHED_DEPTH).reliable().transient_local()] * latched,
            type_description_hash=type_hash(topic.type),
        )
        self._writer.create_topic(metadata)
        self._created.add(topic.recorded)
