"""The WSG-50 driver, without its socket: bytes in, bytes out.

Replies carry no sequence number, so one request is under way at a time. Its patience is counted
in the gripper's own updates: a slow machine then loses no reply, and `watch` covers their absence.
"""

import math
import struct
from collections.abc import Generator

from forca_core.config import CellConfig
from forca_core.errors import Halt, Rejected
from forca_core.goals import Grasp, Grip
from forca_core.wsg import Command, Decoder, Flag, Limits, Packet, Reply, encode
from forca_skills.gripper_readings import READINGS, UNHOMED, Readings

UPDATE_MS = 20
ASK_AGAIN_SECONDS = 0.1
REPLY_UPDATES = 25
TRIES = 3
SPARE_SECONDS = 5.0
HOMING_SECONDS = 20.0
LARGEST_LIMIT = 1e5
ARRIVED = 0.0005
HOME_BY_OPENING = b"\x01"

UPDATE = -1
"""A job is sent this after each full set of readings, and each reply's status in between."""
_UNTOLD = (UPDATE, Reply.PENDING)
_MOTIONS = (Command.MOVE, Command.HOME)
Job = Generator[None, int, None]


def longest_gap(cell: CellConfig) -> float:
    """Between two packets. As with the arm, only the twin is given time to catch up."""
    return UPDATE_MS / 1000 + cell.timeouts.pause if cell.real else math.inf


class GripperDriver:
    """It never homes, opens or acknowledges unasked: the fingers may hold something."""

    def __init__(self) -> None:
        self.updates = 0
        self.limits = Limits()
        self.failure: Halt | None = None
        """Why the last request failed."""
        self.fault: Halt | None = None
        """Why the gripper cannot be relied on now, whether or not it was asked for anything."""
        self._readings = Readings()
        self._job: Job | None = None
        self._awaited: int | None = None
        self._absent = ""
        self.stopped = self._tightening = False
        self.connect()

    @property
    def moving(self) -> bool:
        """A request is under way. Once it is not, `grasp` is what it led to."""
        return self._job is not None

    @property
    def grasp(self) -> Grasp:
        return self._readings.grasp(trusted=self.fault is None)

    def start(self, goal: Grip) -> None:
        limits = self.limits
        for name, value, low, high, unit in (
            ("width", goal.width, 0.0, limits.stroke / 1000, "m"),
            ("speed", goal.speed, limits.min_speed / 1000, limits.max_speed / 1000, "m/s"),
            ("force", goal.force, limits.min_force / 2, limits.nominal_force / 2, "N"),
        ):
            if not low - 1e-6 <= value <= high + 1e-6:
                raise Rejected(
                    f"This gripper takes a {name} of {low:g} to {high:g} {unit}, not {value:g}."
                )
        self._begin(self._grip(goal))

    def home(self) -> None:
        """Open the fingers to their end stop."""
        readings = self._readings
        if readings.may_hold and not (self.fault or self.moving):
            if readings.homed:
                raise Rejected("The fingers hold something, which homing would drop. Open them.")
            readings.forget_part()  # Unhomed fingers cannot be opened, so a person's word must do.
            raise Rejected(
                "The fingers held something, which homing would drop. Secure it, then ask again."
            )
        self._begin(self._home())

    def acknowledge(self) -> None:
        """Clear a fast stop or a fault. The fingers stay where they are."""
        self._begin(self._acknowledge())

    def stop(self) -> None:
        """Halt fingers that move. Fingers that hold get nothing: a stop would slacken them."""
        if not self.stopped:
            self.stopped = True
            self._halt_fingers()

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
            self._advance(UPDATE)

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
        elif packet.command == self._awaited:
            self._advance(status)

    def _judge(self) -> None:
        reason = self._absent or self._readings.latched
        if reason != (self.fault.reason if self.fault else ""):
            self.fault = Halt("fault", reason) if reason else None
        if self._job and reason and (self._absent or self._awaited != Command.ACKNOWLEDGE):
            if self._absent:
                self._halt_fingers()
            self._end(self.fault)

    def _begin(self, job: Job) -> None:
        if self.moving:
            raise Rejected("The gripper is already moving.")
        self._job, self.stopped, self.failure = job, False, None
        self._advance(None)

    def _advance(self, event: int | None) -> None:
        if self._job:
            try:
                next(self._job) if event is None else self._job.send(event)
            except StopIteration:
                self._end(None)
            except Halt as halt:
                self._end(halt)

    def _end(self, failure: Halt | None) -> None:
        self._job, self._awaited, self.failure = None, None, failure

    def _grip(self, goal: Grip) -> Job:
        readings = self._readings
        self._require_health()
        if self.updates and not readings.homed:
            raise Halt("fault", UNHOMED)
        # The move waits for this to be confirmed, or it might close with an earlier, larger force.
        yield from self._request(Command.SET_FORCE, struct.pack("<f", 2 * goal.force))
        readings.asked_force = 2 * goal.force
        if self.stopped:
            return
        readings.slack = False
        # A plain move that clamps on a block: the grasp command would need the part's width.
        payload = struct.pack("<Bff", 0, goal.width * 1000, goal.speed * 1000)
        seconds = self.limits.stroke / 1000 / goal.speed + SPARE_SECONDS
        self._tightening = self.grasp.holding and goal.width < readings.width
        status = yield from self._motion(Command.MOVE, payload, seconds)
        blocked = readings.flags & (Flag.BLOCKED_CLOSING | Flag.BLOCKED_OPENING)
        arrived = abs(readings.width - goal.width) < ARRIVED
        if status in (Reply.SUCCESS, Reply.AXIS_BLOCKED) or self.stopped:
            return
        if not (status == Reply.PENDING and blocked) and not (status in _UNTOLD and arrived):
            raise self._refusal("move", status)

    def _home(self) -> Job:
        self._require_health()
        self._tightening = False
        status = yield from self._motion(Command.HOME, HOME_BY_OPENING, HOMING_SECONDS)
        if status not in (Reply.SUCCESS, Reply.PENDING) or not self._readings.homed:
            raise Halt("fault", f"The gripper did not home: {_name(status)}.")

    def _acknowledge(self) -> Job:
        if self._absent:
            raise Halt("fault", self._absent)
        yield from self._request(Command.ACKNOWLEDGE, b"ack")
        for _ in range(REPLY_UPDATES):
            yield from self._fresh_readings()
            if not self.fault:
                return
        self._require_health()

    def _request(self, command: Command, payload: bytes) -> Job:
        """For commands that move nothing, and so can be repeated."""
        for _ in range(TRIES):
            status = yield from self._first_reply(command, payload)
            if status == Reply.SUCCESS:
                return
            if status not in (Reply.CHECKSUM_ERROR, UPDATE):
                break
        raise self._refusal(command.name.lower().replace("_", " "), status)

    def _motion(
        self, command: Command, payload: bytes, seconds: float
    ) -> Generator[None, int, int]:
        """Its last status. It is repeated only if the gripper says that it did not understand."""
        for _ in range(TRIES):
            status = yield from self._first_reply(command, payload)
            if status != Reply.CHECKSUM_ERROR or self.stopped:
                break
        left, resting = seconds * 1000 / UPDATE_MS, 0
        # The flags stand in for a final reply that got lost.
        while status == Reply.PENDING and resting < REPLY_UPDATES:
            if (event := (yield)) != UPDATE:
                status = event
                continue
            resting = 0 if Flag.MOVING in self._readings.flags else resting + 1
            if (left := left - 1) < 0:
                self._halt_fingers()
                raise Halt("fault", f"The gripper's fingers did not arrive in {seconds:.0f} s.")
            if self.stopped and not resting:
                self._halt_fingers()  # The last stop may have been lost.
        self._awaited = None
        yield from self._fresh_readings()
        return status

    def _first_reply(self, command: Command, payload: bytes) -> Generator[None, int, int]:
        """Its status, or `UPDATE` if none came. Fingers that start to move count as one."""
        watching = command in _MOTIONS and Flag.MOVING not in self._readings.flags
        self._awaited = command
        self._send(command, payload)
        for _ in range(REPLY_UPDATES):
            if (event := (yield)) != UPDATE:
                return event
            if watching and Flag.MOVING in self._readings.flags:
                return Reply.PENDING
        return UPDATE

    def _fresh_readings(self) -> Job:
        self._unread, updates = set(READINGS), self.updates
        while self.updates == updates:
            yield

    def _halt_fingers(self) -> None:
        if self._awaited in _MOTIONS and not (self._tightening and self._readings.may_hold):
            self._send(Command.STOP)

    def _require_health(self) -> None:
        if self.fault:
            raise Halt("fault", self.fault.reason)

    def _refusal(self, what: str, status: int) -> Halt:
        if status == Reply.NOT_INITIALISED:
            return Halt("fault", UNHOMED)
        return Halt("fault", f"The gripper did not {what}: {_name(status)}.")

    def _ask_for_readings(self) -> None:
        for reading in READINGS:
            self._send(reading, struct.pack("<BH", 1, UPDATE_MS))
        if not self._limits_known:
            self._send(Command.LIMITS)

    def _send(self, command: Command, payload: bytes = b"") -> None:
        self._outgoing += encode(command, payload)


def _name(status: int) -> str:
    if status in _UNTOLD:
        return "its reply never came. Check its cable"
    names = (known.name.lower().replace("_", " ") for known in Reply if known == status)
    return next(names, f"status {status}")
