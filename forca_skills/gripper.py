"""The WSG-50 driver, without its socket: bytes in, bytes out."""

import struct

from forca_core.errors import Halt, Rejected
from forca_core.goals import Grasp, Grip
from forca_core.wsg import Command, Decoder, Flag, Packet, Reply, encode

UPDATE_MS = 20
TOUCHING_EACH_OTHER = 0.0008


class GripperDriver:
    """It never homes or opens unasked: the fingers may hold something."""

    def __init__(self) -> None:
        self._decoder = Decoder()
        self._outgoing = bytearray()
        self._width = 0.0
        self._flags = 0
        self._ending = False
        self.moving = False
        self.updates = 0
        self.failure: Halt | None = None
        for reading in (Command.SYSTEM_STATE, Command.WIDTH):
            self._send(reading, struct.pack("<BH", 1, UPDATE_MS))

    @property
    def grasp(self) -> Grasp:
        clamping = bool(self._flags & Flag.BLOCKED_CLOSING)
        return Grasp(width=self._width, holding=clamping and self._width > TOUCHING_EACH_OTHER)

    def start(self, goal: Grip) -> None:
        if self.moving:
            raise Rejected("The gripper is already moving.")
        self.moving, self.failure = True, None
        self._send(Command.SET_FORCE, struct.pack("<f", 2 * goal.force))
        # A plain move that clamps on a block: the grasp command would need the part's width.
        self._send(Command.MOVE, struct.pack("<Bff", 0, goal.width * 1000, goal.speed * 1000))

    def stop(self) -> None:
        """Halt fingers that move. Fingers that hold get nothing: a stop would slacken them."""
        if self.moving and not self._ending:
            self._send(Command.STOP)

    def leave(self) -> None:
        """Without this, closing the socket raises a fast stop."""
        self._send(Command.DISCONNECT)

    def transmit(self) -> bytes:
        data = bytes(self._outgoing)
        self._outgoing.clear()
        return data

    def receive(self, data: bytes) -> None:
        for packet in self._decoder.feed(data):
            if packet.intact and len(packet.payload) >= 2:
                self._read(packet)

    def _read(self, packet: Packet) -> None:
        (reply,), value = struct.unpack_from("<H", packet.payload), packet.payload[2:]
        if packet.command == Command.SYSTEM_STATE and len(value) == 4:
            (self._flags,) = struct.unpack("<I", value)
        elif packet.command == Command.WIDTH and len(value) == 4:
            self._width = round(struct.unpack("<f", value)[0] / 1000, 5)
            self.updates += 1
            if self._ending:  # Only now are width and flags those after the motion.
                self.moving = self._ending = False
        elif packet.command == Command.MOVE and reply != Reply.PENDING:
            self._ending = True
            if reply not in (Reply.SUCCESS, Reply.AXIS_BLOCKED, Reply.ABORTED):
                self.failure = Halt("fault", f"The gripper refused to move: {self._cause(reply)}.")

    def _cause(self, reply: int) -> str:
        if self._flags & Flag.FAST_STOP:
            return "it is in fast stop, which must be acknowledged"
        if not self._flags & Flag.REFERENCED:
            return "it has not been homed"
        return next((known.name.lower() for known in Reply if known == reply), f"status {reply}")

    def _send(self, command: Command, payload: bytes = b"") -> None:
        self._outgoing += encode(command, payload)
