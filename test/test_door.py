import math

import mujoco
import numpy as np
import pytest

from forca_core.metrics import Trace


@pytest.mark.parametrize("seed", [0, 1], ids=["hinged left", "hinged right"])
def test_the_library_program_opens_the_door_and_lets_go(bench, seed):
    cell = bench("door", seed=seed, lever_travel=0.6)
    outcome = cell.run()
    assert outcome.status == "completed", outcome.reason
    assert cell.truth["success"]
    assert cell.truth["pressed"] == pytest.approx(1, abs=0.04)
    assert cell.truth["grasp_error"] < 0.001
    assert cell.truth["grasp_angle"] < math.radians(0.5)
    hinge = cell.cell.twin.data.joint("door").xanchor
    assert math.dist(outcome.result["hinge"][:2], hinge[:2]) < 0.03


@pytest.mark.parametrize(
    ("seed", "press", "travel", "opens"),
    [(0, 0, 0, False), (1, 13.5, 0.75, False), (0, 16, 1, True)],
)
def test_the_bolt_holds_the_door_until_the_lever_is_at_its_stop(bench, seed, press, travel, opens):
    twin = bench("door", seed=seed, lever_force=15, lever_travel=0.7).cell.twin
    model, data = twin.model, twin.data
    lever, door = data.joint("lever"), data.joint("door")
    arm = abs(model.site("grasp").pos[1])
    for step in range(1000):
        lever.qfrc_applied = press * arm * min(1, step / 300)
        door.qfrc_applied = 6.0 * (step > 600)
        mujoco.mj_step(model, data)
    assert lever.qpos[0] / 0.7 == pytest.approx(travel, abs=0.07)
    assert (door.qpos[0] > 0.1) if opens else (door.qpos[0] < 0.01)


def test_an_open_door_does_not_count_while_it_is_held(bench):
    twin = bench("door").cell.twin
    twin.data.joint("door").qpos = 0.6
    mujoco.mj_forward(twin.model, twin.data)
    assert twin.world.scene.score(Trace())["success"]
    lever = twin.data.geom("lever").xpos - twin.data.geom("left_finger").xpos
    twin.model.body("frame").pos -= lever
    mujoco.mj_forward(twin.model, twin.data)
    assert not twin.world.scene.score(Trace())["success"]


@pytest.mark.parametrize(("travel", "status"), [(0.53, "stopped"), (0.86, "completed")])
def test_vision_alone_overshoots_the_stop_or_leaves_the_door_latched(bench, travel, status):
    cell = bench("door", force=False, lever_travel=travel)
    assert cell.run().status == status
    assert np.degrees(cell.truth["opened"]) < 1
    assert cell.truth["grasp_error"] > 0.005
