import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from forca_cli.cell_file import load_cell
from forca_core import vec
from forca_core.control.arm import Arm
from forca_core.control.own_body import MARGIN, OwnBody, outline
from forca_core.errors import Halt, OutOfBounds
from forca_core.goals import Load
from forca_core.planning.clearance import Clearance, Obstacles
from forca_core.vision.surroundings import Surroundings

CELL = load_cell("twin")
ANGLES = st.tuples(*[st.floats(-3.1, 3.1)] * 6)


def sampled_gap(config, joints):
    """Between the tool's spheres and points along the base, the upper arm and the forearm."""
    position, rotation = config.chain.frames(joints)[-1]
    rows = outline(config)
    centres = position + rows[:, :3] @ rotation
    return min(
        (cdist(np.linspace(a, b, 200), centres) - rows[:, 3]).min() - thickness
        for a, b, thickness in config.chain.segments(joints)[:5]
    )


@given(ANGLES, ANGLES, st.floats(0, 0.1))
def test_the_gap_is_never_too_large(joints, way, step):
    body = OwnBody(CELL)
    assert body.gap(joints, CELL.chain.frames(joints)) + MARGIN == pytest.approx(
        sampled_gap(CELL, joints), abs=0.002
    )
    near = tuple(np.add(joints, step * np.array(way)).tolist())
    assert body.gap(near, CELL.chain.frames(near)) + MARGIN <= sampled_gap(CELL, near) + 1e-9


@pytest.mark.parametrize(
    "turn",
    [
        "for tick in robot.servo(20): tick.command(angular=(-1, 0, 0.1))",
        "for k in range(10): robot.move_to(Pose.facing(robot.position, (0, -math.sin(0.3 * k), "
        "-math.cos(0.3 * k)), (0, math.cos(0.3 * k), -math.sin(0.3 * k))), max_force=10)",
    ],
)
def test_a_turn_ends_before_the_tool_meets_the_arm(bench, turn):
    cell = bench("pick-place")
    source = f"""
        import math
        def run(robot):
            robot.move_to(Pose.facing((0.45, 0, 0.45), (0, 0, -1), (0, 1, 0)))
            {turn}
    """
    outcome = cell.run(source)
    assert "would hit the arm itself" in outcome.reason
    assert sampled_gap(cell.setup.cell, tuple(cell.cell.twin.data.qpos[:6])) > 0


def test_the_outline_reaches_the_corners_of_the_gripper_and_the_camera():
    rows = outline(CELL)
    for corner in ((0.073, 0.025, -0.075), (-0.062, -0.0745, -0.163), (0.055, 0, -0.01)):
        assert (np.linalg.norm(rows[:, :3] - corner, axis=1) - rows[:, 3]).min() < 1e-6


def test_being_past_one_limit_is_no_licence_to_pass_another():
    near_its_end = 6.23
    arm = Arm(CELL, (0, -1.19, 1.55, -0.01, -2.42, near_its_end))
    with pytest.raises(OutOfBounds, match="the arm itself"):
        arm.line(vec.add(arm.position, (0, 0, 0.15)), arm.rotation)
    with pytest.raises(Halt, match="the arm itself"):
        for _ in range(1500):
            arm.advance((0.0, 0.0, 0.05), vec.ZERO)


def test_a_load_counts_as_part_of_the_tool():
    joints, body = (0, -0.733, 1.929, 2.561, 1.515, 0.41), OwnBody(CELL)
    frames = CELL.chain.frames(joints)
    empty = body.gap(joints, frames)
    body.carry(Load(spheres=[(0, 0, 0.04, 0.04)]).spheres)
    assert body.gap(joints, frames) < min(empty, 0) - 0.04


def test_the_guard_allows_what_the_planner_calls_free():
    clearance = Clearance(CELL, Obstacles(Surroundings(CELL)), 0.0, [])
    closed_fingers_pass = (0, -0.793, 2.411, 2.826, 1.349, -1.081)
    poses = [closed_fingers_pass, *np.random.default_rng(0).uniform(-3, 3, (500, 6)).tolist()]
    free = np.array(poses)[clearance.of(poses, hidden=False) > 0.008].tolist()
    assert len(free) > 100
    assert all(OwnBody(CELL).gap(pose, CELL.chain.frames(pose)) > 0 for pose in free)
