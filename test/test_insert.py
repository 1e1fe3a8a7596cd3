import math

import mujoco
import numpy as np
import pytest

from forca_core.kinematics import Chain
from forca_core.metrics import Trace
from forca_sim.tasks.insert import LENGTH

HOLD_THE_PEG = """
    import numpy as np
    from library.insert import UP, carry_over, reach_for, sight

    def hold(robot, beside):
        peg, hole = sight(robot, looks=1)
        reach_for(robot, peg)
        robot.gripper.close(force=6)
        insert_compliantly(robot, UP, 0.02, speed=0.02)
        robot.gripper.close(force=30)
        carry_over(robot, hole + beside)
"""


def stand_peg(twin, offset, height):
    """Upright, with its end `height` above the hole's mouth."""
    x, y, z = twin.data.body("block").xpos
    twin.data.joint("peg").qpos = (
        x + offset[0],
        y + offset[1],
        z + height + LENGTH / 2,
        1,
        0,
        0,
        0,
    )
    twin.data.joint("peg").qvel = 0
    mujoco.mj_forward(twin.model, twin.data)


def around(radius, count):
    return [
        (radius * math.cos(a), radius * math.sin(a)) for a in np.arange(count) * math.tau / count
    ]


@pytest.mark.parametrize("seed", [0, 15])  # On 15 the peg snags on the hole's edge.
def test_the_library_program_inserts_the_peg(bench, seed):
    cell = bench("insert", seed=seed)
    outcome = cell.run()
    assert outcome.status == "completed", outcome.reason
    assert cell.truth["success"]
    assert cell.truth["peak_force"] < 25
    again = cell.cell.twin.world.scene.score(Trace())
    assert again == {name: cell.truth[name] for name in again}


def test_the_clearance_is_half_a_millimetre_in_every_direction(bench):
    twin = bench("insert").cell.twin
    for height in (-0.001, -0.02):
        for radius, touches in ((0.000245, False), (0.000265, True)):
            for offset in around(radius, 31):
                stand_peg(twin, offset, height)
                assert (twin.data.ncon > 0) == touches


@pytest.mark.parametrize(("radius", "enters"), [(0.0002, True), (0.0004, False), (0.002, False)])
def test_the_edge_does_not_funnel_a_gripped_peg_that_is_pressed_on_it(bench, radius, enters):
    twin, chain = bench("insert").cell.twin, Chain(0.18)
    for offset in around(radius, 3):
        twin.reset()
        stand_peg(twin, offset, 0.0003)
        x, y, z = twin.data.body("peg").xpos + np.array([0, 0, 0.01])
        joints = tuple(twin.data.qpos[:6])
        rotation = chain.frames(joints)[-1][1]
        twin.data.qpos[:6] = twin.data.ctrl[:6] = joints = chain.solve(joints, (x, y, z), rotation)
        twin.gripper.reset(0.016)
        twin.data.actuator("grip").ctrl = 0
        # The grip slips at about 25 N.
        for depth in np.linspace(0, 0.002, 20):
            twin.data.ctrl[:6] = chain.solve(joints, (x, y, z - depth), rotation)
            mujoco.mj_step(twin.model, twin.data, 10)
        inserted = twin.world.scene.score(Trace())["inserted"]
        assert inserted > 0.001 if enters else inserted < 0.0001


def test_the_scorer_wants_the_peg_deep_in_the_hole_and_let_go(bench):
    twin = bench("insert").cell.twin
    for offset, height, success in (
        ((0, 0), -0.026, True),
        ((0, 0), -0.024, False),
        ((0.1, 0), -0.03, False),
    ):
        stand_peg(twin, offset, height)
        assert twin.world.scene.score(Trace())["success"] == success


def test_a_peg_that_is_still_held_is_no_success(bench):
    cell = bench("insert", clearance=0.004, depth_error=0)
    outcome = cell.run(f"""{HOLD_THE_PEG}
    def run(robot):
        hold(robot, 0)
        return insert_compliantly(robot, -UP, 0.06, speed=0.005).ended
    """)
    assert outcome.result == "blocked", outcome.reason
    assert cell.truth["inserted"] == pytest.approx(0.03, abs=0.0003)
    assert not cell.truth["let_go"]
    assert not cell.truth["success"]


def test_a_search_beside_the_hole_finds_nothing(bench):
    cell = bench("insert")
    outcome = cell.run(f"""{HOLD_THE_PEG}
    def run(robot):
        hold(robot, np.array([0.01, 0, 0]))
        start = robot.probe(-UP, 0.02, speed=0.004).position
        found = find_opening(robot, -UP, radius=0.002, pitch=0.0005)
        return found, np.linalg.norm(robot.position - start), robot.force[2]
    """)
    assert outcome.status == "completed", outcome.reason
    found, reached, force = outcome.result
    assert found is None
    assert reached == pytest.approx(0.002, abs=0.0003)
    assert force == pytest.approx(-4, abs=2)


def test_the_camera_misplaces_the_hole_by_about_3_mm(bench):
    errors = []
    for seed in range(4):
        cell = bench("insert", seed=seed)
        seen = cell.run("""
            from library.insert import find_hole
            def run(robot):
                return find_hole(robot.observe())
        """).result
        errors.append(math.dist(seen[:2], cell.cell.twin.data.body("block").xpos[:2]))
    assert min(errors) > 0.001
    assert np.mean(errors) == pytest.approx(0.003, abs=0.001)


def test_by_vision_alone_the_peg_comes_down_on_the_edge(bench):
    cell = bench("insert", seed=2, force=False)
    assert cell.run().status == "completed"
    assert cell.truth["offset"] < 0.005
    assert cell.truth["inserted"] < 0.01
