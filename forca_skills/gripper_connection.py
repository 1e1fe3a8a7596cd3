"""The connection to a WSG-50, without its socket: bytes in, bytes out."""

import math
import struct
from abc import ABC, abstractmethod

from forca_core.config import CellConfig
from forca_core.wsg import Command, Decoder, Limits, Packet, Reply, encode
from forca_skills.gripper_readings import READINGS, Readings

UPDATE_MS = 20
ASK_AGAIN_SECONDS = 0.1
REPLY_UPDATES = 25
LARGEST_LIMIT = 1e5


def longest_gap(cell: CellConfig) -> float:
    """Between two packets. As with the arm, only the twin is given time to catch up."""
    return UPDATE_MS / 1000 + cell.timeouts.pause if cell.real else math.inf


class Connection(ABC):
    """Keeps the readings coming, learns the limits, and notices silence."""

    def __init__(self) -> None:
        self.updates = 0
        self.limits = Limits()
        self._readings = Readings()
        self._absent = ""
        self.connect()

    def leave(self) -> None:
        """Without this, closing the socket raises a fast stop."""
        self._send(Command.DISCONNECT)

    def connect(self) -> None:
        """Start on a new connection. Nothing that was meant for the last one is sent."""
        self._decoder, self._outgoing = Decoder(), bytearray()
        self._unread: set[int] = set(READINGS)
        self._limits_known = False
        self._watched = self.updates
        self._heard = self._asked = self._spoke_at = math.inf
        self._spoke = False
        self._ask_for_readings()

    def lose(self, reason: str) -> None:
        """The gripper is out of reach, until it sends readings again."""
        self._absent, self._unread = reason, set(READINGS)
        self._outgoing.clear()
        self._judge()

    def watch(self, now: float, patience: float, gap: float = math.inf) -> float:
        """Call this often, on any clock. Returns for how long there has been no update.

        It allows `patience` between full sets of readings, and `gap` between any two packets.
        """
        if self._spoke:
            self._spoke, self._spoke_at = False, now
        if self._watched != self.updates or self._heard == math.inf:
            self._watched, self._heard, self._asked = self.updates, now, now
        if (now - self._heard > patience or now - self._spoke_at > gap) and not self._absent:
            self.lose("The gripper has stopped answering. Check its power and its cable.")
        if now - self._asked > ASK_AGAIN_SECONDS:
            self._asked = now
            self._ask_for_readings()
        return now - self._heard

    def transmit(self) -> bytes:
        data = bytes(self._outgoing)
        self._outgoing.clear()
        return data

    def receive(self, data: bytes) -> None:
        updated = False
        for packet in self._decoder.feed(data):
            self._spoke = True
            if packet.intact and len(packet.payload) >= 2:
                self._read(packet)
            if not self._unread:
                self._unread, self._absent, updated = set(READINGS), "", True
                self.updates += 1
                self._judge()
        if updated:  # Once: a backlog says nothing of how long a reply has taken.
            if not self._limits_known and self.updates % REPLY_UPDATES == 0:
                self._send(Command.LIMITS)
            self._updated()

    def _read(self, packet: Packet) -> None:
        status, value = int.from_bytes(packet.payload[:2], "little"), packet.payload[2:]
        if packet.command in READINGS:
            if status == Reply.SUCCESS and self._readings.take(packet.command, value):
                self._unread.discard(packet.command)
        elif packet.command == Command.LIMITS and status != Reply.CHECKSUM_ERROR:
            self._limits_known = True
            if status == Reply.SUCCESS and len(value) == 32:
                limits = Limits(*struct.unpack("<8f", value))
                if all(0 <= limit < LARGEST_LIMIT for limit in limits):
                    self.limits = limits
        else:
            self._answered(packet.command, status)

    @abstractmethod
    def _judge(self) -> None:
        """The readings have been renewed, or the gripper is lost."""

    @abstractmethod
    def _updated(self) -> None:
        """What was received held at least one full set of readings."""

    @abstractmethod
    def _answered(self, command: int, status: int) -> None:
        """A reply that is neither a reading nor the limits."""

    def _ask_for_readings(self) -> None:
        for reading in READINGS:
            self._send(reading, struct.pack("<BH", 1, UPDATE_MS))
        if not self._limits_known:
            self._send(Command.LIMITS)

    def _send(self, command: Command, payload: bytes = b"") -> None:
        self._outgoing += encode(command, payload)
