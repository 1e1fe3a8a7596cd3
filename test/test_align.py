import math

import numpy as np
import pytest

from forca_agent.jobs import Outcome
from forca_cli.tables import table
from forca_cli.trials import Trial
from forca_core import vec
from forca_core.metrics import Trace

BEHIND_THE_FIRST_BOX = """
    import numpy as np
    from library.align import FINGER, UP, stand_behind, step_back, survey

    def stand(robot):
        axes, front, boxes = survey(robot)
        return axes, front - stand_behind(robot, axes, boxes[0], 0.11) - FINGER
"""


def put(twin, name, along, gap=0.0, turn=(0, 0, 0)):
    """Before the rack, with the middle of its side `gap` from it."""
    rack, joint = twin.data.body("rack"), twin.data.joint(name)
    _, depth, height = twin.model.geom(name).size
    axes = rack.xmat.reshape(3, 3)
    x, y, z, w = vec.to_quaternion(vec.compose(tuple(axes.T), vec.from_rotvec(turn)))
    joint.qpos = (*(rack.xpos + axes @ (along, -depth - gap, height)), w, x, y, z)


def score_after_a_while(twin):
    for time in np.arange(0, 0.4, 0.01):
        twin.world.scene.step(twin.data.time + time, 0.0)
    return twin.world.scene.score(Trace())


def yaw(twin):
    rack, box = (twin.data.body(name).xmat.reshape(3, 3) for name in ("rack", "box0"))
    x, y, _ = rack.T @ box[:, 0]
    return math.atan2(y, x)


@pytest.mark.parametrize(("seed", "boxes"), [(1, 3), (2, 2)])
def test_the_library_program_aligns_every_box(bench, seed, boxes):
    cell = bench("align", seed=seed)
    outcome = cell.run()
    assert outcome.result == {"boxes": boxes}, outcome.reason
    assert cell.truth["success"]
    assert cell.truth["peak_force"] < 27
    again = cell.cell.twin.world.scene.score(Trace())
    assert again == {name: cell.truth[name] for name in again}


def test_a_push_through_the_middle_turns_a_box_towards_its_heavy_side(bench):
    cell = bench("align", boxes=1, imbalance=0.2)
    outcome = cell.run(f"""{BEHIND_THE_FIRST_BOX}
    def run(robot):
        axes, _ = stand(robot)
        robot.gripper.open(0)
        robot.move_by(0.085 * axes[1], max_force=20)
    """)
    assert outcome.status == "completed", outcome.reason
    twin = cell.cell.twin
    assert -yaw(twin) * np.sign(twin.model.body("box0").ipos[0]) > math.radians(20)


def test_pushing_home_squares_a_tool_that_starts_askew(bench):
    cell = bench("align", boxes=1)
    outcome = cell.run(f"""{BEHIND_THE_FIRST_BOX}
    def run(robot):
        axes, _ = stand(robot)
        robot.move_to(Pose.facing(robot.position, -UP, axes[0] + 0.05 * axes[1]))
        push = push_home(robot, axes[1], 0.2, speed=0.012)
        return push.ended, push.turned
    """)
    assert outcome.result == ["stopped", pytest.approx(-0.05, abs=0.01)], outcome.reason
    assert cell.truth["success"]


def test_a_box_that_is_too_heavy_is_not_reported_flush(bench):
    cell = bench("align", boxes=1, mass=15)
    assert cell.run().status == "stopped"
    assert cell.truth["gap"] > 0.04


def test_boxes_that_are_left_alone_stay_put(bench):
    twin = bench("align").cell.twin
    before = twin.data.qpos.copy()
    for _ in range(1000):
        twin.step()
    assert twin.data.joint("box2").qpos[:3] == pytest.approx(before[-7:-4], abs=0.0003)
    assert np.abs(twin.data.qvel[-18:]).max() < 0.002


@pytest.mark.parametrize(
    ("second", "success"),
    [
        ({}, True),
        ({"gap": 0.0009}, True),
        ({"gap": 0.0011}, False),
        ({"gap": 0.0003, "turn": (0, 0, math.radians(0.3))}, True),
        ({"turn": (0, 0, math.radians(0.6))}, False),
        ({"turn": (0, 0, math.pi)}, True),
        ({"turn": (0, math.pi, 0)}, False),
        ({"along": 0.4}, False),
    ],
)
def test_the_scorer_holds_every_box_to_the_instruction(bench, second, success):
    twin = bench("align", boxes=2).cell.twin
    put(twin, "box0", -0.1)
    put(twin, "box1", **{"along": 0.1} | second)
    truth = score_after_a_while(twin)
    assert (truth["success"], truth["aligned"]) == (success, 1.0 if success else 0.5)


def test_a_box_that_still_slides_along_the_rack_is_no_success(bench):
    twin = bench("align", boxes=1).cell.twin
    put(twin, "box0", 0.0)
    assert score_after_a_while(twin)["success"]
    put(twin, "box0", 0.001)
    assert not twin.world.scene.score(Trace())["success"]


def test_the_bench_table_names_the_worst_seed_of_each_figure():
    outcome, none = Outcome(status="completed", author="library"), np.zeros(0)
    truths = [
        {"success": True, "aligned": 1.0, "gap": 0.0002, "let_go": True},
        {"success": False, "aligned": 0.5, "gap": 0.004, "let_go": False},
    ]
    text = table([Trial("align", seed, 1, outcome, t, none, none) for seed, t in enumerate(truths)])
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    rows = {name: (mean, worst) for name, mean, _, worst in cells}
    assert rows["aligned"] == ("0.75", "0.5 (seed 1)")
    assert rows["gap"] == ("0.0021", "0.004 (seed 1)")
    assert rows["success"] == rows["let_go"] == ("1/2", "failed: 1")
