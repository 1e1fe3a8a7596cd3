"""The gripper's state. It is only ever asked for readings."""

import contextlib
import socket
import time
from typing import TYPE_CHECKING

from forca_core.doctor.findings import Finding, fail, ok
from forca_core.wsg import Command, Decoder, encode
from forca_skills import topics, wire
from forca_skills.gripper_readings import READINGS, UNHOMED, Readings

if TYPE_CHECKING:
    from forca_skills.ros.node import GraphNode

CHECK = "gripper"
ONCE = bytes(3)
FAULT_SECONDS = 0.5
"""The gripper's node repeats a standing fault several times in this."""


def check_gripper(node: "GraphNode", address: tuple[str, int], patience: float) -> Finding:
    """The gripper takes one client, so a graph that is up is asked instead."""
    if not node.node.count_publishers(topics.FINGERS.name):
        return ask_gripper(address, patience)
    fingers, halts = node.inbox(topics.FINGERS), node.inbox(topics.HALTS, 10)
    fingers.wait(patience)
    halts.wait(FAULT_SECONDS)
    for event in map(wire.read_event, halts):
        if event.text.startswith("The gripper"):
            return fail(CHECK, event.text)
    if not (data := fingers.latest()):
        return fail(CHECK, "forca's gripper node sends no readings. Check the gripper's cable.")
    return ok(CHECK, f"forca's node has it, {wire.read_fingers(data).width * 1e3:.0f} mm open")


def ask_gripper(address: tuple[str, int], patience: float) -> Finding:
    where = "{}:{}".format(*address)
    try:
        with socket.create_connection(address, patience) as link:
            readings = _read(link, patience)
    except OSError as error:
        return fail(
            CHECK,
            f"The gripper at {where} does not answer: {error.strerror or error}. Check its power "
            "and its address, that its web page selects the binary protocol over TCP, and that "
            "nothing else uses it.",
        )
    if fault := readings.latched or ("" if readings.homed else UNHOMED):
        return fail(CHECK, f"{fault} That needs `forca up`; `forca attend` has a word for it.")
    return ok(CHECK, f"{where} is homed, and {readings.width * 1e3:.0f} mm open")


def _read(link: socket.socket, patience: float) -> Readings:
    readings, decoder, unread = Readings(), Decoder(), set[int](READINGS)
    deadline = time.monotonic() + patience
    try:
        link.sendall(b"".join(encode(command, ONCE) for command in READINGS))
        while unread:
            if not (data := link.recv(4096)) or time.monotonic() > deadline:
                raise ConnectionError("it gives no readings")
            for packet in decoder.feed(data):
                wanted = packet.intact and packet.command in unread
                if wanted and readings.take(packet.command, packet.payload[2:]):
                    unread.remove(packet.command)
    finally:
        # Closing without leave, or on unread bytes, would raise a fast stop.
        with contextlib.suppress(OSError):
            link.sendall(encode(Command.DISCONNECT))
            link.shutdown(socket.SHUT_WR)
            link.recv(4096)
    return readings
