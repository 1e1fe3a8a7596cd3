"""The WSG-50's firmware: its TCP protocol on one side, a force-limited motor on the other."""

import math
import struct
from typing import Any

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.wsg import LATCHED, Command, Flag, Limits, Packet, Reply
from forca_sim.gripper_line import Line
from forca_sim.robot import FINGERS

CLAMPING_TRAVEL = 5.0
BLOCKED_TICKS = 25
STALL_TRAVEL = 0.05
MIN_UPDATE_PERIOD = 0.007
IDLE, GRASPING, NO_PART, PART_LOST, HOLDING, RELEASING, POSITIONING = range(7)
READINGS = (Command.SYSTEM_STATE, Command.GRASP_STATE, Command.WIDTH, Command.SPEED, Command.FORCE)
MOTIONS = (Command.HOME, Command.MOVE, Command.GRASP, Command.RELEASE)


class Wsg50:
    """In the protocol's units: mm, and a force that is the sum of both fingers'."""

    def __init__(self, limits: Limits | None = None) -> None:
        self.line = Line()
        self._limits = limits or Limits()
        self._causes = Flag(0)
        self._updates: dict[int, tuple[int, int]] = {}
        self._ticks, self._stalled_at = 0, 0.0
        self._polite = True
        self._motion: int | None = None
        self._flags = Flag.REFERENCED

    def attach(self, model: Any, data: Any) -> None:
        self._data = data
        self._motor = model.actuator("grip").id
        self._force_range = model.actuator_forcerange[self._motor]
        self._gain = float(model.actuator_gainprm[self._motor, 0]) / 1000

    def reset(self, width: float) -> None:
        self._flags &= Flag.REFERENCED | LATCHED
        for finger in FINGERS:
            self._data.joint(finger).qpos = width / 2
        self._finish(Reply.ABORTED)
        self._aim = self._goal = width * 1000
        self._data.ctrl[self._motor] = width
        self._speed, self._acceleration, self._pace, self._stalled = 0.0, 1000.0, 0.0, 0
        self._grasp_state = IDLE
        self._limit_force(40.0)

    def connect(self) -> None:
        self._polite = False
        self.line.connect()

    def disconnect(self) -> None:
        self._updates.clear()
        if not self._polite:
            self.fast_stop()

    def receive(self, data: bytes) -> None:
        for packet in self.line.receive(data):
            try:
                self._reply(packet.command, *self._obey(packet))
            except struct.error:
                self._reply(packet.command, Reply.BAD_FORMAT)

    def transmit(self) -> bytes:
        return self.line.transmit()

    def fast_stop(self) -> None:
        """The fingers halt, and no motion is taken until this is acknowledged."""
        self._flags |= Flag.FAST_STOP
        self._halt()

    def raise_fault(self, fault: Flag) -> None:
        """One of `wsg.FAULTS`. Acknowledging it has no effect before `remove_causes`."""
        self._causes |= fault
        self._flags |= fault
        self.fast_stop()

    def remove_causes(self) -> None:
        self._causes = Flag(0)

    def power_cycle(self) -> None:
        """It forgets its homing, its fast stop and the updates that it was asked for."""
        self._motion, self._flags, self._polite = None, self._causes, True
        self._halt()
        self._updates.clear()

    def step(self) -> None:
        self._ticks += 1
        if self._aim != self._goal or self._motion is not None:
            self._drive()
        for command, (start, every) in self._updates.items():
            if (self._ticks - start) % every == 0:
                self._reply(command, Reply.SUCCESS, self._read(command))

    @property
    def _width(self) -> float:
        return float(self._data.actuator_length[self._motor]) * 1000

    def _drive(self) -> None:
        width = self._width
        left = self._goal - self._aim
        braking = (2 * self._acceleration * abs(left)) ** 0.5
        self._pace = min(self._speed, self._pace + self._acceleration * PERIOD, braking)
        aim = self._aim + vec.clip(left, -self._pace * PERIOD, self._pace * PERIOD)
        # Blocked fingers keep pushing, and take up at the set speed if the block goes away.
        lead = 1.2 * self._force / 2 / self._gain + 0.02 * self._speed
        self._aim = self._goal if abs(self._goal - aim) < 1e-6 else aim
        self._aim = vec.clip(self._aim, width - lead, width + lead)
        self._data.ctrl[self._motor] = self._aim / 1000
        resting = abs(self._data.actuator_velocity[self._motor]) < 0.001
        easing = (self._aim - width) * (self._goal - width) < 0  # Still letting go of a part.
        # Fingers tremble on a part that rocks, so a stall is judged by travel.
        if easing or abs(width - self._stalled_at) > STALL_TRAVEL:
            self._stalled, self._stalled_at = 0, width
        self._stalled += 1
        if abs(width - self._goal) < 0.2 and resting:
            self._arrive()
        elif self._stalled == BLOCKED_TICKS and self._motion is not None:
            self._flags |= Flag.BLOCKED_CLOSING if self._goal < width else Flag.BLOCKED_OPENING
            gripped = self._motion == Command.GRASP and width < self._goal + 2 * CLAMPING_TRAVEL
            self._grasp_state = HOLDING if gripped else IDLE
            self._finish(Reply.SUCCESS if gripped else Reply.AXIS_BLOCKED)

    def _arrive(self) -> None:
        self._flags = (
            self._flags & ~(Flag.BLOCKED_CLOSING | Flag.BLOCKED_OPENING) | Flag.TARGET_REACHED
        )
        if self._motion == Command.HOME:
            self._flags |= Flag.REFERENCED
        self._grasp_state = {GRASPING: NO_PART, HOLDING: PART_LOST}.get(self._grasp_state, IDLE)
        self._finish(Reply.FAILED if self._motion == Command.GRASP else Reply.SUCCESS)

    def _obey(self, packet: Packet) -> tuple[Reply, bytes]:
        command, payload = packet.command, packet.payload
        if not packet.intact:
            return Reply.CHECKSUM_ERROR, b""
        if command in READINGS:
            automatic, period = struct.unpack("<BH", payload)
            self._updates.pop(command, None)
            if automatic & 1:
                every = round(max(period / 1000, MIN_UPDATE_PERIOD) / PERIOD)
                self._updates[command] = (self._ticks, every)
            return Reply.SUCCESS, self._read(command)
        if command == Command.LIMITS:
            return Reply.SUCCESS, struct.pack("<8f", *self._limits)
        return (self._move if command in MOTIONS else self._set)(command, payload), b""

    def _move(self, command: int, payload: bytes) -> Reply:
        limits = self._limits
        if command == Command.HOME:
            width, speed = 0.0 if struct.unpack("<B", payload) == (2,) else limits.stroke, 50.0
        else:
            width, speed = struct.unpack("<xff" if command == Command.MOVE else "<ff", payload)
        if self._flags & LATCHED:
            return Reply.ACCESS_DENIED
        if Flag.REFERENCED not in self._flags and command != Command.HOME:
            return Reply.NOT_INITIALISED
        if self._motion is not None:
            return Reply.ALREADY_RUNNING
        if not (0 <= width <= limits.stroke + 1e-3 and speed > 0):
            return Reply.OUT_OF_RANGE
        self._goal = max(0.0, width - CLAMPING_TRAVEL) if command == Command.GRASP else width
        self._speed = vec.clip(speed, limits.min_speed, limits.max_speed)
        self._motion, self._pace, self._stalled = command, 0.0, 0
        self._flags = Flag.MOVING if command == Command.HOME else Flag.MOVING | Flag.REFERENCED
        states: dict[int, int] = {Command.GRASP: GRASPING, Command.RELEASE: RELEASING}
        self._grasp_state = states.get(command, POSITIONING)
        return Reply.PENDING

    def _set(self, command: int, payload: bytes) -> Reply:
        limits = self._limits
        match command:
            case Command.SET_FORCE | Command.SET_ACCELERATION if math.isnan(
                *struct.unpack("<f", payload)
            ):
                return Reply.INVALID_PARAMETER
            case Command.SET_FORCE:
                (force,) = struct.unpack("<f", payload)
                self._limit_force(vec.clip(force, limits.min_force, limits.nominal_force))
            case Command.SET_ACCELERATION:
                (asked,) = struct.unpack("<f", payload)
                self._acceleration = vec.clip(
                    asked, limits.min_acceleration, limits.max_acceleration
                )
            case Command.STOP:
                self._halt()
            case Command.FAST_STOP:
                self.fast_stop()
            case Command.ACKNOWLEDGE if payload == b"ack":
                if not self._causes:
                    self._flags &= ~LATCHED
            case Command.ACKNOWLEDGE:
                return Reply.INVALID_PARAMETER
            case Command.DISCONNECT:
                self._polite = True
                if self._motion is not None:
                    self._halt()
            case _:
                return Reply.UNKNOWN_COMMAND
        return Reply.SUCCESS

    def _read(self, command: int) -> bytes:
        match command:
            case Command.SYSTEM_STATE:
                return struct.pack("<I", self._flags)
            case Command.GRASP_STATE:
                return struct.pack("<B", self._grasp_state)
            case Command.WIDTH:
                return struct.pack("<f", round(self._width, 1))
            case Command.SPEED:
                return struct.pack("<f", self._data.actuator_velocity[self._motor] * 1000)
        return struct.pack("<f", -2 * self._data.actuator_force[self._motor])

    def _limit_force(self, force: float) -> None:
        self._force = force
        self._force_range[:] = (-force / 2, force / 2)

    def _halt(self) -> None:
        """The fingers stay where they are, and so a grip slackens."""
        self._aim = self._goal = self._width
        self._data.ctrl[self._motor] = self._aim / 1000
        self._grasp_state = IDLE
        self._finish(Reply.ABORTED)

    def _finish(self, reply: Reply) -> None:
        if self._motion is not None:
            self._reply(self._motion, reply)
        self._motion = None
        self._flags &= ~Flag.MOVING

    def _reply(self, command: int, reply: Reply, payload: bytes = b"") -> None:
        self.line.send(command, struct.pack("<H", reply) + payload)
