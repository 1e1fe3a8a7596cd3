"""The gripper's frames: into the decoder, the driver, and the twin's firmware."""

import contextlib
import math
import struct
from functools import cache
from typing import Any

import mujoco
import numpy as np
from hypothesis import strategies as st

from forca_cli.options import prepare
from forca_core.errors import Rejected
from forca_core.goals import STROKE, Grip
from forca_core.wsg import MAX_PAYLOAD, OVERHEAD, PREAMBLE, Command, Decoder, Reply, encode
from forca_sim.gripper import Wsg50
from forca_sim.world import World
from forca_skills.gripper import GripperDriver

REAL = st.sampled_from([0.0, 5.0, 50.0, 110.0, -1.0, math.nan, math.inf]) | st.floats(width=32)
VALUES = st.one_of(
    st.binary(max_size=12),
    st.just(b"ack"),
    *(
        st.lists(REAL, min_size=count, max_size=count).map(
            lambda reals, pad=pad: pad + struct.pack(f"<{len(reals)}f", *reals)
        )
        for count, pad in ((1, b""), (2, b""), (2, b"\0"), (8, b""))
    ),
)
COMMAND = st.sampled_from([*Command, 0xAA, 0xFF])
STATUS = st.sampled_from([Reply.SUCCESS] * 15 + [*Reply, 999]).map(struct.Struct("<H").pack)
REQUEST = st.builds(encode, COMMAND, VALUES)
ANSWER = st.builds(
    lambda command, *parts: encode(command, b"".join(parts)), COMMAND, STATUS, VALUES
)
NOISE = st.one_of(
    st.binary(max_size=20),
    st.binary(max_size=4).map(PREAMBLE.__add__),
    st.builds(lambda frame, end: frame[:end], ANSWER, st.integers(1, 12)),
    st.builds(
        lambda part, times: (PREAMBLE + part) * times, st.binary(max_size=3), st.integers(1, 700)
    ),
)
UPDATE = st.builds(
    lambda flags, *reals: (
        encode(Command.SYSTEM_STATE, struct.pack("<HI", 0, flags))
        + encode(Command.FORCE, struct.pack("<Hf", 0, reals[0]))
        + encode(Command.WIDTH, struct.pack("<Hf", 0, reals[1]))
    ),
    st.sampled_from([1, 3, 5, 129]) | st.integers(0, 2**32 - 1),
    REAL,
    REAL,
)
CONFIRM = st.just(encode(Command.SET_FORCE, b"\0\0"))
CALLS = st.sampled_from(["start", "start", "home", "acknowledge", "stop", "connect", "watch"])
SOUND = encode(Command.WIDTH, b"\0\0\0\0\0\0")


def decode(chunks: list[bytes]) -> None:
    """Whatever came before, sound packets get through again."""
    decoder = Decoder()
    for chunk in chunks:
        decoder.feed(chunk)
        assert len(decoder._buffer) < MAX_PAYLOAD + OVERHEAD
    assert any(packet.intact for packet in decoder.feed(SOUND * 2))


def drive(events: list[bytes | str]) -> None:
    driver, now = GripperDriver(), 0.0
    for event in events:
        if isinstance(event, bytes):
            driver.receive(event)
        elif event == "watch":
            driver.watch(now := now + 0.3, 0.5)
        else:
            with contextlib.suppress(Rejected):
                goal = [Grip(width=0.0, force=20, speed=0.05)] * (event == "start")
                getattr(driver, event)(*goal)
        assert all(packet.intact for packet in Decoder().feed(driver.transmit()))
        assert all(0 <= limit < 1e6 for limit in driver.limits)
        assert abs(driver.grasp.width) < 10 * STROKE


@cache
def _model() -> Any:
    setup = prepare("surface")
    return World(setup.cell, "surface", setup.twin.conditions, 0).model


def obey(chunks: list[bytes]) -> None:
    model, device = _model(), Wsg50()
    data = mujoco.MjData(model)
    data.qpos[:6] = data.ctrl[:6] = (0.0, -1.7, 1.2, -1.0, -1.6, 0.0)
    device.attach(model, data)
    device.reset(0.08)
    for chunk in chunks:
        device.receive(chunk)
        for _ in range(3):
            device.step()
            assert np.isfinite(data.ctrl).all() and np.isfinite(model.actuator_forcerange).all()
            mujoco.mj_step(model, data)
        assert all(packet.intact for packet in Decoder().feed(device.transmit()))


TARGETS = {
    "gripper-frames": (st.lists(ANSWER | NOISE, max_size=20), decode),
    "gripper-driver": (st.lists(ANSWER | UPDATE | CONFIRM | CALLS | NOISE, min_size=10), drive),
    "gripper-firmware": (st.lists(REQUEST | REQUEST | NOISE, min_size=5), obey),
}
