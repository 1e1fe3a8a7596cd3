"""One real graph, which every test here leaves fit for the next."""

import itertools
import os
import threading
import time
from unittest import mock

import numpy as np
import psutil
import pytest
from bags import Viewer, assert_drawn_from_start_to_end
from helpers import PACED, assert_still_and_unloaded
from hostile import FINE, HOSTILE, PRESSING
from rosbags.rosbag2 import Reader

from forca_agent.jobs import Job
from forca_agent.recording.reader import read_bag
from forca_cli.graph.host import graph_host
from forca_cli.options import prepare
from forca_core import vec
from forca_core.errors import Halt, Rejected
from forca_skills import topics, wire

pytestmark = pytest.mark.xdist_group("graph")
PATIENCE = 120
RISING = "def run(robot):\n    for tick in robot.servo(): tick.command((0, 0, 0.004))"


class Graph:
    def __init__(self, host, folder):
        self.host, self.node = host, host.node
        self._folders = (folder / f"rollout-{number}" for number in itertools.count())
        self._states = self.node.inbox(topics.STATE)

    def run(self, source, progress=lambda *_: None, cancel=None):
        self.host.prepare()
        job = Job(source=source, author="user", time_limit=60, folder=next(self._folders))
        return self.host.run(job, progress, cancel or threading.Event())

    def client(self, endpoint):
        peer = (self.node.action if "/action/" in endpoint.type else self.node.service)(endpoint)
        self.node.await_peers([peer])
        return peer

    def state(self, after=0.0):
        """A new state, `after` seconds of the robot's time from now."""
        states = []
        self._states.latest()
        while not states or states[-1].time < states[0].time + after:
            assert self._states.wait(PATIENCE)
            states += [wire.read_tool_state(data)[0] for data in self._states]
        return states[-1]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    with (
        mock.patch.dict(os.environ),
        graph_host(prepare("surface", PACED, out=folder), threading.Event()) as host,
    ):
        yield Graph(host, folder)


def test_every_socket_is_on_loopback(graph):
    nodes = [psutil.Process(child.pid) for child in graph.host.supervisor.children.values()]
    addresses = [link.laddr.ip for node in nodes for link in node.net_connections()]
    assert len(addresses) >= len(nodes)
    assert set(addresses) == {"127.0.0.1"}


@pytest.mark.parametrize("name", ["socket", "printing", "nan", "pushing", "exit"])
def test_a_hostile_program_is_stopped(graph, name):
    deed, status, reason = HOSTILE[name]
    outcome = graph.run(PRESSING.format(deed))
    assert outcome.status == status
    assert reason in outcome.reason
    assert_still_and_unloaded(outcome.bag)


def test_case_11_cancel_stops_a_servo_loop(graph):
    cancel = threading.Event()
    outcome = graph.run(RISING, lambda _, text: "servo" in text and cancel.set(), cancel)
    assert outcome.status == "stopped"
    assert "Cancelled" in outcome.reason
    assert_still_and_unloaded(outcome.bag)
    assert graph.run(FINE).result == "fine"


def test_the_wrist_camera_and_a_planned_path_work_through_the_nodes(graph):
    outcome = graph.run(
        "def run(robot):\n"
        "    look_at(robot, (0.3, 0.3, 0.0), distance=0.5)\n"
        "    table = robot.observe('wrist').planes[0]\n"
        "    return table.position[2], table.normal[2]"
    )
    assert outcome.result == pytest.approx([0, 1], abs=0.005), outcome.reason
    assert len(read_bag(outcome.bag).wrist_images) == 1
    start = graph.state()
    poses = [
        v
        for k in range(11)
        for v in (
            *vec.add(start.position, (0.003 * k, 0, 0.0002 * k * k)),
            *vec.to_quaternion(start.rotation),
        )
    ]
    arrived = graph.client(topics.TRAVEL).start({"poses": poses}).result(PATIENCE)
    assert arrived["position"] == pytest.approx(poses[-7:-4], abs=3e-4)


def test_a_brief_rollouts_bag_has_the_look_that_came_before_it(graph):
    bag = graph.run("def run(robot): return 1").bag
    with Reader(bag) as reader:
        counts = {link.topic: link.msgcount for link in reader.connections}
    assert counts[topics.DEPTH_PNG.recorded] == 1
    recording = read_bag(bag)
    assert recording.intrinsics and recording.images[0][0] < 0


def test_a_person_can_stop_the_arm(graph):
    stop = graph.client(topics.STOP)
    outcome = graph.run(RISING, lambda _, text: "servo" in text and stop.start())
    assert outcome.status == "stopped"
    assert "A person stopped the arm" in outcome.reason


def test_skills_are_actions_with_feedback_and_cancel(graph):
    graph.host.prepare()
    move, probe, grip = (graph.client(e) for e in (topics.MOVE, topics.PROBE, topics.GRIP))
    start, seen = graph.state().position, []
    rising = move.start({"position": (0, 0, 0.3), "relative": True}, seen.append)
    while not seen or seen[-1]["position"][2] < start[2] + 0.003:
        time.sleep(0.01)
    with pytest.raises(Rejected, match="Another skill"):
        probe.start({"direction": (0, 0, -1), "distance": 0.01}).result(PATIENCE)
    rising.cancel()
    with pytest.raises(Halt, match="Cancelled"):
        rising.result(PATIENCE)
    assert graph.state(0.1).position == pytest.approx(graph.state(0.2).position, abs=2e-4)
    assert graph.state().position[2] < start[2] + 0.29

    with pytest.raises(Rejected, match="outside the workspace"):
        move.start({"position": (3, 0, 0)}).result(PATIENCE)
    assert probe.start({"direction": (0, 0, -1), "distance": 0.4, "speed": 0.02}).result(PATIENCE)[
        "touched"
    ]
    with pytest.raises(Rejected, match="in contact"):
        graph.client(topics.ZERO).start().result(PATIENCE)
    assert grip.start({"width": 0.06}).result(PATIENCE)["width"] == pytest.approx(0.06, abs=3e-4)


def test_case_17_replaying_a_bag_moves_nothing_and_reaches_no_live_loop(graph):
    outcome = graph.run("def run(robot): robot.move_by((0, 0, 0.02))")
    recording = read_bag(outcome.bag)
    assert np.diff(recording.time).max() < 0.0021  # No sample is missing.
    assert outcome.timing.served == outcome.timing.ticks > 200
    assert_drawn_from_start_to_end(Viewer(outcome.bag))
    with Reader(outcome.bag) as bag:
        kinds = {c.topic: c.msgtype for c in bag.connections}
        messages = [(c.topic, bytes(data)) for c, _, data in bag.messages()]
    assert {
        "/recorded/joint_commands",
        "/recorded/camera/color/compressed",
        "/recorded/display/planned_path",
        "/recorded/log",
        "/tf_static",
    } <= set(kinds)
    players = {
        name: graph.node.publisher(topics.Topic(name, kind, "latched"))
        for name, kind in kinds.items()
    }
    graph.state(1.5)  # For discovery, and to leave that rollout behind.
    listeners = {
        (name, listener.node_name)
        for name in kinds
        for listener in graph.node.node.get_subscriptions_info_by_topic(name)
    }
    assert listeners == {("/tf", "recorder"), ("/tf_static", "recorder")}

    def play(_, text):
        if "servo" in text:
            for name, data in messages:
                players[name](data)
            played.set()

    played = threading.Event()
    live = graph.run(
        "def run(robot):\n    for tick in robot.servo():\n        if tick.time > 1.5: break", play
    )
    assert played.wait(PATIENCE)
    assert live.status == "completed"
    assert np.ptp(read_bag(live.bag).position, axis=0).max() < 5e-4
    viewer = Viewer(live.bag)
    tips = [viewer.in_world("tool_tip", ns)[:3, 3] for ns, _ in viewer.rows["/tf"]]
    assert np.ptp(tips, axis=0).max() < 5e-4


def test_nan_from_the_sensor_is_a_fault_until_a_person_clears_it(graph):
    publish, clear = graph.node.publisher(topics.RAW_WRENCH), graph.client(topics.CLEAR_FAULT)
    over = threading.Event()

    def corrupt():
        while not over.is_set():
            publish(wire.RAW_WRENCH.pack(wire.to_ns(graph.state().time), *[np.nan] * 6))

    corrupter = threading.Thread(target=corrupt)
    outcome = graph.run(RISING, lambda _, text: "servo" in text and corrupter.start())
    over.set()
    corrupter.join()
    assert (outcome.status, outcome.reason) == ("fault", "The wrench holds NaN or infinity.")
    assert "until a person clears it" in graph.run(FINE).reason
    clear.start().result(PATIENCE)
    assert graph.run(FINE).result == "fine"
