"""The WSG-50's binary protocol, shared by the driver and the twin. Reals are mm, mm/s and N."""

import struct
from collections.abc import Iterator
from enum import IntEnum, IntFlag
from typing import NamedTuple

PREAMBLE = b"\xaa\xaa\xaa"
MAX_PAYLOAD = 1024


class Command(IntEnum):
    DISCONNECT = 0x07
    HOME = 0x20
    MOVE = 0x21
    STOP = 0x22
    FAST_STOP = 0x23
    ACKNOWLEDGE = 0x24
    GRASP = 0x25
    RELEASE = 0x26
    SET_ACCELERATION = 0x30
    SET_FORCE = 0x32
    SYSTEM_STATE = 0x40
    GRASP_STATE = 0x41
    WIDTH = 0x43
    SPEED = 0x44
    FORCE = 0x45
    LIMITS = 0x53


class Reply(IntEnum):
    SUCCESS = 0
    NOT_AVAILABLE = 1
    NOT_INITIALISED = 3
    ALREADY_RUNNING = 4
    TIMEOUT = 7
    CHECKSUM_ERROR = 11
    UNKNOWN_COMMAND = 14
    BAD_FORMAT = 15
    ACCESS_DENIED = 16
    FAILED = 18
    ABORTED = 19
    INVALID_PARAMETER = 24
    PENDING = 26
    OUT_OF_RANGE = 28
    AXIS_BLOCKED = 29


class Flag(IntFlag):
    REFERENCED = 1 << 0
    MOVING = 1 << 1
    BLOCKED_CLOSING = 1 << 2
    BLOCKED_OPENING = 1 << 3
    TARGET_REACHED = 1 << 7
    FAST_STOP = 1 << 12


class Packet(NamedTuple):
    command: int
    payload: bytes
    intact: bool


def _table_entry(byte: int) -> int:
    value = byte << 8
    for _ in range(8):
        value = ((value << 1) ^ 0x1021 if value & 0x8000 else value << 1) & 0xFFFF
    return value


_TABLE = [_table_entry(byte) for byte in range(256)]


def checksum(data: bytes | bytearray) -> int:
    """CCITT's table, shifted the other way: no standard CRC gives these values."""
    crc = 0xFFFF
    for byte in data:
        crc = _TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc


def encode(command: int, payload: bytes = b"") -> bytes:
    body = PREAMBLE + struct.pack("<BH", command, len(payload)) + payload
    return body + struct.pack("<H", checksum(body))


class Decoder:
    """Reassembles packets from a byte stream, and finds its feet again after noise."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[Packet]:
        buffer = self._buffer
        buffer += data
        while (start := buffer.find(PREAMBLE)) >= 0:
            del buffer[:start]
            if len(buffer) < 6:
                return
            command, length = struct.unpack_from("<BH", buffer, 3)
            if length > MAX_PAYLOAD or command == PREAMBLE[0]:
                del buffer[0]
                continue
            if len(buffer) < length + 8:
                return
            packet = Packet(
                command, bytes(buffer[6 : 6 + length]), not checksum(buffer[: length + 8])
            )
            del buffer[: length + 8 if packet.intact else 1]
            yield packet
        del buffer[:-2]
