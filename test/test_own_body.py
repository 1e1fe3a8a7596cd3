import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from forca_cli.cell_file import load_cell
from forca_core.control.own_body import MARGIN, OwnBody, outline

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
    assert "the tool would hit the arm itself" in outcome.reason
    assert sampled_gap(cell.setup.cell, tuple(cell.cell.twin.data.qpos[:6])) > 0


def test_the_outline_reaches_the_corners_of_the_gripper_and_the_camera():
    rows = outline(CELL)
    for corner in ((0.073, 0.025, -0.075), (-0.062, -0.0745, -0.163), (0.055, 0, -0.01)):
        assert (np.linalg.norm(rows[:, :3] - corner, axis=1) - rows[:, 3]).min() < 1e-6
