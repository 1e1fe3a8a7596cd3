"""The WSG-50's binary protocol, shared by the driver and the twin. Reals are mm, mm/s and N."""

import binascii
import struct
from enum import IntEnum, IntFlag
from typing import NamedTuple

PREAMBLE = b"\xaa\xaa\xaa"
MAX_PAYLOAD = 1024
HEADER, OVERHEAD = 6, 8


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
    TEMPERATURE_FAULT = 1 << 14
    POWER_FAULT = 1 << 15
    CURRENT_FAULT = 1 << 16
    FINGER_FAULT = 1 << 17


FAULTS = Flag.TEMPERATURE_FAULT | Flag.POWER_FAULT | Flag.CURRENT_FAULT | Flag.FINGER_FAULT
LATCHED = FAULTS | Flag.FAST_STOP
"""These stand until they are acknowledged."""


class Limits(NamedTuple):
    """A unit's answer to `Command.LIMITS`. Forces are the sum of both fingers'."""

    stroke: float = 110.0
    min_speed: float = 5.0
    max_speed: float = 420.0
    min_acceleration: float = 100.0
    max_acceleration: float = 5000.0
    min_force: float = 5.0
    nominal_force: float = 80.0
    overdrive_force: float = 80.0


class Packet(NamedTuple):
    command: int
    payload: bytes
    intact: bool


_TABLE = [binascii.crc_hqx(bytes([byte]), 0) for byte in range(256)]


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

    def feed(self, data: bytes) -> list[Packet]:
        packets: list[Packet] = []
        buffer = self._buffer
        buffer += data
        while (start := buffer.find(PREAMBLE)) >= 0:
            del buffer[:start]
            if len(buffer) < HEADER:
                return packets
            command, length = struct.unpack_from("<BH", buffer, len(PREAMBLE))
            if length > MAX_PAYLOAD or command == PREAMBLE[0]:
                del buffer[0]
            elif packet := self._packet_at(0):
                del buffer[: length + OVERHEAD if packet.intact else 1]
                packets.append(packet)
            elif self._overtaken():
                del buffer[0]
            else:
                return packets
        del buffer[:-2]
        return packets

    def _packet_at(self, start: int) -> Packet | None:
        """None while a part of it is still to come."""
        length = int.from_bytes(self._buffer[start + HEADER - 2 : start + HEADER], "little")
        frame = self._buffer[start : start + length + OVERHEAD]
        if len(frame) < length + OVERHEAD:
            return None
        return Packet(frame[len(PREAMBLE)], bytes(frame[HEADER:-2]), not checksum(frame))

    def _overtaken(self) -> bool:
        """A damaged length must not hold up the sound packets behind it."""
        start = 0
        while (start := self._buffer.find(PREAMBLE, start + 1)) >= 0:
            if (packet := self._packet_at(start)) and packet.intact:
                return True
        return False
