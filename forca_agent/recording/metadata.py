"""What a rosbag2 folder says of its one MCAP file."""

from collections.abc import Sequence
from typing import Any, NamedTuple

METADATA = "metadata.yaml"
"""It is written last, so only a bag that was closed has one."""
ROOT_KEY = "rosbag2_bagfile_information"


class Listed(NamedTuple):
    """A topic of the bag."""

    name: str
    type: str
    encoding: str
    qos: list[Any]
    digest: str
    messages: int


def describe_bag(
    file: str, first_ns: int, last_ns: int, topics: Sequence[Listed], custom: dict[str, str]
) -> dict[str, Any]:
    span = {
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "duration": {"nanoseconds": last_ns - first_ns},
        "message_count": sum(topic.messages for topic in topics),
    }
    listed = [
        {
            "topic_metadata": {
                "name": topic.name,
                "type": topic.type,
                "serialization_format": topic.encoding,
                "offered_qos_profiles": topic.qos,
                "type_description_hash": topic.digest,
            },
            "message_count": topic.messages,
        }
        for topic in topics
    ]
    return {
        "version": 9,
        "storage_identifier": "mcap",
        **span,
        "topics_with_message_count": listed,
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file],
        "files": [{"path": file, **span}],
        "custom_data": custom,
        "ros_distro": "jazzy",
    }
