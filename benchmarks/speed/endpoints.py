"""The actions and services that a user calls on a running graph.

A goal is timed from just before its client sends it, to the publishing of the first joint command
that differs from the one before. The arm follows that about 35 ms later. Then it is cancelled.
"""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.speed.bench import Bench, Row, heading, show
from forca_agent.library import program_for
from forca_core import vec
from forca_core.errors import Rejected
from forca_core.goals import Setpoint
from forca_skills import operator, topics, wire
from forca_skills.topics import Endpoint

PATIENCE = 120.0
WINDING_DOWN = 3.0
UP = (0.0, 0.0, 1.0)
NUDGE = "def run(robot):\n    robot.move_by((0, 0, 0.01))\n"
Figure = tuple[str, float]


class Client:
    def __init__(self, node: Any) -> None:
        self._node = node
        self._commands = node.inbox(topics.COMMANDS, 500, raw=False)
        self._states, self._fingers = node.inbox(topics.STATE), node.inbox(topics.FINGERS)
        self._setpoint = node.publisher(topics.SETPOINT)
        self._peers: dict[Endpoint, Any] = {}

    def peer(self, endpoint: Endpoint) -> Any:
        if endpoint not in self._peers:
            make = self._node.action if "/action/" in endpoint.type else self._node.service
            self._peers[endpoint] = make(endpoint)
            self._node.await_peers([self._peers[endpoint]])
        return self._peers[endpoint]

    def state(self) -> Any:
        return wire.read_tool_state(_next(self._states))[0]

    def reply(self, endpoint: Endpoint, *, refused: bool = False, **fields: Any) -> Figure:
        peer, began = self.peer(endpoint), time.monotonic()
        try:
            peer.start(fields).result(PATIENCE)
        except Rejected:
            if not refused:
                raise
        return (
            f"`{_name(endpoint)}`, to its {'refusal' if refused else 'reply'}",
            time.monotonic() - began,
        )

    def motion(self, endpoint: Endpoint, **fields: Any) -> Figure:
        peer, first = self.peer(endpoint), None
        self._commands.latest()
        began, call = time.time(), peer.start(fields)
        while time.time() < began + PATIENCE:
            if endpoint == topics.SERVO and call.started.is_set():
                self._setpoint(wire.setpoint(Setpoint(velocity=vec.scale(UP, 0.02))))
            if not self._commands.wait(0.002) and call.done.is_set():
                break
            for command in self._commands:
                if (first := first or command.data) != command.data:
                    seconds = self._commands.sent_ns * 1e-9 - began
                    call.cancel()
                    call.wait(PATIENCE)
                    return f"`{_name(endpoint)}`, to the first motion", seconds
        raise SystemExit(f"{endpoint.name} moved nothing: {call.fields}")

    def grip(self, by: float) -> Figure:
        peer, width = self.peer(topics.GRIP), wire.read_fingers(_next(self._fingers)).width
        began = time.monotonic()
        call = peer.start({"width": width + math.copysign(by, 0.055 - width), "speed": 0.2})
        while abs(wire.read_fingers(_next(self._fingers)).width - width) < 0.0002:
            if call.done.is_set():
                break
        seconds = time.monotonic() - began
        call.result(PATIENCE)
        return f"`{_name(topics.GRIP)}`, until the fingers report motion", seconds


def rows(bench: Bench) -> Iterator[Row]:
    yield heading("action or service", "surface, short goals", "pick-place, long goals")
    columns = []
    for task in ("surface", "pick-place"):
        with bench.host(task) as host:
            columns.append(list(_figures(bench, Client(host.node), large=task != "surface")))
    for (what, small), (_, large) in zip(*columns, strict=True):
        yield Row(what, show(small), show(large), "0.3 s" * ("motion" in what))


def _figures(bench: Bench, client: Client, *, large: bool) -> Iterator[Figure]:
    reply, motion = client.reply, client.motion
    far = 0.25 if large else 0.02
    yield reply(topics.PREPARE)
    yield motion(topics.MOVE, position=vec.scale(UP, far), relative=True, quaternion=(0, 0, 0, 1))
    state = client.state()
    heights = np.linspace(0, far, 2000 if large else 2)
    turn = vec.to_quaternion(state.rotation)
    poses = [(*vec.add_scaled(state.position, UP, height), *turn) for height in heights]
    yield motion(topics.TRAVEL, poses=poses)
    yield motion(topics.PROBE, direction=UP, distance=far)
    yield motion(topics.STRIKE, direction=UP, speed=0.5 if large else 0.1, distance=far / 2)
    yield motion(topics.SERVO, rate=500 if large else 10)
    yield client.grip(0.04 if large else 0.002)
    state = client.state()
    yield reply(topics.OBSERVE, after=state.time, joints=state.joints)
    for endpoint in (topics.ZERO, topics.VERIFY, topics.STOP, topics.CLEAR_FAULT):
        yield reply(endpoint)
    yield reply(topics.ACKNOWLEDGE_GRIPPER)
    yield reply(topics.RESET)
    yield reply(operator.SHOW_QUESTION)
    yield reply(operator.ANSWER, refused=True)

    job = bench.job(program_for("pick-place", force=True) if large else NUDGE)
    for when in ("with its checks", "checked before"):
        reply(topics.PREPARE)
        job = job.model_copy(update={"folder": bench.new_place()})
        what, seconds = motion(topics.RUN_PROGRAM, job=job.model_dump_json())
        yield f"{what}, {when}", seconds
    what, seconds = motion(topics.RUN_TASK)
    yield f"{what}, with its reset and checks", seconds
    yield reply(topics.HOME_GRIPPER)
    # Each of these leaves work going on, so they come last.
    yield reply(operator.START)
    yield reply(operator.CANCEL)
    time.sleep(WINDING_DOWN)
    yield reply(operator.RETREAT)


def _next(inbox: Any) -> Any:
    inbox.latest()
    if not inbox.wait(PATIENCE):
        raise SystemExit("The graph has fallen silent.")
    return inbox.latest()


def _name(endpoint: Endpoint) -> str:
    return endpoint.name.removeprefix("/forca/")
