"""Reads any rosbag2 recording from its files alone: metadata.yaml is the first thing a crash loses."""

import contextlib
import functools
import re
import tempfile
from pathlib import Path

import yaml
import zstandard

from forca_agent.recording import mcap_file, sqlite_file
from forca_agent.recording.channel import Channel, Sink, Subscribe
from forca_agent.recording.metadata import METADATA, ROOT_KEY
from forca_core.errors import BadInput

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_ZSTD = b"\x28\xb5\x2f\xfd"
_ROS_1 = b"#ROSBAG"


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / METADATA).exists() or bool(_files(path))
    magics = (mcap_file.MAGIC, sqlite_file.MAGIC, _ROS_1)
    return path.name.lower().endswith(SUFFIXES) or _head(path).startswith(magics)


def read_messages(path: Path, subscribe: Subscribe) -> list[str]:
    """Hands over the messages of a folder or a file, as stored. Returns what is wrong with it."""
    try:
        files = _files(path) if path.is_dir() else [path]
        if not files:
            raise BadInput(f"{path} holds no .mcap or .db3 file.")
        metadata = _metadata(files[0].parent)
        if str(metadata.get("compression_mode")).lower() == "message":
            subscribe = functools.partial(_decompressing, subscribe)
        flaws = [
            f"{file.name} {flaw}." for file in files for flaw in sorted(_read(file, subscribe))
        ]
    except OSError as error:
        raise BadInput(f"{error.filename or path} cannot be read: {error.strerror}.") from None
    listed = metadata.get("relative_file_paths") if path.is_dir() else None
    names = [Path(str(name)).name for name in listed] if isinstance(listed, list) else []
    return flaws + [f"{name} is missing." for name in names if not (path / name).exists()]


def _files(folder: Path) -> list[Path]:
    """In the order of a split bag, where _10 follows _9."""
    files = {file for file in folder.iterdir() if file.name.lower().endswith(SUFFIXES)}
    # rosbag2 unpacks a compressed file next to itself, and macOS adds ._ files.
    return sorted(
        (f for f in files if f.with_suffix("") not in files and not f.name.startswith("._")),
        key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name),
    )


def _metadata(folder: Path) -> dict[str, object]:
    try:
        loaded = yaml.load((folder / METADATA).read_bytes(), yaml.CSafeLoader)
        return dict(loaded[ROOT_KEY])
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return {}


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(len(sqlite_file.MAGIC))


def _read(file: Path, subscribe: Subscribe) -> set[str]:
    head = _head(file)
    if head.startswith(mcap_file.MAGIC):
        return mcap_file.read_mcap(file, subscribe)
    if head == sqlite_file.MAGIC:
        return sqlite_file.read_sqlite(file, subscribe)
    if head.startswith(_ZSTD):
        with tempfile.NamedTemporaryFile() as plain, file.open("rb") as packed:
            with contextlib.suppress(zstandard.ZstdError):  # What came out is then cut off.
                zstandard.ZstdDecompressor().copy_stream(packed, plain)
            plain.flush()
            return _read(Path(plain.name), subscribe)
    if head.startswith(_ROS_1):
        raise BadInput(f"{file} is a ROS 1 bag. Convert it: rosbags-convert --src FILE --dst DIR")
    if mcap_file.MAGIC.startswith(head.rstrip(b"\0")):
        return {"is empty"}
    raise BadInput(f"{file} is neither an MCAP nor an SQLite file.")


def _decompressing(subscribe: Subscribe, channel: Channel) -> Sink | None:
    if not (sink := subscribe(channel)):
        return None
    unpacker = zstandard.ZstdDecompressor()
    return lambda ns, data: sink(ns, unpacker.decompressobj().decompress(data))
