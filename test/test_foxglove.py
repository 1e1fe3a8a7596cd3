"""What a viewer makes of a bag."""

import json
import os
import re
import shutil
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from bags import Viewer, assert_drawn_from_start_to_end, mcap_of, xyz
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import Reader

from forca_agent.recording.display import tip
from forca_agent.recording.display import topics as drawn
from forca_agent.recording.display.messages import Shape
from forca_agent.recording.display.robot import ArmFigure
from forca_agent.recording.reader import read_bag
from forca_agent.recording.storage.choice import MESSAGE_PACKAGES
from forca_agent.recording.writer import BagWriter
from forca_cli.options import prepare
from forca_cli.twin.host import LockstepHost
from forca_core import vec
from forca_core.arms import UR5E
from forca_core.kinematics import Chain
from forca_core.state import Event, State
from forca_skills import frames, topics, wire
from forca_skills.share import share

pytestmark = pytest.mark.xdist_group("foxglove")
SOURCE = """
def run(robot):
    robot.gripper.open(0.06)
    robot.move_by((0.03, 0.02, 0.2))
    robot.observe(camera="wrist")
    robot.move_by((0, 0, -0.2))
    robot.probe((0, 0, -1), 0.07, speed=0.02)
    for tick in robot.servo():
        tick.command(velocity=(0, 0.02, 0), press=(0, 0, -5))
        if tick.time > 1:
            break
    robot.note("<b>héllo</b>")
    raise ValueError("on purpose")
"""
JOINTS = (0.3, -1.2, 1.5, -0.4, 0.9, 2.0)
SECOND = 10**9


class Rollout:
    def __init__(self, folder):
        setup = prepare("surface", None, out=folder)
        job = setup.assignment.job(SOURCE, "user").model_copy(update={"folder": folder / "rollout"})
        with closing(LockstepHost(setup)) as host:
            stage = host.stage(0)
            stage.prepare()
            outcome = stage.run(job, lambda *_: None, threading.Event())
            self.truth = host.truth(outcome.bag)
        assert "on purpose" in outcome.reason
        self.bag, self.viewer, self.recording = (
            outcome.bag,
            Viewer(outcome.bag),
            read_bag(outcome.bag),
        )


@pytest.fixture(scope="module")
def rollout(tmp_path_factory):
    return Rollout(tmp_path_factory.mktemp("foxglove"))


@pytest.fixture(scope="module")
def decoded(rollout, tmp_path_factory):
    """Each topic's type, count and last message, from Foxglove's own libraries."""
    if not shutil.which("npm") and not os.environ.get("CI"):
        pytest.skip("Foxglove's libraries need Node.js and npm")
    folder = tmp_path_factory.mktemp("node")
    shutil.copytree(Path(__file__).parent / "foxglove", folder, dirs_exist_ok=True)
    install = ["npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=folder, check=True)
    return json.loads(
        subprocess.check_output(["node", "decode.js", mcap_of(rollout.bag)], cwd=folder)
    )


def resting(seconds, force=vec.ZERO):
    position, rotation = Chain(0.2).frames(JOINTS)[-1]
    return State(seconds, JOINTS, position, rotation, vec.ZERO, force, vec.ZERO, force, False)


def distances(points, line):
    """From each point to the nearest part of a polyline."""
    starts, steps = line[:-1], np.diff(line, axis=0)
    offsets = np.asarray(points)[:, None] - starts
    along = np.clip((offsets * steps).sum(axis=2) / ((steps**2).sum(axis=1) + 1e-18), 0, 1)
    return np.linalg.norm(offsets - along[..., None] * steps, axis=2).min(axis=1)


def line_of(marker):
    return np.array([xyz(point) for point in marker.points])


def assert_outlines(viewer, ns, segments):
    markers = viewer.at(drawn.ROBOT.recorded, ns).markers
    tubes = [m for m in markers if m.type == Shape.CYLINDER and m.header.frame_id in frames.LINKS]
    for tube, (start, end, radius) in zip(tubes, segments, strict=True):
        ends = [viewer.placed(tube, ns) @ (0, 0, side * tube.scale.z / 2, 1) for side in (-1, 1)]
        assert np.array(ends)[:, :3] == pytest.approx(np.array([start, end]), abs=1e-6)
        assert tube.scale.x == 2 * radius


def test_foxgloves_libraries_decode_every_message(rollout, decoded):
    with Reader(rollout.bag) as bag:
        expected = {c.topic: (c.msgtype, c.msgcount) for c in bag.connections}
    assert {name: (t["type"], t["count"]) for name, t in decoded.items()} == expected
    assert decoded["/recorded/program"]["last"]["data"] == SOURCE
    assert (
        decoded["/recorded/wrench"]["last"]["wrench"]["force"]["z"]
        == rollout.recording.force[-1, 2]
    )
    assert "on purpose" in decoded["/recorded/log"]["last"]["msg"]
    assert {kind.split("/")[0] for kind, _ in expected.values()} == MESSAGE_PACKAGES


def test_every_topic_and_field_of_the_layout_is_in_the_bag(decoded):
    text = (share() / "config" / "foxglove" / "forca.json").read_text(encoding="utf-8")
    named = {tuple(path.split(".")) for path in re.findall(r'"(/[^"]*)"', text)}
    for topic, *fields in named:
        value = decoded[topic]["last"]
        for field in fields:
            value = value[field]
        assert not fields or isinstance(value, int | float | str)
    assert {t.recorded for t in vars(drawn).values() if isinstance(t, topics.Topic)} <= {
        path[0] for path in named
    }
    panels = json.loads(text)["configById"]
    assert sorted(re.findall(r'"(\w+!\w+)"', text)) == sorted([*panels] * 2)  # Set up, and placed.
    for cloud in (drawn.SCENE.recorded, drawn.WRIST_SCENE.recorded):
        fields = [field["name"] for field in decoded[cloud]["last"]["fields"]]
        assert panels["3D!cell"]["topics"][cloud]["colorField"] in fields


def test_everything_has_its_place_from_the_first_message_to_the_last(rollout):
    assert_drawn_from_start_to_end(rollout.viewer)


def test_each_image_has_a_calibration(rollout):
    for camera in ("/recorded/camera", "/recorded/wrist_camera"):
        for ns, image in rollout.viewer.rows[f"{camera}/color/compressed"]:
            info = rollout.viewer.at(f"{camera}/camera_info", ns)
            assert info.header.frame_id == image.header.frame_id


def test_the_fingers_open_and_the_tool_ends_at_the_tip(rollout):
    viewer = rollout.viewer
    left, right, _ = viewer.at(drawn.FINGERS.recorded, viewer.end).markers
    gap = np.linalg.norm(viewer.placed(left, viewer.end) - viewer.placed(right, viewer.end))
    assert gap - left.scale.x == pytest.approx(0.06, abs=1e-3)
    assert len(viewer.rows[drawn.FINGERS.recorded]) > 10
    markers = viewer.at(drawn.ROBOT.recorded, viewer.end).markers
    stem = [marker for marker in markers if marker.type == Shape.CYLINDER][-1]
    end = viewer.placed(stem, viewer.end) @ (0, 0, stem.scale.z / 2, 1)
    assert end[:3] == pytest.approx(rollout.recording.position[-1], abs=1e-3)


@pytest.mark.parametrize("scale", [1.0, 1.4])
def test_any_arm_is_drawn_where_its_joints_put_it(tmp_path, scale):
    links = tuple(k._replace(a=k.a * scale, d=k.d / scale, radius=k.radius * scale) for k in UR5E)
    config = prepare("surface", None, out=tmp_path).cell
    bag, chain = BagWriter(tmp_path / "bag", "", 0, config), Chain(config.tool.length, links)
    bag.write(topics.TF_STATIC, 0, wire.transforms(0, frames.DRIVERS_STATIC))
    bag.write(topics.TF, 0, wire.transforms(0, frames.arm_links(JOINTS, chain)))
    bag.write(drawn.ROBOT, SECOND, ArmFigure(config, chain).body(SECOND))
    bag.close()
    assert_outlines(Viewer(tmp_path / "bag"), SECOND, chain.segments(JOINTS))


@pytest.mark.parametrize("topic", [drawn.SCENE.recorded, drawn.WRIST_SCENE.recorded])
def test_each_camera_shows_the_surface_and_not_the_robot(rollout, topic):
    points = rollout.viewer.points(topic, rollout.viewer.end)
    touched = rollout.recording.position[-1]
    near = points[np.linalg.norm(points[:, :2] - touched[:2], axis=1) < 0.05]
    height = rollout.truth["surface_height"]
    assert np.median(near[:, 2]) == pytest.approx(height, abs=0.008)
    assert (points[:, 2] > height + 0.03).mean() < 0.001


def test_the_arrow_shows_the_press(rollout):
    arrows = rollout.viewer.all(drawn.FORCE.recorded)
    assert arrows[0].action == 2  # Deleted, in free space.
    tail, head = line_of([arrow for arrow in arrows if arrow.action == 0][-5])
    assert head == pytest.approx(rollout.recording.position[-1], abs=0.01)
    assert (head - tail)[2] == pytest.approx(-0.05, abs=0.01)


def test_the_arrow_shows_a_knock_between_two_samples_and_then_goes(tmp_path):
    bag = BagWriter(tmp_path / "bag", "", 0, prepare("surface", None, out=tmp_path).cell)
    for tick in range(100):
        bag.state(tick * 2_000_000, resting(tick * 0.002, (25.0 * (tick == 33), 0.0, 0.0)))
    bag.close()
    _, knock, after = Viewer(tmp_path / "bag").all(drawn.FORCE.recorded)
    assert np.diff(line_of(knock), axis=0)[0] == pytest.approx((0.25, 0, 0))
    assert (knock.action, after.action) == (0, 2)


def test_the_paths_are_the_plan_and_what_the_tip_did(rollout):
    viewer, went = rollout.viewer, rollout.recording.position
    actual = viewer.at(drawn.ACTUAL_PATH.recorded, viewer.end)
    assert distances(went, line_of(actual)).max() < 0.0015
    assert len(actual.points) < 40
    touching = line_of(actual)[[color.r > color.b for color in actual.colors]]
    assert touching[:, 2] == pytest.approx(rollout.truth["surface_height"], abs=0.005)
    assert np.ptp(touching[:, 1]) > 0.01
    plan = line_of(viewer.all(drawn.PLANNED_PATH.recorded)[0])
    assert plan[-1] - plan[0] == pytest.approx((0.03, 0.02, 0.2), abs=1e-3)
    assert distances(plan, went).max() < 0.001


@given(st.lists(st.tuples(st.tuples(*[st.floats(-0.003, 0.003)] * 3), st.booleans()), max_size=60))
def test_a_trail_stays_near_every_sample(steps):
    samples = np.cumsum([(0.5, 0, 0), (0.01, 0, 0), *(step for step, _ in steps)], axis=0)
    trail = tip.Trail()
    for sample, touching in zip(samples, [False, False, *(t for _, t in steps)], strict=True):
        trail.add(vec.vec(sample), touching)
    line = line_of(wire.decode(trail.draw(0), drawn.ACTUAL_PATH.type))
    assert distances(samples, line).max() < 3 * tip.TOLERANCE


def test_the_log_holds_the_events_but_not_the_paths(rollout):
    log = rollout.viewer.all(drawn.LOG.recorded)
    kinds = [event.kind for event in rollout.recording.events]
    assert "path" in kinds
    assert [entry.name for entry in log] == [kind for kind in kinds if kind != "path"]
    assert (20, "line 12: <b>héllo</b>") in [(entry.level, entry.msg) for entry in log]
    assert (log[-1].level, log[-1].line) == (40, 13)


def test_the_tree_reaches_a_late_image_and_keeps_its_first_static_frames(tmp_path):
    config = prepare("surface", None, out=tmp_path).cell
    bag = BagWriter(tmp_path / "bag", "", 10 * SECOND, config)
    replayed = [("tool0", "tool_tip", (0.0, 0.0, 9.0), vec.IDENTITY)]
    for links in (
        frames.DRIVERS_STATIC,
        frames.mounts(config) + frames.wrist_driver_static(config),
        replayed,
    ):
        bag.write(topics.TF_STATIC, 10 * SECOND, wire.transforms(1, links))
    arm = frames.arm_links(JOINTS, Chain(0.0))
    for links in (arm[:3], arm[3:]):  # As from two drivers.
        bag.write(topics.TF, 10 * SECOND + 1000, wire.transforms(10.000001, links))
    bag.state(11 * SECOND, resting(11))
    bag.write(topics.JPEG, 9 * SECOND, wire.compressed(9, "jpeg", b""))
    bag.event(Event(12.0, "end", "completed"))
    bag.close()
    viewer = Viewer(tmp_path / "bag")
    expected, _ = config.chain.frames(JOINTS)[-1]
    assert (viewer.start, viewer.end) == (9 * SECOND, 12 * SECOND)
    for ns in (viewer.start, viewer.end):
        assert viewer.in_world("tool_tip", ns)[:3, 3] == pytest.approx(expected)
        assert_outlines(viewer, ns, config.chain.segments(JOINTS))
