"""What every planner must do, and what MoveIt is told. Its half runs where moveit_py is installed."""

import importlib.util
import math
import sys
from itertools import pairwise
from types import SimpleNamespace
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from forca_agent.moveit import description
from forca_agent.moveit.planner import levelled
from forca_agent.moveit.problem import ranges, scene_of
from forca_agent.planners import planner_for
from forca_cli.cell_file import load_cell
from forca_core.planning.clearance import FAR, Clearance, Obstacles
from forca_core.planning.route import SMOOTH_MARGIN
from forca_core.planning.search import is_free
from forca_core.planning.space import MARGIN

CELL = load_cell("twin", "gripper")
MOVEIT = CELL.model_copy(update={"planner": "moveit"})
HOME = (0.0, -1.7, 2.0, -1.87, -math.pi / 2, 0.0)
DOWN = CELL.chain.frames(HOME)[-1][1]
START, GOAL = (CELL.chain.solve(HOME, (0.5, y, 0.15), DOWN) for y in (-0.22, 0.22))
LOAD = [(0.0, 0.0, 0.05, 0.05)]
NOTHING = np.zeros((0, 3))


def block(low, high, step=0.02):
    axes = [np.arange(a, b + 1e-9, step) for a, b in zip(low, high, strict=True)]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)


def among(seen=NOTHING, hidden=NOTHING, carried=()):
    surroundings = SimpleNamespace(obstacles=np.hstack([seen, 0 * seen]), hidden=lambda: hidden)
    return Clearance(CELL, Obstacles(surroundings), 0.04, carried)


WALL = block((0.4, -0.02, 0.02), (0.62, 0.02, 0.2))
KERB = block((0.4, -0.02, 0.02), (0.62, 0.02, 0.1))


@pytest.fixture(params=[CELL, MOVEIT], ids=["ompl", "moveit"])
def planner(request):
    if request.param is MOVEIT and not importlib.util.find_spec("moveit"):
        pytest.skip("moveit_py is not installed")
    return planner_for(request.param, lambda: None)


@pytest.mark.parametrize(
    "clearance",
    [among(seen=WALL), among(hidden=WALL), among(seen=KERB, carried=LOAD)],
    ids=["seen", "hidden", "in the load's way"],
)
def test_a_path_goes_round_things_on_the_same_side_of_elbow_and_wrist(planner, clearance):
    assert clearance.of(clearance.space.between(START, GOAL).tolist()).min() < 0
    corners = planner(START, GOAL, clearance)
    assert (corners[0], corners[-1]) == (START, GOAL)
    path = np.vstack([clearance.space.between(a, b, 0.004) for a, b in pairwise(corners)])
    assert is_free(path, clearance, np.full(len(path), SMOOTH_MARGIN - 0.001))
    assert np.sin(path[:, 2]).min() > 0 > np.sin(path[:, 4]).max()


def test_a_planner_forgets_the_last_scene(planner):
    assert planner(START, GOAL, among(seen=WALL, carried=LOAD))
    inside_the_wall = CELL.chain.solve(HOME, (0.5, 0.0, 0.04), DOWN)
    assert planner(START, inside_the_wall, among())


def test_there_is_no_path_into_a_thing(planner):
    assert planner(START, GOAL, among(seen=block((0.46, 0.18, 0.1), (0.54, 0.26, 0.2)))) is None


def test_without_moveit_py_the_cell_is_at_fault(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "moveit", None)
    cell = bench("surface", cell="planner: moveit")
    outcome = cell.run("def run(robot): robot.move_to((0.45, 0.15, 0.3))")
    assert outcome.status == "fault"
    assert "ros-jazzy-moveit-py" in outcome.reason


def test_what_moveit_is_told_collides_exactly_where_our_margin_ends():
    """MuJoCo reads the URDF here, in MoveIt's place."""
    clearance = among(KERB, block((0.2, 0.2, 0.02), (0.4, 0.4, 0.3)), LOAD)
    scene = scene_of(clearance)
    assert len(scene.things) < len(KERB) + 0.5 * clearance.obstacles.hidden.n
    robot = ElementTree.fromstring(scene.urdf)
    robot.append(ElementTree.fromstring('<mujoco><compiler fusestatic="false"/></mujoco>'))
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(robot, "unicode"))
    data, links = mujoco.MjData(model), [model.body(body).name for body in model.geom_bodyid]

    def gap(first, second):
        return (cdist(first[:, :3], second[:, :3]) - first[:, 3:] - second[:, 3]).min()

    compared = 0
    for joints in np.random.default_rng(0).normal(HOME, (1, 0.4, 0.5, 1, 1, 1), (200, 6)):
        data.qpos = joints
        mujoco.mj_kinematics(model, data)
        tip, arm = data.body("tip"), np.column_stack([data.geom_xpos, model.geom_size[:, 0]])
        tool = scene.tool.copy()
        tool[:, :3] = tip.xpos + tool[:, :3] @ tip.xmat.reshape(3, 3).T
        moving = np.vstack([arm[~np.isin(links, description.STANDING_LINKS)], tool])
        theirs = min(
            gap(moving, scene.things),
            gap(tool, arm[~np.isin(links, description.TOOL_MAY_TOUCH)]),
            (moving[:, 2] - moving[:, 3]).min() - scene.table_height,
        )
        if 0 < (ours := clearance.of([tuple(joints)])[0]) < FAR:
            assert theirs == pytest.approx(ours - MARGIN + 0.0002, abs=1e-4)
            compared += 1
        assert (theirs > 0) == (ours > MARGIN - 0.0002)
    assert compared > 30


def test_moveit_may_not_take_the_elbow_or_the_wrist_through_a_singularity():
    found = list(ranges(CELL.chain, START, GOAL, 10.0).values())
    assert 0.1 < found[2][0] < START[2] < found[2][1] < math.pi - 0.1
    assert 0.1 - math.pi < found[4][0] < START[4] < found[4][1] < -0.1
    assert ranges(CELL.chain, START, (*GOAL[:4], 1.0, 0.0), 10.0) is None


def test_a_tumbling_path_is_levelled():
    tumble = np.add(np.linspace(START, GOAL, 3), np.outer((0, 1, 0), (0, -0.4, 0.1, 0.9, 0.5, 0)))
    level = levelled(tumble)
    assert level[[0, -1]] == pytest.approx(tumble[[0, -1]])
    assert level[1, :3] == pytest.approx(tumble[1, :3])
    assert CELL.chain.frames(level[1])[-1][1][2] == pytest.approx(DOWN[2], abs=1e-3)
