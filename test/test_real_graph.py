"""One real cell on the graph, unlike the twin's in every way that its file allows.

It has a calibration, a separate sensor and its own topic names. Its drivers are the twin's
stand-ins: they publish best effort, and start with another controller holding the arm.
"""

import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from real_cells import PATIENT, SEPARATE_SENSOR, STYLUS, write_calibration, write_cell

from benchmarks.lab import PATIENCE, open_lab
from forca_agent.recording.reader import read_bag
from forca_core.errors import STOPPED_BY_PERSON, Halt
from forca_core.state import Problem
from forca_skills import topics, wire

pytestmark = pytest.mark.xdist_group("real graph")
RISING = "def run(robot):\n    for tick in robot.servo(): tick.command((0, 0, 0.004))"
NUDGE = "def run(robot): robot.move_by((0, 0, 0.002))"


@pytest.fixture(scope="module")
def whole_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    cell = write_cell(
        folder,
        **STYLUS,
        **PATIENT,
        arm={"kinematics": str(write_calibration(folder))},
        gripper={"port": 21438},
        sensor=SEPARATE_SENSOR,
        wrist_camera="none",
        topics={"wrench": "/ft/data", "joints": "/ur/joints", "camera": "/side/d455"},
    )
    with open_lab(
        cell, 38, controller="inactive", best_effort=["wrench", "joints", "fixed"]
    ) as lab:
        yield lab


@pytest.fixture
def lab(whole_lab):
    yield whole_lab
    whole_lab.restore()


def upon_servo(deed):
    return lambda _, text: "servo" in text and threading.Thread(target=deed).start()


def test_case_14_a_first_probe_with_best_effort_drivers(lab):
    outcome = lab.run("""def run(robot):
        touch = robot.probe((0, 0, -1), 0.1, force=4, speed=0.02)
        return touch.touched, robot.force, robot.torque""")
    touched, force, torque = outcome.result
    assert (outcome.status, touched, lab.asked) == ("completed", True, ["reset", "approve"])
    assert force[2] == pytest.approx(-4, abs=1)
    assert force[:2] == pytest.approx((0, 0), abs=2)  # Friction holds about 1 N, and can hold 2.
    assert torque == pytest.approx((0, 0, 0), abs=0.15)
    assert lab.host.truth(outcome.bag) is None
    assert "twin" not in lab.host.supervisor.children
    assert lab.node.node.count_publishers(topics.RAW_WRENCH.name) == 0


def test_case_7_after_a_stop_and_a_jog_the_arm_stays_until_a_person_clears_the_fault(lab):
    outcome = lab.run(RISING, upon_servo(lambda: lab.inject(stop="protective")))
    assert (outcome.status, outcome.reason) == ("fault", Problem.PROTECTIVE_STOP.describe())
    assert len(read_bag(outcome.bag).time) > 0
    before = lab.state().joints[0]
    shadows = lab.node.inbox(topics.COMMANDS, raw=False)
    turned = 0.0
    while not shadows.wait(0.5):  # Until discovery lets us see one.
        lab.inject(jog=[0.1, 0, 0, 0, 0, 0])
        turned += 0.1
    lab.state(after=0.5)
    lab.inject(stop="none")
    assert lab.state(after=0.5).joints[0] == pytest.approx(before + turned, abs=0.001)
    assert "until a person clears it" in lab.run(NUDGE).reason
    lab.call(topics.CLEAR_FAULT)
    assert lab.run(NUDGE).status == "completed"


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"tcp_offset": [0, 0, 0.15]}, r"TCP offset of \(0, 0, 150\) mm"),
        ({"calibration_error": 0.002}, "calibration error"),
        ({"described_as": "ur5e"}, "another calibration"),
        ({"described_as": "ur10e"}, "another arm"),
    ],
)
def test_case_10_nothing_moves_while_the_robot_disagrees(lab, fault, named):
    move = lab.node.action(topics.MOVE)
    lab.node.await_peers([move])
    lab.inject(**fault)
    lab.state(after=0.5)
    with pytest.raises(Halt, match=named):
        move.start({"position": (0, 0, 0.01), "relative": True}).result(PATIENCE)


def test_case_7_without_a_wrench_a_stopped_arm_still_has_its_target_dropped(lab):
    lab.inject(silent=["wrench"])
    lab.state(lambda state: state.problem == Problem.WRENCH_SILENT)
    lab.inject(stop="emergency")
    before = lab.state(lambda state: state.problem == Problem.EMERGENCY_STOP).joints[0]
    lab.inject(jog=[-0.1, 0, 0, 0, 0, 0])
    lab.state(after=0.5)
    lab.inject(stop="none")
    assert lab.state(after=0.5).joints[0] == pytest.approx(before - 0.1, abs=0.001)


def test_case_1_not_even_a_direct_goal_moves_an_arm_whose_sensor_is_untested(lab):
    (record,) = Path(os.environ["XDG_STATE_HOME"]).glob("forca/push-tests/*")
    hidden = record.rename(record.with_suffix(".away"))
    try:
        lab.node.await_peers([move := lab.node.action(topics.MOVE)])
        with pytest.raises(Halt, match="push test"):
            move.start({"position": (0, 0, 0.01), "relative": True}).result(120)
    finally:
        hidden.rename(record)


def test_clearing_a_fault_activates_the_controller_or_says_why_not(lab):
    lab.inject(controller="broken")
    lab.state(lambda state: state.problem == Problem.CONTROLLER_INACTIVE)
    with pytest.raises(Halt, match="stays inactive"):
        lab.call(topics.CLEAR_FAULT)
    lab.inject(controller="inactive")
    lab.call(topics.CLEAR_FAULT)
    assert lab.state(lambda state: not state.problem)


def test_case_14_a_camera_that_falls_silent_is_named_with_its_topic_and_age(lab):
    from forca_skills.nodes.perception import Feed  # noqa: PLC0415  It needs the built messages.

    node = lab.node
    own = SimpleNamespace(
        inbox=node.inbox, publisher=node.publisher, resolve=node.resolve, stopping=threading.Event()
    )
    feed = Feed(own, "fixed")
    feed.first_after(lab.state().time, PATIENCE)
    lab.inject(silent=["fixed"])
    with pytest.raises(Halt, match=r"/side/d455/color/image_raw .* the last is [\d.]+ s old"):
        feed.first_after(lab.state(after=0.1).time, 0.5)
    with pytest.raises(Halt, match="No new frame"):  # As if the camera's clock were ahead.
        for _ in range(5):  # The twin may yet draw what it saw before.
            feed.first_after(0.0, 0.5)
    own.stopping.set()
    feed.join()


def test_a_stop_between_rollouts_is_published(lab):
    halts = lab.node.inbox(topics.HALTS)
    while not halts.wait(0.2):
        lab.call(topics.STOP)
    event = wire.read_event(halts.latest())
    assert (event.kind, event.text) == ("stopped", STOPPED_BY_PERSON)


def test_case_6_a_killed_node_is_named_the_bag_opens_and_the_arm_is_handed_back(whole_lab):
    """The last test: it ends the graph."""
    outcome = whole_lab.run(
        RISING, upon_servo(whole_lab.host.supervisor.children["ft_monitor"].kill)
    )
    assert outcome.status == "fault"
    assert "The node ft_monitor was killed" in outcome.reason
    whole_lab.host.supervisor.over.wait(PATIENCE)
    assert len(read_bag(whole_lab.folder / "bag").time) > 0
    activity = whole_lab.node.inbox(topics.CONTROLLERS, raw=False)
    assert activity.wait(PATIENCE)
    active = [entry.name for entry in activity.latest().controllers if entry.state.id == 3]
    assert active == ["scaled_joint_trajectory_controller"]  # Ours keeps no target behind.
