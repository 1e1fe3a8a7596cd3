import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forca_core.errors import Halt
from forca_core.goals import Grip
from forca_core.wsg import Command, Decoder, Reply, encode


@pytest.mark.parametrize(
    ("command", "payload", "frame"),
    [
        (0x20, b"\0", "AA AA AA 20 01 00 00 8F 83"),
        (
            0x21,
            struct.pack("<Bff", 0, 50, 100),
            "AA AA AA 21 09 00 00 00 00 48 42 00 00 C8 42 47 4C",
        ),
        (0x24, b"ack", "AA AA AA 24 03 00 61 63 6B DC B9"),
        (0x07, b"", "AA AA AA 07 00 00 35 4C"),
    ],
)
def test_frames_are_the_ones_that_other_drivers_send(command, payload, frame):
    assert encode(command, payload) == bytes.fromhex(frame)


@given(
    st.lists(st.tuples(st.sampled_from(list(Command)), st.binary(max_size=40)), max_size=8),
    st.binary(max_size=9).filter(lambda noise: b"\xaa" not in noise),
    st.integers(1, 20),
)
def test_packets_survive_any_split_and_noise_between_them(packets, noise, size):
    stream, decoder = b"".join(noise + encode(*packet) for packet in packets), Decoder()
    decoded = [p for i in range(0, len(stream), size) for p in decoder.feed(stream[i : i + size])]
    assert decoded == [(*packet, True) for packet in packets]


def exchange(twin, data, ticks=0):
    twin.gripper.receive(data)
    for _ in range(ticks):
        twin.step()
    packets = Decoder().feed(twin.gripper.transmit())
    return [(packet.command, struct.unpack_from("<H", packet.payload)[0]) for packet in packets]


def test_the_twin_answers_as_the_manual_says(bench):
    twin = bench("drawer").cell.twin
    grasp = encode(Command.GRASP, struct.pack("<ff", 60, 200))
    assert exchange(twin, grasp, 300) == [
        (Command.GRASP, Reply.PENDING),
        (Command.GRASP, Reply.FAILED),
    ]
    assert exchange(twin, grasp[:-1] + b"?") == [(Command.GRASP, Reply.CHECKSUM_ERROR)]
    assert exchange(twin, encode(0x7F)) == [(0x7F, Reply.UNKNOWN_COMMAND)]
    assert exchange(twin, encode(Command.MOVE, b"short")) == [(Command.MOVE, Reply.BAD_FORMAT)]


def test_a_fast_stop_is_a_fault_that_is_named(bench):
    cell = bench("drawer").cell
    cell.twin.gripper.receive(encode(Command.FAST_STOP))
    cell.reset()
    with pytest.raises(Halt, match="fast stop") as halt:
        cell.grip(Grip(width=0.02, force=10, speed=0.1))
    assert halt.value.status == "fault"


def test_fingers_that_close_on_air_hold_nothing(bench):
    outcome = bench("drawer").run("""
        def run(robot):
            return [vars(robot.gripper.open(0.04)), vars(robot.gripper.close(force=40))]
    """)
    opened, closed = outcome.result
    assert opened["width"] == pytest.approx(0.04, abs=0.0003)
    assert closed == {"width": pytest.approx(0, abs=0.0003), "holding": False}
