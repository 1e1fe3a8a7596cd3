import io

import numpy as np
import pytest
from bags import Viewer, mcap_of, readable_times
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from forca_agent.recording.display import topics as drawn
from forca_agent.recording.reader import read_bag
from forca_core import vec
from forca_core.arms import JOINT_NAMES
from forca_core.goals import Setpoint
from forca_core.state import Event, Problem, State
from forca_skills import topics, wire

SOURCE = """
def run(robot):
    print("héllo\\0")
    robot.observe(camera="wrist")
    robot.move_by((0, 0.002, 0))
    robot.probe((0, 0, -1), 0.07, speed=0.02)
    for tick in robot.servo():
        tick.command(press=(0, 0, -5))
        if tick.time > 1:
            break
    robot.note("done", height=tick.position[2])
"""
numbers = st.floats(-1e3, 1e3)
words = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=9)
vectors, six = st.tuples(*[numbers] * 3), st.tuples(*[numbers] * 6)
EVERY_TOPIC = [t for m in (topics, drawn) for t in vars(m).values() if isinstance(t, topics.Topic)]


def test_a_bag_holds_the_whole_rollout_and_decodes_on_its_own(bench):
    outcome = bench("surface").run(SOURCE)
    viewer = Viewer(outcome.bag, "/")
    bag = {name: viewer.all(name) for name in viewer.rows}
    assert set(bag) == {t.recorded for t in EVERY_TOPIC if not t.name.startswith("/flight")} - {""}
    assert bag["/recorded/program"][0].data == SOURCE
    ticks = outcome.duration * 500
    for name in ("wrench_raw", "wrench", "joint_states", "tool_pose", "joint_commands"):
        assert len(bag[f"/recorded/{name}"]) >= ticks - 1
    assert bag["/recorded/wrench"][-1].wrench.force.z == pytest.approx(-5, abs=0.7)
    assert Image.open(io.BytesIO(bag["/recorded/camera/color/compressed"][-1].data)).size == (
        848,
        480,
    )
    events = {(event.kind, event.line): event.text for event in bag["/recorded/events"]}
    assert events["call", 6].startswith("probe")
    assert events["note", 11].startswith("done height=0.1")
    assert ("touch", 0) in events
    assert events["print", 3].startswith("héllo")
    parents = {
        t.child_frame_id: t.header.frame_id
        for m in bag["/tf"] + bag["/tf_static"]
        for t in m.transforms
    }
    assert set(parents.values()) - set(parents) == {"world"}
    assert {"tool_tip", "camera_color_optical_frame", "tool0_controller"} <= set(parents)


def test_no_recorded_topic_is_one_that_a_robot_or_a_node_obeys():
    shared = {topic.recorded for topic in EVERY_TOPIC} & {topic.name for topic in EVERY_TOPIC}
    assert shared == {"", "/tf", "/tf_static"}


def test_a_cut_off_bag_keeps_what_came_before(bench):
    data = mcap_of(bench("surface").run(SOURCE).bag).read_bytes()
    assert np.ptp(readable_times(data[: len(data) * 8 // 10])) > np.ptp(readable_times(data)) / 2


def test_the_bag_tells_nothing_of_the_hidden_state(bench):
    cell = bench("surface", seed=987654, stiffness=4321)
    text = " ".join(event.text for event in read_bag(cell.run(SOURCE).bag).events)
    assert "987654" not in text
    assert "surface_height" not in text
    assert "surface_height" in cell.truth


@given(st.integers(0, 2**60), six, six)
def test_packed_messages_are_valid_cdr(ns, joints, speeds):
    message = wire.decode(data := wire.joint_state(ns, joints, speeds), topics.JOINTS.type)
    assert message.name == sorted(JOINT_NAMES)
    assert dict(zip(message.name, message.position, strict=True)) == dict(
        zip(JOINT_NAMES, joints, strict=True)
    )
    assert sorted(message.velocity) == sorted(speeds)
    assert wire.stamp_ns(data) == ns
    assert tuple(wire.decode(wire.command(joints), topics.COMMANDS.type).data) == joints
    setpoint = Setpoint(velocity=joints[:3], press=joints[3:])
    assert wire.decode(wire.setpoint(setpoint), topics.SETPOINT.type).press.z == joints[5]
    assert wire.read_setpoint(wire.setpoint(setpoint)) == setpoint


@given(st.lists(st.tuples(words, words, vectors), max_size=3), words, st.integers(0, 2**31))
def test_packed_text_is_valid_cdr(links, text, line):
    assert wire.decode(wire.text(text), topics.SOURCE.type).data == text
    message = wire.decode(data := wire.event(Event(2.5, "note", text, line)), topics.EVENTS.type)
    assert (message.header.stamp.sec, message.text, message.line) == (2, text, line)
    encoded = wire.typestore().serialize_cdr(message, topics.EVENTS.type)
    assert wire.read_event(data) == wire.read_event(encoded) == (2.5, "note", text, line)
    data = wire.transforms(2.5, [(*link, vec.IDENTITY) for link in links])
    found = wire.decode(data, topics.TF.type).transforms
    for link, (parent, child, position) in zip(found, links, strict=True):
        assert (link.header.frame_id, link.child_frame_id) == (parent, child)
        assert (link.transform.translation.z, link.transform.rotation.w) == (position[2], 1)


def test_an_event_does_not_stall_its_node_to_load_an_encoder(monkeypatch):
    monkeypatch.delattr(wire, "typestore")
    assert wire.read_event(wire.event(Event(1.0, "press", "lost"))).text == "lost"


@given(six, vectors, vectors, st.booleans(), st.sampled_from(list(Problem)))
def test_a_state_survives_the_wire(joints, position, force, touching, problem):
    state = State(
        12.5, joints, position, vec.IDENTITY, vec.ZERO, force, position, force, touching, problem
    )
    data = wire.tool_state(state, 3.0)
    assert wire.read_tool_state(data) == (state, 3.0)
    message = wire.decode(data, topics.STATE.type)
    assert (message.wrench.force.y, message.in_contact, message.problem) == (
        force[1],
        touching,
        problem,
    )
