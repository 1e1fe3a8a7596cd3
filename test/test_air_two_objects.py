import math

import numpy as np
import pytest
from air_states import faults, put, run_for, start_at, twin_of

from forca_agent import library
from forca_sim.air.furniture import Place
from forca_sim.tasks.air_two_objects import OTHERS, AirTwoObjects
from forca_skills.program.contact.flying import aimed

TASK = "air-two-objects"
ON_ITS_SIDE = (math.sqrt(0.5), 0, math.sqrt(0.5), 0)


def basket_the_hammer(twin, above=0.0):
    put(twin, "hammer", twin.world.scene.basket.place.at(0.1, 0, 0.027 + above), ON_ITS_SIDE, 0.6)


def shelve_the_wrench(twin, z=0.002):
    scene = twin.world.scene
    tins = sum(scene.shelf.local(scene.middle(name))[1] for name in ("tin0", "tin1"))
    put(twin, "wrench", scene.shelf.at(0, 0.32 * round(-tins / 0.32), z))


@pytest.mark.parametrize("seed", range(8))
def test_everything_rests_and_the_shelf_is_above_the_camera(seed):
    twin = twin_of(TASK, seed)
    run_for(twin, 0.4)
    scene = twin.world.scene
    for name in ("hammer", "wrench", *OTHERS):
        assert scene.undisturbed(name, 0.003) and scene.let_go(name), name
    assert twin.data.body("tool").xpos[2] + 0.1 < scene.shelf.z
    assert faults(twin) == {"in_basket", "on_shelf"}
    assert not twin.crashed


def test_both_in_order_succeed_until_another_tool_is_moved():
    twin = twin_of(TASK, 1)
    basket_the_hammer(twin)
    assert faults(twin) == {"on_shelf"}
    shelve_the_wrench(twin)
    assert not faults(twin)
    put(twin, "file", Place(*twin.data.body("file").xpos).at(0.04))
    assert faults(twin) == {"others_stay"}


def test_the_wrench_first_is_out_of_order_and_a_reset_forgets_it():
    twin = twin_of(TASK, 1)
    shelve_the_wrench(twin)
    basket_the_hammer(twin)
    assert faults(twin) == {"in_order"}
    twin.reset()
    assert faults(twin) == {"in_basket", "on_shelf"}


@pytest.mark.parametrize(("fall", "failed"), [(0.04, set()), (0.07, {"not_dropped"})])
def test_a_fall_of_more_than_5_cm_fails(fall, failed):
    twin = twin_of(TASK, 1)
    basket_the_hammer(twin, above=fall)
    shelve_the_wrench(twin)
    assert faults(twin) == failed


def test_neither_a_tin_nor_the_lower_shelf_is_the_shelf():
    twin = twin_of(TASK, 1)
    basket_the_hammer(twin)
    put(twin, "wrench", Place(*twin.data.body("tin0").xpos).at(z=0.042))
    assert faults(twin) == {"on_shelf"}
    shelve_the_wrench(twin, z=-0.39)
    assert "on_shelf" in faults(twin)


def test_the_library_lifts_the_hammer_off_its_pegs(bench, monkeypatch):
    def before_the_board(scene):
        hammer = scene.data.body("hammer")
        inwards = hammer.xmat.reshape(3, 3)[:, 0]
        return aimed(hammer.xpos - 0.55 * inwards - (0, 0, 0.2), inwards)

    start_at(monkeypatch, AirTwoObjects, before_the_board)
    cell = bench(TASK, seed=2, hammer_mass=0.6, friction=0.6)
    outcome = cell.run(
        library.program_for(TASK, force=True)
        + "\ndef run(robot):\n"
        + "    return unhook(robot, largest(robot.observe(), RED).position).mass\n"
    )
    assert outcome.status == "completed", outcome.reason
    assert outcome.result == pytest.approx(0.6, abs=0.05)
    scene, data = cell.cell.twin.world.scene, cell.cell.twin.data
    assert scene.upright("hammer") and not scene.undisturbed("hammer", 0.15)
    assert np.linalg.norm(scene.middle("hammer") - data.site("tip").xpos) < 0.07
    assert cell.truth["others_stay"] and not cell.truth["crashed"]
