"""Makes a whole rosbag2 folder from what a crash left of one."""

import shutil
from collections import Counter
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import yaml
from mcap.writer import Writer
from rosbags.rosbag2 import ReaderError
from rosbags.rosbag2.metadata import dump_qos_v9, parse_qos
from rosbags.typesys import TypesysError

from forca_agent.recording.bag_files import read_messages
from forca_agent.recording.channel import Channel, Sink
from forca_agent.recording.metadata import METADATA, ROOT_KEY, Listed, describe_bag
from forca_core.errors import BadInput
from forca_skills import wire

FILE = "recovered_0.mcap"


class Recovered(NamedTuple):
    messages: int
    seconds: float
    flaws: list[str]


def recover(source: Path, folder: Path) -> Recovered:
    """`folder` must not exist. The source is only read."""
    if folder.resolve().is_relative_to(source.resolve()):
        raise BadInput(f"{folder} lies in the recording itself. Name another folder with --out.")
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise BadInput(
            f"{folder} cannot be made: {error.strerror}. Name a new folder with --out."
        ) from None
    try:
        with (folder / FILE).open("wb") as file:
            copy = _Copy(file)
            flaws = read_messages(source, copy.subscribe)
            if not copy.counts:
                raise BadInput(" ".join([f"{source} holds no whole message.", *flaws]))
            metadata = copy.finish()
        text = yaml.safe_dump({ROOT_KEY: metadata}, sort_keys=False)
        (folder / METADATA).write_text(text, encoding="utf-8")
    except BaseException:
        shutil.rmtree(folder)
        raise
    return Recovered(metadata["message_count"], metadata["duration"]["nanoseconds"] / 1e9, flaws)


def _profiles(qos: str) -> list[Any]:
    """Damaged ones are dropped: a player's defaults are better than no bag."""
    try:
        return list(dump_qos_v9(parse_qos(qos)))
    except (ReaderError, KeyError, TypeError, ValueError, AttributeError):
        return []


class _Copy:
    def __init__(self, file: BinaryIO) -> None:
        self._writer = Writer(file)
        self._writer.start(profile="ros2", library="forca")
        self._topics: dict[tuple[str, str], tuple[int, Channel]] = {}
        self._first, self._last = 2**64, 0
        self.counts: Counter[int] = Counter()

    def subscribe(self, channel: Channel) -> Sink:
        """Each file of a split bag declares its topics anew."""
        if (key := (channel.topic, channel.type)) not in self._topics:
            self._topics[key] = self._register(channel), channel
        number = self._topics[key][0]

        def write(ns: int, data: bytes) -> None:
            self._writer.add_message(number, ns, data, ns)
            self.counts[number] += 1
            self._first, self._last = min(self._first, ns), max(self._last, ns)

        return write

    def _register(self, channel: Channel) -> int:
        definition, language = channel.definition, channel.definition_format
        if not definition:
            try:
                definition = wire.typestore().generate_msgdef(channel.type, ros_version=2)[0]
                language = "ros2msg"
            except (TypesysError, KeyError):
                language = ""
        schema = self._writer.register_schema(channel.type, language, definition.encode())
        metadata = {"offered_qos_profiles": channel.qos, "topic_type_hash": channel.digest}
        return self._writer.register_channel(channel.topic, channel.encoding, schema, metadata)

    def finish(self) -> dict[str, Any]:
        """Returns the bag's metadata."""
        listed = [
            Listed(c.topic, c.type, c.encoding, _profiles(c.qos), c.digest, self.counts[number])
            for number, c in self._topics.values()
        ]
        metadata = describe_bag(FILE, self._first, self._last, listed, {})
        self._writer.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(metadata)})
        self._writer.finish()  # type: ignore[no-untyped-call]
        return metadata
