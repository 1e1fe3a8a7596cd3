import math

import mujoco
import numpy as np
import pytest

from forca_cli.options import prepare
from forca_core.metrics import Trace
from forca_sim.air.twin import AerialTwin
from forca_sim.tasks.air_align import AirAlign
from forca_sim.world import World
from forca_skills.program.contact.flying import aimed


@pytest.fixture(scope="module")
def twin_of():
    setup = prepare("air-align", fast=True)
    return lambda seed: AerialTwin(World(setup.cell, setup.twin.scene, setup.twin.conditions, seed))


def put(twin, index, out=0.0, turn=0.0, up=0.0, roll=0.0):
    """With the middle of its front `out` from the shelf's edge."""
    scene = twin.world.scene
    name, size, *_ = scene.cartons[index]
    x, y, z, yaw = scene.edge.at(-out, 0.45 * (index - 1), up, turn).at(size[0] / 2)
    pose = twin.data.joint(name).qpos
    pose[:3] = x, y, z
    mujoco.mju_euler2Quat(pose[3:], np.array([yaw, roll, 0.0]), "zxy")
    mujoco.mj_forward(twin.model, twin.data)


@pytest.mark.parametrize("seed", range(8))
def test_cartons_rest_on_the_shelf_and_none_is_flush(twin_of, seed):
    twin = twin_of(seed)
    scene = twin.world.scene
    assert twin.data.contact.dist.min(initial=0) > -1e-4
    for _ in range(150):
        twin.step()
    for carton in scene.cartons:
        assert scene.undisturbed(carton.name, 0.005) and scene.let_go(carton.name)
        assert scene.edge.local(scene.middle(carton.name))[0] > 0.015
    assert scene.score(Trace())["aligned"] == 0


@pytest.mark.parametrize(
    ("last", "success"),
    [
        ({"out": 0.014, "turn": math.radians(4.5)}, True),
        ({"out": -0.014, "turn": math.radians(-4.5)}, True),
        ({"out": 0.017}, False),
        ({"out": -0.017}, False),
        ({"turn": math.radians(6)}, False),
        ({"up": -0.5}, False),
        ({"roll": math.pi / 2}, False),
    ],
)
def test_the_scorer_wants_every_carton_flush_square_and_standing(twin_of, last, success):
    twin = twin_of(0)
    put(twin, 0)
    put(twin, 1)
    put(twin, 2, **last)
    score = twin.world.scene.score(Trace())
    assert (score["success"], score["aligned"]) == (success, (2 + success) / 3)


@pytest.fixture
def before_a_carton(bench, monkeypatch):
    start = AirAlign.start

    def near(scene, *arguments):
        start(scene, *arguments)
        edge = scene.edge
        return aimed(edge.at(-0.35, 0, 0.05)[:3], (math.cos(edge.yaw), math.sin(edge.yaw), 0))

    monkeypatch.setattr(AirAlign, "start", near)
    return bench("air-align", cartons=1, imbalance=0.27)


def test_the_library_program_squares_a_lopsided_carton(before_a_carton):
    outcome = before_a_carton.run("""
        from library.air_align import align

        def run(robot):
            into = robot.pose.rotation[:, 2]
            robot.gripper.open()
            robot.observe()
            return align(robot, robot.position + 0.35 * into, into)
    """)
    assert outcome.status == "completed", outcome.reason
    assert before_a_carton.truth["success"], before_a_carton.truth


def test_a_push_at_the_middle_turns_it_towards_its_heavy_side(before_a_carton):
    twin = before_a_carton.cell.twin
    before = twin.data.body("carton0").xmat[::3].copy()
    outcome = before_a_carton.run("""
        def run(robot):
            robot.gripper.close()
            robot.observe()
            robot.move_by(0.35 * robot.pose.rotation[:, 2], speed=0.1, max_force=15)
    """)
    assert outcome.status == "completed", outcome.reason
    assert before_a_carton.truth["gap"] < 0.03
    turn = np.cross(before, twin.data.body("carton0").xmat[::3])[2]
    assert turn * np.sign(twin.model.body("carton0").ipos[1]) > math.radians(5)
