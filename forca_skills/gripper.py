"""The WSG-50 driver: gripping, homing and acknowledging, as requests on its connection.

Replies carry no sequence number, so one request is under way at a time. Its patience is counted
in the gripper's own updates: a slow machine then loses no reply, and `watch` covers their absence.
"""

import struct
from collections.abc import Generator

from forca_core.errors import Halt, Rejected
from forca_core.goals import Grasp, Grip
from forca_core.wsg import Command, Flag, Reply
from forca_skills.gripper_connection import REPLY_UPDATES, UPDATE_MS, Connection
from forca_skills.gripper_readings import READINGS, UNHOMED

TRIES = 3
SPARE_SECONDS = 5.0
HOMING_SECONDS = 20.0
ARRIVED = 0.0005
HOME_BY_OPENING = b"\x01"

UPDATE = -1
"""A job is sent this after each full set of readings, and each reply's status in between."""
_UNTOLD = (UPDATE, Reply.PENDING)
_MOTIONS = (Command.MOVE, Command.HOME)
Job = Generator[None, int, None]


class GripperDriver(Connection):
    """It never homes, opens or acknowledges unasked: the fingers may hold something."""

    def __init__(self) -> None:
        super().__init__()
        self.failure: Halt | None = None
        """Why the last request failed."""
        self.fault: Halt | None = None
        """Why the gripper cannot be relied on now, whether or not it was asked for anything."""
        self._job: Job | None = None
        self._awaited: int | None = None
        self.stopped = self._tightening = False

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

    def _updated(self) -> None:
        self._advance(UPDATE)

    def _answered(self, command: int, status: int) -> None:
        if command == self._awaited:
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


def _name(status: int) -> str:
    if status in _UNTOLD:
        return "its reply never came. Check its cable"
    names = (known.name.lower().replace("_", " ") for known in Reply if known == status)
    return next(names, f"status {status}")
