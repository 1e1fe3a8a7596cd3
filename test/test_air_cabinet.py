import math

import mujoco
import numpy as np
import pytest

from forca_cli.options import prepare
from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_sim.air.twin import AerialTwin
from forca_sim.tasks.air_cabinet import DOORS, AirCabinet
from forca_sim.world import World

PULL = """
    from forca import move_compliantly

    def run(robot):
        bar, inwards = robot.position + 0.315 * robot.pose.rotation[:, 2], robot.pose.rotation[:, 2]
        robot.observe()
        robot.gripper.open(0.05)
        robot.move_to(bar)
        robot.gripper.close(force=40)
        travel = move_compliantly(
            robot, -inwards, 1.0, angle=0.9, speed=0.12, max_force=18, axis=(0, 0, 1), turning=0.7
        )
        return {"ended": travel.ended, "hinge": travel.centre}
"""


@pytest.fixture(scope="module")
def twins():
    setup = prepare("air-cabinet", fast=True)

    def make(seed, **conditions):
        conditions = dict(setup.hidden.conditions) | conditions
        return AerialTwin(World(setup.cell, "air-cabinet", conditions, seed))

    return make


def fly(twin, seconds):
    for _ in range(round(500 * seconds)):
        twin.step()


def failures(twin):
    mujoco.mj_forward(twin.model, twin.data)
    score = twin.world.scene.score(Trace())
    failed = [name for name in ("doors_open", "rests_in_basket", "let_go") if not score[name]]
    assert score["success"] == (not failed)
    return failed


def finish(twin, aside=0.0):
    data = twin.data
    for name in DOORS:
        data.joint(name).qpos = math.radians(91)
    basket, floor = data.body("basket"), twin.world.scene._basket.place.z + 0.0101
    foot = basket.xpos + basket.xmat.reshape(3, 3) @ (aside, 0, floor)
    data.joint("bottle").qpos = (*foot, *basket.xquat)


@pytest.mark.parametrize("seed", range(10))
def test_a_layout_starts_shut_and_at_rest_with_nothing_overlapping(twins, seed):
    twin = twins(seed)
    scene, data = twin.world.scene, twin.data
    assert data.contact.dist.min(initial=0) > -1e-4
    fly(twin, 0.3)
    assert scene.undisturbed("bottle", 0.02)
    assert scene.upright("bottle")
    assert all(abs(data.joint(name).qpos[0]) < 1e-3 for name in DOORS)
    assert data.body("basket").xpos[1] * data.body("bottle").xpos[1] < -2
    assert not twin.crashed
    assert failures(twin) == ["doors_open", "rests_in_basket"]


def test_a_bottle_that_swings_with_the_basket_rests_in_it(twins):
    twin = twins(0, swing=0.08)
    finish(twin)
    fly(twin, 0.4)
    assert np.linalg.norm(twin.data.joint("bottle").qvel[:3]) > 0.1
    assert failures(twin) == []


@pytest.mark.parametrize("door", DOORS)
def test_each_door_must_stand_open(twins, door):
    finish(twin := twins(1))
    twin.data.joint(door).qpos = math.radians(89)
    assert failures(twin) == ["doors_open"]


def test_a_bottle_beside_the_basket_or_falling_into_it_does_not_count(twins):
    finish(twin := twins(2), aside=0.18)
    assert failures(twin) == ["rests_in_basket"]
    finish(twin)
    twin.data.joint("bottle").qvel[2] = -0.3
    assert failures(twin) == ["rests_in_basket"]


@pytest.mark.parametrize("name", ["bottle", "basket", *DOORS])
def test_the_robot_must_have_let_go(twins, name):
    finish(twin := twins(3))
    assert failures(twin) == []
    part = twin.data.geom_xpos[twin.model.body(name).geomadr[0] + (name == "basket")]
    twin.data.joint("base").qpos[:3] += part - twin.data.geom("left_finger").xpos
    assert failures(twin) == ["let_go"]


@pytest.mark.parametrize(("pull", "opens"), [(9.0, False), (11.0, True)])
def test_a_door_holds_against_its_magnet_and_its_hinge(twins, pull, opens):
    twin = twins(4, catch_force=8.0, pull_force=2.0)
    door = twin.data.body("left_door")
    door.xfrc_applied[5] = -pull * twin.world.scene._arm
    fly(twin, 0.4)
    assert (twin.data.joint("left_door").qpos[0] > 0.1) == opens


@pytest.mark.parametrize(
    ("catch", "stop", "ended"), [(10, 2.0, "angle"), (5, 0.3, "end_stop"), (40, 2.0, "blocked")]
)
def test_a_hovering_robot_pulls_a_door_round_its_hinge(bench, monkeypatch, catch, stop, ended):
    start = AirCabinet.start

    def before_the_handle(scene, model, data, rng):
        start(scene, model, data, rng)
        model.joint("left_door").range[1] = stop
        mujoco.mj_kinematics(model, data)
        door = data.body("left_door")
        inwards, left, _ = door.xmat.reshape(3, 3).T
        bar = data.geom_xpos[model.body("left_door").geomadr[0] + 1]
        return Pose.facing(bar - 0.3 * inwards, inwards, -left)

    monkeypatch.setattr(AirCabinet, "start", before_the_handle)
    cell = bench("air-cabinet", catch_force=catch)
    outcome = cell.run(PULL)
    assert outcome.status == "completed", outcome.reason
    assert outcome.result["ended"] == ended
    assert not cell.truth["crashed"]
    if ended == "angle":
        assert cell.truth["left_door"] == pytest.approx(0.9, abs=0.1)
        hinge = cell.cell.twin.data.joint("left_door").xanchor
        assert math.dist(outcome.result["hinge"][:2], hinge[:2]) < 0.06
    else:
        assert cell.truth["left_door"] == pytest.approx(stop * (ended == "end_stop"), abs=0.01)
