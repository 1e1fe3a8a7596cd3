"""The line between the twin's gripper and its driver, and what can go wrong on it."""

from collections import Counter

from forca_core.wsg import Decoder, Packet, encode

HELD_BACK = 5


class Line:
    def __init__(self) -> None:
        self.silent = False
        """Nothing passes either way, though the connection stands."""
        self.splitting = False
        """Each transmission ends in the middle of a packet."""
        self._decoder = Decoder()
        self._outgoing = bytearray()
        self._lost_requests: Counter[int] = Counter()
        self._bad_requests: Counter[int] = Counter()
        self._bad_replies: Counter[int] = Counter()

    def lose_requests(self, command: int, count: int = 1) -> None:
        """The gripper never sees the next `count` of these."""
        self._lost_requests[command] += count

    def corrupt_requests(self, command: int, count: int = 1) -> None:
        """The next `count` of these reach the gripper with a wrong checksum."""
        self._bad_requests[command] += count

    def corrupt_replies(self, command: int, count: int = 1) -> None:
        self._bad_replies[command] += count

    def babble(self, noise: bytes) -> None:
        """Send the driver bytes that are no packet."""
        self._outgoing += noise

    def connect(self) -> None:
        self._decoder = Decoder()
        self._outgoing.clear()

    def receive(self, data: bytes) -> list[Packet]:
        return [
            packet._replace(intact=False) if _due(self._bad_requests, packet.command) else packet
            for packet in self._decoder.feed(b"" if self.silent else data)
            if not _due(self._lost_requests, packet.command)
        ]

    def send(self, command: int, payload: bytes) -> None:
        if not self.silent:
            self._outgoing += encode(command, payload)
            if _due(self._bad_replies, command):
                self._outgoing[-3] ^= 0x10

    def transmit(self) -> bytes:
        split = self.splitting and len(self._outgoing) > HELD_BACK
        data = bytes(self._outgoing[:-HELD_BACK] if split else self._outgoing)
        del self._outgoing[: len(data)]
        return data


def _due(counts: Counter[int], command: int) -> bool:
    if due := counts.get(command, 0) > 0:
        counts[command] -= 1
    return due
