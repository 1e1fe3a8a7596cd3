import importlib.util
import math

import numpy as np
import pytest
from helpers import ROOT
from hypothesis import assume, given
from hypothesis import strategies as st

from forca_agent.recording.reader import read_bag
from forca_cli.cell_file import load_cell
from forca_core import vec
from forca_core.planning.arm_space import ArmSpace
from forca_core.planning.space import STEP

SPACE = ArmSpace(load_cell("twin", "gripper"))
CHAIN = SPACE.chain
HOME = (0.0, -1.7, 2.0, -1.87, -math.pi / 2, 0.0)
postures = st.tuples(
    *(
        st.floats(q - spread, q + spread)
        for q, spread in zip(HOME, (1.2, 0.5, 0.5, 0.6, 0.6, 3.0), strict=True)
    )
)


@given(postures, postures)
def test_reach_finds_a_pose_of_the_same_posture_without_flipping_a_joint(start, goal):
    assume(CHAIN.room(goal, frames := CHAIN.frames(goal))[0] > 0.05)
    found = SPACE.reach(start, frames[-1])
    position, rotation = CHAIN.frames(found)[-1]
    assert (
        math.dist(position, frames[-1][0]) + vec.norm(vec.turn_between(rotation, frames[-1][1]))
        < 1e-4
    )
    assert math.sin(found[2]) > 0 > math.sin(found[4])


@given(postures, postures)
def test_no_part_jumps_between_two_checked_joints(start, goal):
    path = SPACE.between(start, goal)
    parts = np.array(
        [[*CHAIN.corners(frames := CHAIN.frames(q)), frames[-1][0]] for q in path.tolist()]
    )
    assert np.linalg.norm(np.diff(parts, axis=0), axis=2).max() < 1.6 * STEP


@pytest.mark.parametrize("seed", [0, 1], ids=["empty", "carrying"])
def test_tours_among_things_touch_nothing_and_are_smooth(seed, tmp_path):
    spec = importlib.util.spec_from_file_location("planning", ROOT / "benchmarks" / "planning.py")
    spec.loader.exec_module(benchmark := importlib.util.module_from_spec(spec))
    found = benchmark.tour(seed, 7, tmp_path)
    assert found["outcome"].result == {"reached": 7, "refused": 0}
    assert len(found["planning"]) >= 2
    assert not found["collided"]
    recording = read_bag(found["outcome"].bag)
    velocity = recording.velocity[
        recording.index(next(e.time for e in recording.events if e.text == "tour")) :
    ]
    assert np.linalg.norm(velocity, axis=1).max() < 0.26
    assert np.linalg.norm(velocity[25:] - velocity[:-25], axis=1).max() / 0.05 < 3.0


def test_a_move_whose_straight_line_passes_the_base_goes_round(bench):
    cell = bench("surface", cell="workspace: {low: [-0.6, -0.6, -0.005]}")
    outcome = cell.run("""
        def run(robot):
            robot.move_to((0.1, 0.45, 0.35))
            robot.move_to((0.1, -0.45, 0.35))
            return robot.position
    """)
    assert outcome.result == pytest.approx((0.1, -0.45, 0.35), abs=0.001)
    assert np.linalg.norm(read_bag(outcome.bag).position[:, :2], axis=1).min() > 0.3


def test_the_same_seed_plans_the_same_path(bench):
    source = "def run(robot):\n    robot.move_to((0.45, -0.02, 0.06))\n    robot.move_to((0.45, 0.3, 0.36))"
    first, second = (read_bag(bench("pick-place").run(source).bag) for _ in range(2))
    assert any(event.kind == "detour" for event in first.events)
    assert np.array_equal(first.position, second.position)
