import math

import mujoco
import numpy as np
import pytest
from air_states import faults, put, run_for, start_at, twin_of

from forca_agent import library
from forca_core.vision.airspace import Airspace
from forca_sim.air.furniture import Place
from forca_sim.tasks.air_sort import KINDS, AirSort
from forca_skills.program.contact.flying import aimed

TASK = "air-sort"
EYES = [(x, y, z) for x in (-0.3, 0.3) for y in (-0.15, 0.15) for z in (1.15, 1.6)]


def views_of_the_cap(twin):
    """From how many places about the room's middle it shows."""
    model, data, target = twin.model, twin.data, twin.model.body("target")
    cap, hit, views = data.geom_xpos[target.geomadr[0] + 2], np.zeros(1, np.int32), 0
    model.geom_group[model.body_rootid[model.geom_bodyid] == model.body("base").id] = 5
    groups = np.array([1, 1, 1, 1, 1, 0], np.uint8)
    for eye in np.array(EYES):
        mujoco.mj_ray(model, data, eye, cap - eye, groups, 1, -1, hit)
        views += model.geom_bodyid[hit[0]] == target.id
    return views


@pytest.mark.parametrize("seed", range(10))
def test_everything_rests_and_only_a_hidden_cap_is_out_of_sight(seed):
    twin = twin_of(TASK, seed, hiding=seed % 2)
    run_for(twin, 0.3)
    scene = twin.world.scene
    for name in ("target", *scene.others):
        assert scene.undisturbed(name, 0.003) and scene.let_go(name), name
    assert faults(twin) == {"in_its_bin"}
    assert not twin.crashed
    assert (views_of_the_cap(twin) == 0) == bool(seed % 2)


def test_the_colour_and_the_order_of_the_bins_vary():
    conditions = {"mass": 0.2, "diameter": 0.05, "hiding": 0.0}
    scenes = [AirSort(conditions, np.random.default_rng(seed)) for seed in range(30)]
    assert {scene.color for scene in scenes} == set(KINDS)
    assert len({tuple(scene.bins) for scene in scenes}) == 6


def test_only_the_bin_of_its_colour_counts_and_the_others_must_stand():
    twin = twin_of(TASK, 1)
    scene = twin.world.scene
    for color in sorted(KINDS, key=lambda color: color == scene.color):
        put(twin, "target", scene.bins[color].place.at(z=0.011))
        assert faults(twin) == (set() if color == scene.color else {"in_its_bin"})
    other = Place(*twin.data.body("bottle1").xpos)
    put(twin, "bottle1", other.at(z=0.034), (math.sqrt(0.5), math.sqrt(0.5), 0, 0), seconds=0.01)
    assert faults(twin) == {"others_stay"}
    put(twin, "bottle1", other)
    put(twin, "target", scene.bins[scene.color].place.at(z=0.03), seconds=0.03)
    assert faults(twin) == {"let_go"}


def test_a_bottle_first_seen_from_afar_is_picked_at_a_slant_from_under_a_board(bench, monkeypatch):
    def across_the_hall(scene):
        return aimed((0, 0, 1.2), scene.middle("target"), 0.15)

    start_at(monkeypatch, AirSort, across_the_hall)
    cell = bench(TASK, seed=0, diameter=0.05)
    scene, add = cell.cell.twin.world.scene, Airspace.add
    stray = np.array([[*np.add(scene.middle("target"), (0.04, -0.01, 0.03)), 0, 0, 0]], np.float32)

    def add_with_a_far_sighting(airspace, seen):
        add(airspace, seen)
        airspace.obstacles = np.vstack([airspace.obstacles, stray])

    monkeypatch.setattr(Airspace, "add", add_with_a_far_sighting)
    outcome = cell.run(
        library.program_for(TASK, force=True)
        + "\ndef run(robot):\n"
        + "    scenes = [robot.observe()]\n"
        + "    cap, _ = black_cap(scenes[0])\n"
        + "    return take(robot, cap, np.array([0.0, 1.0, 0.0]), hidden=False).mass\n"
    )
    assert outcome.status == "completed", outcome.reason
    beyond_its_axis = scene.data.site("tip").xpos[1] - scene.middle("target")[1]
    assert beyond_its_axis > 0.003
    assert outcome.result == pytest.approx(scene.model.body("target").mass[0], abs=0.05)
    assert scene.upright("target") and not scene.undisturbed("target", 0.2)
    assert cell.truth["others_stay"] and not cell.truth["crashed"]
