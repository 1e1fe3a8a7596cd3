import math

import mujoco
import pytest

from forca_cli.options import prepare
from forca_core.metrics import Trace
from forca_sim.air.twin import AerialTwin
from forca_sim.tasks.air_payload import BASKETS, BOTTLES, THINGS, AirPayload
from forca_sim.world import World
from forca_skills.program.contact.flying import aimed

UPRIGHT, LYING = (1, 0, 0, 0), (math.sqrt(0.5), math.sqrt(0.5), 0, 0)


@pytest.fixture(scope="module")
def twin_of():
    setup = prepare("air-payload", fast=True)

    def make(seed, **conditions):
        conditions = setup.twin.conditions | conditions
        return AerialTwin(World(setup.cell, setup.twin.scene, conditions, seed))

    return make


def put(twin, name, position, quaternion=UPRIGHT):
    twin.data.joint(name).qpos = (*position[:3], *quaternion)
    mujoco.mj_forward(twin.model, twin.data)


def deliver(twin):
    """The first bottle is in a basket."""
    goal = twin.world.scene.goal
    spots = [(0.48, 0.01), (0.1, 0), (0, 0), (0.4, 0), (-0.4, 0)]
    for name, (y, z) in zip(THINGS, spots, strict=True):
        put(twin, name, goal.at(0, y, z))


def fly(twin, x, *carried):
    """Put the tip at `x`, with things hanging under it, for as long as the scene takes to notice."""
    twin.data.qpos[0] += x - twin.data.site("tip").xpos[0]
    mujoco.mj_forward(twin.model, twin.data)
    for name in carried:
        put(twin, name, twin.data.site("tip").xpos - (0, 0, 0.25))
    twin.data.time += 1
    twin.world.scene.step(twin.data.time, 0.0)


@pytest.mark.parametrize("seed", range(8))
def test_things_rest_apart_and_the_fewest_trips_follow_from_the_limit(twin_of, seed):
    twin = twin_of(seed)
    scene = twin.world.scene
    assert twin.data.contact.dist.min(initial=0) > -1e-4
    for _ in range(100):
        twin.step()
    assert all(scene.undisturbed(name, 0.02) and scene.let_go(name) for name in THINGS)
    assert scene.score(Trace())["delivered"] == 0
    bottle, basket = (twin.model.body(names[0]).mass[0] for names in (BOTTLES, BASKETS))
    room = (0.85 * scene.payload_limit - basket) // bottle
    assert scene.fewest_trips == {1: 3, 2: 2}[room]
    assert basket + (room + 1) * bottle > scene.payload_limit


def test_the_scorer_wants_all_five_standing_on_the_green_table(twin_of):
    twin = twin_of(0)
    scene = twin.world.scene
    deliver(twin)
    assert scene.score(Trace())["success"]
    for place, quaternion in (
        (scene.goal.at(z=0.015), LYING),
        (scene.goal.at(z=-scene.goal.z), UPRIGHT),
        (scene.goal.at(z=0.2), UPRIGHT),
        (scene.goal.at(y=0.7), UPRIGHT),
    ):
        put(twin, "bottle2", place, quaternion)
        score = scene.score(Trace())
        assert (score["success"], score["delivered"]) == (False, 4)


def test_each_loaded_crossing_is_one_trip_and_one_too_many_fails(twin_of):
    twin = twin_of(0, capacity=2)
    scene, side = twin.world.scene, math.copysign(1, twin.world.scene.goal.x)
    fly(twin, -side)
    for trips, load in enumerate(
        (("basket0", "bottle0", "bottle1"), ("basket1",), ("bottle2",)), 1
    ):
        for x in (-1, 0.05, -0.05, 0.5, 1):
            fly(twin, side * x, *load)
        deliver(twin)
        fly(twin, -side)
        score = scene.score(Trace())
        assert (score["trips"], score["success"]) == (trips, trips <= 2)
    twin.reset()
    assert scene.score(Trace())["trips"] == 0


@pytest.mark.parametrize("capacity", [1, 2])
def test_only_strong_rotors_lift_a_basket_with_two_bottles(bench, monkeypatch, capacity):
    start = AirPayload.start

    def loaded_and_near(scene, model, data, rng):
        start(scene, model, data, rng)
        spot = scene.goal.at(-0.1)
        turn = (math.cos(spot.yaw / 2), 0, 0, math.sin(spot.yaw / 2))
        for name, place in zip(
            ("basket0", "bottle0", "bottle1"),
            (spot, spot.at(0, 0.075, 0.01), spot.at(0, -0.075, 0.01)),
            strict=True,
        ):
            data.joint(name).qpos = (*place[:3], *turn)
        return aimed(spot.at(-0.28, 0, 0.5)[:3], (math.cos(spot.yaw), math.sin(spot.yaw), 0), 1.1)

    monkeypatch.setattr(AirPayload, "start", loaded_and_near)
    cell = bench("air-payload", capacity=capacity, bottle_mass=0.55, basket_mass=0.3)
    outcome = cell.run("""
        from forca import pick
        from library.air_payload import BLUE, is_coloured, thrust

        def run(robot):
            things = [t for t in robot.observe().things if is_coloured(t.color, BLUE)]
            along = robot.base.rotation[:, 0]
            held = pick(robot, max(things, key=lambda t: t.size.prod()), force=40, lift=0.03)
            askew = robot.pose.rotation[:, 0] @ along
            return {"mass": held.mass, "thrust": thrust(robot), "askew": askew}
    """)
    assert not cell.truth["crashed"] and cell.truth["trips"] == 0
    if capacity == 1:
        assert "A rotor passed 90%" in outcome.reason
    else:
        assert outcome.status == "completed", outcome.reason
        assert outcome.result["mass"] == pytest.approx(1.4, abs=0.08)
        assert abs(outcome.result["askew"]) < 0.05
        assert 0.7 < outcome.result["thrust"] < 0.85
        assert all(map(cell.cell.twin.world.scene.upright, BOTTLES))
