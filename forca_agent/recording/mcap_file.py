"""Reads an MCAP file from front to back, so that it needs no index and may end anywhere.

The libraries build an object for every message, wanted or not, and give up on a chunk that is cut
off. So we step from record to record ourselves, and leave the rest to them.
"""

import io
import os
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import lz4.frame  # type: ignore[import-untyped]
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from forca_agent.recording.channel import Channel, Sink, Subscribe

MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<BQH4xQ8x")
_CHUNK = struct.Struct("<16xQII")
_DECOMPRESS: dict[bytes, Callable[[bytes], bytes]] = {
    b"": lambda data: data,
    b"zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
    b"lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
}
_UNREADABLE = (KeyError, RuntimeError, struct.error, zstandard.ZstdError)


def is_closed(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(MAGIC), len(MAGIC)))
        return file.read() == MAGIC


def read_mcap(path: Path, subscribe: Subscribe) -> set[str]:
    """Returns what is wrong with the file."""
    reader = _Reader(subscribe)
    with path.open("rb") as file:
        for block in reader.blocks(file):
            reader.deliver(block)
    return reader.flaws


class _Reader:
    def __init__(self, subscribe: Subscribe) -> None:
        self._subscribe = subscribe
        self._schemas: dict[int, records.Schema] = {}
        self._sinks: dict[int, Sink | None] = {}
        self.flaws: set[str] = set()

    def blocks(self, file: BinaryIO) -> Iterator[bytes]:
        """Runs of schemas, channels and messages."""
        size, at = os.fstat(file.fileno()).st_size, file.seek(len(MAGIC))
        # Up to the size that it had: a recorder may still be writing.
        while at + _RECORD.size <= size and len(head := file.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            if opcode == Opcode.FOOTER:
                return
            if not opcode or not length:  # A power cut leaves zeros.
                break
            there = min(length, size - at - _RECORD.size)
            at += _RECORD.size + there
            if opcode == Opcode.CHUNK:
                yield self._unpack(file.read(there), whole=there == length)
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE):
                yield head + file.read(there)
            else:
                file.seek(at)
        self.flaws.add("is cut off")

    def _unpack(self, chunk: bytes, *, whole: bool) -> bytes:
        try:
            size, checksum, letters = _CHUNK.unpack_from(chunk)
            name_end = _CHUNK.size + letters
            block = _DECOMPRESS[chunk[_CHUNK.size : name_end]](chunk[name_end + 8 :])
            if not whole or (len(block) == size and checksum in (0, zlib.crc32(block))):
                return block
        except _UNREADABLE:
            pass
        if whole:
            self.flaws.add("has damaged parts, which are left out")
        return b""

    def deliver(self, block: bytes) -> None:
        at, size = 0, len(block)
        unpack, sink_of, message = _MESSAGE.unpack_from, self._sinks.get, int(Opcode.MESSAGE)
        # Any record can then be unpacked as if it were a message, which nearly all of them are.
        block += bytes(header := _MESSAGE.size)
        while at < size:
            opcode, length, channel, ns = unpack(block, at)
            if (end := at + 9 + length) > size:
                return
            if opcode != message:
                self._declare(opcode, block[at + 9 : end])
            elif sink := sink_of(channel):
                sink(ns, block[at + header : end])
            at = end

    def _declare(self, opcode: int, record: bytes) -> None:
        stream = ReadDataStream(io.BytesIO(record))
        try:
            if opcode == Opcode.SCHEMA:
                schema = records.Schema.read(stream)
                self._schemas[schema.id] = schema
            if (
                opcode != Opcode.CHANNEL
                or (channel := records.Channel.read(stream)).id in self._sinks
            ):
                return
        except (McapError, ValueError, struct.error):
            self.flaws.add("has damaged parts, which are left out")
            return
        schema = self._schemas.get(channel.schema_id) or records.Schema(
            id=0, name="", encoding="", data=b""
        )
        self._sinks[channel.id] = self._subscribe(
            Channel(
                channel.topic,
                schema.name,
                channel.message_encoding,
                channel.metadata.get("offered_qos_profiles", ""),
                channel.metadata.get("topic_type_hash", ""),
                schema.data.decode(errors="replace"),
                schema.encoding,
            )
        )
