"""A real aerial cell on the graph, with the twin for its flight stack.

The stack has its own topic and frame names, and each stream has its own rate.
"""

import math

import numpy as np
import pytest
from bags import Viewer
from real_cells import AIR_STAND_IN, PATIENT, write_cell

from benchmarks.air_faults import aftermath, fail_in_flight
from benchmarks.lab import PATIENCE, open_lab
from forca_agent.recording.reader import read_bag
from forca_core.errors import Halt, Rejected
from forca_core.state import Problem
from forca_skills import topics
from forca_skills.links import FlightLink

pytestmark = pytest.mark.xdist_group("air graph")
NAMES = {
    "odometry": "/fcu/odom",
    "joints": "/servos/states",
    "wrench": "/fcu/wrench",
    "throttle": "/fcu/load",
    "setpoint": "/fcu/target",
    "joint_commands": "/servos/targets",
    "wrist_camera": "/hand/d405",
}
RATES = {"joints": 70, "wrench": 170, "throttle": 20}


@pytest.fixture(scope="module")
def whole_lab(tmp_path_factory):
    cell = write_cell(
        tmp_path_factory.mktemp("air"),
        AIR_STAND_IN,
        **PATIENT,
        gripper={"port": 21470},
        flight={"world_frame": "map", "base_frame": "fcu"},
        camera={"frame_rate": 1.0},
        topics=NAMES,
    )
    with open_lab(cell, 36, "air-pick", rates=RATES) as lab:
        yield lab


@pytest.fixture
def lab(whole_lab):
    yield whole_lab
    whole_lab.restore()
    whole_lab.inject(rates=RATES)


def test_a_program_flies_and_its_bag_draws_the_robot(lab):
    outcome = lab.run("""def run(robot):
        start = robot.position
        robot.move_by((0, 0, 0.1))
        return robot.position - start""")
    assert (outcome.status, lab.asked) == ("completed", ["reset", "approve"]), outcome.reason
    assert outcome.result == pytest.approx((0, 0, 0.1), abs=0.01)
    assert outcome.metrics.peak_force < 2
    assert np.median(np.diff(read_bag(outcome.bag).time)) == pytest.approx(0.002, abs=1e-5)
    for topic in (*FlightLink.readings, *FlightLink.commands):
        assert lab.node.resolve(topic) in NAMES.values()
    viewer = Viewer(outcome.bag, ("/",))
    assert all(viewer.rows[t.recorded] for t in (*FlightLink.readings, *FlightLink.commands))
    assert len(viewer.points("/recorded/display/wrist_scene", viewer.end)) > 3000
    for ns in (viewer.start, viewer.end):
        assert all(
            viewer.in_world(link.child_frame_id, ns)[2, 3] > 0.5 for link in viewer.links(ns)
        )
        assert all(
            viewer.placed(m, ns)[2, 3] > 0.5
            for m in viewer.at("/recorded/display/robot", ns).markers
        )
    tip = viewer.at("/recorded/tool_pose", viewer.end).pose.position
    assert math.dist(viewer.in_world("tool_tip", viewer.end)[:3, 3], (tip.x, tip.y, tip.z)) < 0.004


def test_a_frame_gets_the_pose_of_its_own_moment(lab):
    lab.node.await_peers([observe := lab.node.service(topics.OBSERVE)])
    state = lab.state()
    request = {"after": state.time, "joints": (9.0, *state.joints[1:])}
    joints = tuple(observe.start(request).result(PATIENCE)["joints"])
    assert joints[:3] == pytest.approx(state.joints[:3], abs=0.02)


def test_a_goal_from_outside_a_rollout_is_refused(lab):
    lab.node.await_peers([move := lab.node.action(topics.MOVE)])
    with pytest.raises(Rejected, match="no map"):
        move.start({"position": (0, 0, 0.1), "relative": True}).result(PATIENCE)


def test_a_map_of_100_000_points_reaches_the_guard(lab):
    endpoints = (topics.ENGAGE, topics.SET_OBSTACLES, topics.RELEASE)
    engage, heed, release = peers = [lab.node.service(endpoint) for endpoint in endpoints]
    lab.node.await_peers([*peers, move := lab.node.action(topics.MOVE)])
    height = lab.state().joints[2]
    ceiling = np.zeros((100_000, 6), np.float32)
    ceiling[:, :2] = np.random.default_rng(0).uniform(-2, 2, (100_000, 2))
    ceiling[:, 2] = height + 0.2
    engage.start({}).result(PATIENCE)
    heed.start({"obstacles": ceiling}).result(PATIENCE)
    with pytest.raises(Halt, match="too near something that the camera saw"):
        move.start({"position": (0, 0, 0.3), "relative": True}).result(PATIENCE)
    release.start({}).wait(PATIENCE)
    assert lab.state().joints[2] == pytest.approx(height + 0.03, abs=0.02)


def test_a_thrust_that_does_not_carry_the_weight_keeps_the_robot_from_flying(lab):
    lab.inject(gust=[0, 0, -8])
    lab.state(after=0.7)
    with pytest.raises(Halt, match=r"must carry the robot's 38\.7 N.*/fcu/wrench reads"):
        lab.host.prepare()


def test_without_odometry_it_hovers(lab):
    seen = []

    def silence():
        lab.inject(silent=["odometry"])
        seen.append(aftermath(lab, 1.0))
        lab.inject(silent=[], not_finite=["joints"])

    outcome, _ = fail_in_flight(lab, silence)
    assert (outcome.status, outcome.reason) == ("fault", Problem.ODOMETRY_BROKEN.describe())
    assert seen[0].wander < 0.015
    assert not seen[0].crashed


def test_with_the_skills_killed_it_hovers(whole_lab):
    """The last test: it ends the graph."""
    outcome, state = fail_in_flight(whole_lab, whole_lab.host.supervisor.children["skills"].kill)
    assert "The node skills was killed" in outcome.reason
    after = aftermath(whole_lab, 1.0)
    assert after.base[2] == pytest.approx(state.joints[2], abs=0.02)
    assert after.wander < 0.015
    assert not after.crashed
