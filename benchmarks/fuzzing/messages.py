"""What crosses the sandbox's socket: a program's requests, its values, and the runner's arrays."""

import json
import socket
import tempfile
import threading
import typing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from benchmarks.fuzzing.mutation import changed
from forca_agent.checks.rehearsal import rehearse
from forca_agent.checks.rehearsed_body import RehearsedBody
from forca_agent.jobs import Job, Outcome
from forca_agent.sandbox.process import take_request
from forca_agent.sandbox.requests import AnyRequest, Bare, Text
from forca_agent.session import Session
from forca_cli.options import prepare
from forca_cli.twin.lockstep import LockstepCell
from forca_core.errors import Halt, Rejected
from forca_core.vision.surroundings import Surroundings
from forca_sim.world import World
from forca_skills.program.channel import LENGTH, Channel, pack, plain

NUMBER = st.sampled_from([0, 0.01, -0.01, 1, 2, 3, 100, 1e-320, 1e6, 10**400]) | st.floats()
SCALAR = st.none() | st.booleans() | NUMBER | st.text(st.characters(), max_size=8)
JSON = st.recursive(
    SCALAR,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=6,
)
GOALS = {
    "move": {
        "position": [0, 0, 0.01],
        "quaternion": [1, 0, 0, 0],
        "relative": True,
        "speed": 1,
        "max_force": 0,
    },
    "clearance": {"position": [0.5, 0, 0.3], "quaternion": [1, 0, 0, 0], "turn": True},
    "probe": {"direction": [0, 0, -1], "distance": 0.001, "force": 3, "speed": 0.02},
    "strike": {"direction": [1, 0, 0], "distance": 0.1, "speed": 0.5},
    "grip": {"width": 0.1, "force": 10, "speed": 0.4},
    "tighten": {"force": 20, "torque": 5, "speed": 0.1},
    "servo": {"rate": 100},
    "observe": {"camera": "fixed", "question": ""},
    "segment": {"look": 1, "point": [400, 240], "box": [300, 200, 500, 300], "words": None},
    "grasps": {"key": 2, "approach": [0, 0, -1]},
    "carry": {"key": 2},
}
SETPOINT = {"velocity": [0, 0, 0.1], "angular": [0, 0, 0.1], "press": [0, 0, -3]}
SOUND = [
    *({"call": call, "goal": goal, "line": 1} for call, goal in GOALS.items()),
    *[{"call": "servo", "goal": GOALS["servo"], "setpoint": SETPOINT}] * 2,
    {"call": "segment", "goal": {"look": 1, "point": [400, 240]}},
    {"call": "wait", "seconds": 0.01},
    {"call": "done", "result": [1], "memory": {"a": 1}, "error": "", "text": ""},
    *({"call": call} for call in typing.get_args(Bare.model_fields["call"].annotation)),
    *(
        {"call": call, "text": "", "values": {"value": 1.0}}
        for call in typing.get_args(Text.model_fields["call"].annotation)
    ),
]


@st.composite
def requests(draw: st.DrawFn) -> bytes:
    message = draw(st.sampled_from(SOUND))
    key = draw(st.sampled_from([key for key in message if key != "call"] or [None]))
    if key and (key != "line" or draw(st.booleans())):
        message = message | {key: draw(changed(message[key], NUMBER, JSON))}
    data = json.dumps(message).encode()
    if draw(st.integers(0, 15)) < 15:
        return LENGTH.pack(len(data)) + data
    cut = draw(st.integers(0, len(data)))
    pieces = st.sampled_from([b"[" * 5000, b"9" * 5000, b"\xff"]) | st.binary(max_size=5)
    data = data[:cut] + draw(pieces) + data[cut:]
    return LENGTH.pack(draw(st.just(len(data)) | st.integers(0, 2**32 - 1))) + data


class Script:
    """Stands in for the sandboxed process: it has already sent all its bytes."""

    def __init__(self, data: bytes) -> None:
        self._buffer = bytearray(data + pack({"call": "done"}))

    def receive(self, seconds: float) -> AnyRequest:
        if (request := take_request(self._buffer)) is None:
            raise Halt("failed", "It ended within a message.")
        return request

    def send(self, message: Any, arrays: Any = None) -> None:
        pack(message, arrays)

    def starved(self) -> float:
        return 0.0


@cache
def _cell() -> tuple[Any, ...]:
    setup = prepare("surface", "twin-strike")
    cell = LockstepCell(World(setup.cell, "surface", setup.twin.conditions, 0))
    cell.reset()
    surroundings = Surroundings(setup.cell)
    surroundings.add(seen := cell.observe())
    cell._picture = lambda *_: None  # Drawing would take most of the time.
    return setup.cell, cell, surroundings, seen


def serve(case: tuple[bool, list[bytes]]) -> None:
    """To the rehearsal, or to the twin with its bag."""
    rehearsed, messages = case
    config, cell, surroundings, seen = _cell()
    job = Job(source="", author="user", time_limit=0.5)
    rest = (Script(b"".join(messages)), surroundings.fork(), seen)
    if rehearsed:
        body = RehearsedBody(config, cell.sense(), cell.fingers(), seen, 5, threading.Event())
        findings, _ = rehearsal = rehearse(Session(job, config, body, *rest), body)
        Outcome(status="completed", author="user", findings=findings).model_dump_json()
        if rehearsal.errors:
            raise Rejected
        return
    cell.clear_fault()
    cell.twin.reset()
    cell.wait(0.01)
    with tempfile.TemporaryDirectory() as folder:
        cell.open_bag(Path(folder) / "bag", "")
        halt = None
        try:
            cell.begin(job.time_limit)
            halt = (session := Session(job, config, cell, *rest)).serve()
        finally:
            cell.end(halt)
            cell.log("end", halt.reason if halt else "")
            cell.close_bag()
    if halt:
        raise halt
    kept = {"result": session.done.result, "memory": session.done.memory or {}}
    outcome = Outcome(status="completed", author="user", score=session.score, **kept)
    assert Outcome.model_validate_json(outcome.model_dump_json()) == outcome


ARRAY = arrays.arrays(
    st.sampled_from(["u1", "u2", ">u2", "i8", "f4", "f8", "?", "c16", "g"]),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=4),
)
VALUE = st.recursive(
    SCALAR
    | ARRAY
    | st.binary(max_size=4)
    | st.fractions()
    | st.integers(0, 4299).map(lambda n: -(10**n)),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(SCALAR, inner),
    max_leaves=6,
)


def exchange(case: tuple[list[Any], Any]) -> None:
    """Arrays arrive as they were, and whatever a program returns is taken by the runner."""
    sent = {str(index): array.T for index, array in enumerate(case[0])}
    runner, program = socket.socketpair()
    with runner, program:
        channel = Channel(program)
        runner.sendall(pack({}, sent) + pack({"next": 1}))
        got = channel.receive()
        assert all(np.array_equal(got[name], a, equal_nan=True) for name, a in sent.items())
        assert channel.receive() == {"next": 1}
        channel.send({"call": "done", "result": plain(case[1])})
        try:
            assert take_request(bytearray(runner.recv(1 << 20)))
        except Halt as halt:
            raise AssertionError(halt.reason) from None


LOOK = [pack({"call": "observe", "goal": {}}), pack(SOUND[len(GOALS) + 2])]
SCRIPT = st.builds(
    lambda looks, rest: LOOK * (looks == 7) + rest,
    st.integers(0, 7),
    st.lists(requests(), min_size=1, max_size=6),
)
TARGETS = {
    "sandbox-requests": (st.tuples(st.booleans(), SCRIPT), serve),
    "sandbox-values": (st.tuples(st.lists(ARRAY, max_size=3), VALUE), exchange),
}
