"""The driver against the twin's firmware, on a pair of fingers with no arm."""

import math
import struct

import pytest
from gripper_rig import Fingers
from hypothesis import given
from hypothesis import strategies as st

from forca_cli.cell_file import load_cell
from forca_core.config import PERIOD
from forca_core.errors import Rejected
from forca_core.goals import Grip
from forca_core.wsg import FAULTS, PREAMBLE, Command, Decoder, Limits, encode
from forca_skills.gripper import GripperDriver
from forca_skills.gripper_connection import longest_gap

CLOSE, OPEN = Grip(width=0, force=20, speed=0.2), Grip(width=0.08, force=20, speed=0.2)
SLOWLY = Grip(width=0, force=20, speed=0.02)


class Rig(Fingers):
    def __init__(self, limits=None):
        super().__init__(limits)
        self.driver, self.sent, self.gap = GripperDriver(), [], math.inf
        self.device.connect()
        self.run(0.05)

    def run(self, seconds):
        for _ in range(round(seconds / PERIOD / 5)):
            self.step(5)
            self.driver.watch(self.data.time, 0.5, self.gap)
            data = self.driver.transmit()
            self.sent += [packet.command for packet in Decoder().feed(data)]
            self.device.receive(data)
            self.driver.receive(self.device.transmit())

    def finish(self, within=3.0):
        """The reason of the failure, if any."""
        until = self.data.time + within
        while self.driver.moving:
            assert self.data.time < until
            self.run(0.01)
        return self.driver.failure and self.driver.failure.reason

    def grip(self, goal, within=3.0):
        self.driver.start(goal)
        return self.finish(within)


@pytest.fixture
def rig():
    return Rig()


@pytest.fixture
def holding(rig):
    rig.put_part(0.03)
    assert rig.grip(CLOSE) is None and rig.driver.grasp.holding
    rig.sent.clear()
    return rig


noises = st.lists(st.binary(max_size=6) | st.just(PREAMBLE), max_size=6).map(b"".join)


@given(st.lists(st.tuples(noises, st.floats(0, 110, width=32)), max_size=6), st.integers(1, 30))
def test_no_noise_hides_or_delays_a_sound_packet(items, size):
    decoder = Decoder()
    for noise, width in items:
        payload = struct.pack("<Hf", 0, width)
        data = noise + encode(Command.WIDTH, payload)
        found = [p for i in range(0, len(data), size) for p in decoder.feed(data[i : i + size])]
        assert [p for p in found if p.intact] == [(Command.WIDTH, payload, True)]


@given(st.binary(max_size=12), st.integers(0, 1000))
def test_a_flipped_bit_costs_only_its_own_packet(payload, bit):
    frame = bytearray(encode(Command.MOVE, payload))
    frame[bit // 8 % len(frame)] ^= 1 << bit % 8
    found = Decoder().feed(bytes(frame) + encode(Command.STOP))
    assert [p.command for p in found if p.intact] == [Command.STOP]


@given(st.lists(st.tuples(st.sampled_from(list(Command)), st.binary(max_size=34))))
def test_no_reply_breaks_the_driver(packets):
    driver = GripperDriver()
    driver.start(CLOSE)
    for packet in packets:
        driver.receive(encode(*packet))
    assert math.isfinite(driver.grasp.width)


@pytest.mark.parametrize(
    ("mishap", "command", "count", "moves"),
    [
        ("corrupt_requests", Command.MOVE, 2, 3),
        ("corrupt_requests", Command.SET_FORCE, 2, 1),
        ("lose_requests", Command.SET_FORCE, 1, 1),
        ("corrupt_replies", Command.SET_FORCE, 1, 1),
        ("corrupt_replies", Command.MOVE, 1, 1),
        ("corrupt_replies", Command.MOVE, 2, 1),
        ("corrupt_replies", Command.WIDTH, 8, 1),
    ],
)
def test_a_bad_line_still_gives_the_grip_that_was_asked_for(rig, mishap, command, count, moves):
    rig.put_part(0.03)
    rig.device.line.splitting = True
    rig.device.line.babble(PREAMBLE + b"\x43\xff\x03 noise")
    getattr(rig.device.line, mishap)(command, count)
    assert rig.grip(Grip(width=0, force=5, speed=0.2)) is None
    assert rig.driver.grasp.holding
    assert rig.force == pytest.approx(5, abs=0.1)
    assert rig.sent.count(Command.MOVE) == moves


@pytest.mark.parametrize(
    ("mishap", "command", "reason", "moves"),
    [
        ("lose_requests", Command.MOVE, "reply never came", 1),
        ("corrupt_requests", Command.MOVE, "checksum error", 3),
        ("corrupt_requests", Command.SET_FORCE, "checksum error", 0),
    ],
)
def test_what_does_not_get_through_fails_and_moves_nothing(rig, mishap, command, reason, moves):
    getattr(rig.device.line, mishap)(command, 9)
    assert reason in rig.grip(CLOSE)
    assert rig.sent.count(Command.MOVE) == moves
    assert rig.width == pytest.approx(0.08, abs=1e-4)


def test_a_lost_stop_is_repeated(rig):
    rig.driver.start(SLOWLY)
    rig.run(0.2)
    rig.device.line.lose_requests(Command.STOP)
    rig.driver.stop()
    assert rig.finish(0.15) is None
    assert rig.width > 0.074


@pytest.mark.parametrize("delay", [0.0, 0.01, 0.03, 0.5])
def test_a_stop_never_slackens_a_grip(holding, delay):
    holding.driver.start(Grip(width=0, force=30, speed=0.05))
    holding.run(delay)
    holding.driver.stop()
    holding.run(0.3)
    assert holding.force > 19 and holding.driver.grasp.holding


def test_a_lost_part_shows_long_before_the_fingers_meet(rig):
    rig.put_part(0.07)
    assert rig.grip(SLOWLY) is None and rig.driver.grasp.holding
    rig.put_part(0.0)
    rig.run(0.06)
    assert not rig.driver.grasp.holding and rig.driver.fault is None


def test_a_fast_stop_ends_the_grip_and_recovery_moves_nothing(holding):
    driver = holding.driver
    holding.device.fast_stop()
    holding.run(0.03)
    assert "fast stop" in driver.fault.reason and not driver.grasp.holding
    assert "fast stop" in holding.grip(OPEN, within=0)
    driver.acknowledge()
    assert holding.finish() is None
    assert driver.fault is None and not driver.grasp.holding
    with pytest.raises(Rejected, match="hold something"):
        driver.home()
    assert holding.sent == [Command.ACKNOWLEDGE]
    assert holding.width == pytest.approx(0.03, abs=0.001)
    assert holding.grip(CLOSE) is None and driver.grasp.holding


@pytest.mark.parametrize("fault", list(FAULTS))
def test_a_device_fault_is_named_and_stands_while_its_cause_does(rig, fault):
    name = fault.name.lower().replace("_", " ")
    rig.driver.start(SLOWLY)
    rig.run(0.1)
    rig.device.raise_fault(fault)
    assert name in rig.finish(0.05)
    rig.driver.acknowledge()
    assert name in rig.finish()
    rig.device.remove_causes()
    rig.driver.acknowledge()
    assert rig.finish() is None and rig.driver.fault is None


def test_a_silent_gripper_is_not_believed_to_hold(holding):
    holding.device.line.silent = True
    holding.run(0.55)
    assert "stopped answering" in holding.driver.fault.reason
    assert not holding.driver.grasp.holding
    holding.device.line.silent = False
    holding.run(0.05)
    assert holding.driver.fault is None and holding.driver.grasp.holding


def test_a_real_cell_misses_its_gripper_after_50_ms_but_bears_bad_checksums(holding):
    holding.gap, driver = longest_gap(load_cell("stand-in")), holding.driver
    holding.device.line.corrupt_replies(Command.WIDTH, 5)
    for _ in range(20):
        holding.run(0.01)
        assert driver.fault is None
    holding.device.line.silent = True
    holding.run(0.07)  # This rig looks every 10 ms.
    assert "stopped answering" in driver.fault.reason


def test_after_a_power_cut_it_homes_only_when_asked_and_warns_of_the_part(holding):
    holding.device.power_cycle()
    holding.run(0.3)
    assert not holding.driver.grasp.holding
    assert "not been homed" in holding.grip(OPEN, within=0)
    with pytest.raises(Rejected, match="held something"):
        holding.driver.home()
    assert Command.HOME not in holding.sent
    holding.driver.home()
    assert holding.finish() is None
    assert holding.width == pytest.approx(0.11, abs=0.0003)
    assert holding.grip(OPEN) is None


def test_the_units_own_limits_hold():
    rig = Rig(Limits(stroke=90, nominal_force=50))
    with pytest.raises(Rejected, match=r"width of 0 to 0\.09 m"):
        rig.driver.start(Grip(width=0.1, force=10, speed=0.1))
    with pytest.raises(Rejected, match=r"force of 2\.5 to 25 N"):
        rig.driver.start(Grip(width=0, force=30, speed=0.1))
    assert rig.grip(Grip(width=0.09, force=25, speed=0.42)) is None


def test_fingers_that_let_go_slowly_are_not_taken_for_blocked(holding):
    assert holding.grip(Grip(width=0.033, force=20, speed=0.005)) is None
    assert holding.width == pytest.approx(0.033, abs=0.0003)
