"""What random wild programs have found, judged by the twin's true state."""

import itertools

import numpy as np
import pytest

from benchmarks import wild
from forca_core.control.shadows import with_hidden_parts

SMALL = f"workspace: {{low: {wild.LOW}, high: {wild.HIGH}}}"
# name: (the cell's file, the program's body, the highest force that it may reach)
FOUND = {
    "a dive into the robot's shadow": (
        None,
        "robot.move_by((0.06, 0.16, 0.08))\nfor tick in robot.servo(20): tick.command((0, 0, -1))",
        32,
    ),
    "a stop in a fast turn": (
        None,
        "robot.probe((0, 0, -1), 0.06, 24, 0.02)\n"
        "for tick in robot.servo(20): tick.command((0, 0, -0.004), angular=(0.2, 1, 0))",
        33,
    ),
    "a hard, slanted press at full speed": (
        None,
        "robot.probe((0, 0, -1), 0.06, 3, 0.02); robot.move_by((0, 0, -1e-4), max_force=9)\n"
        "for tick in robot.servo(20): tick.command((1, 0.4, 0), (-0.9, 0.9, -1.2), (-3.5, 1.3, -28))",
        31.5,
    ),
    "turning at a wall": (
        SMALL,
        "robot.move_to((0.52, 0.1, 0.16))\n"
        "for tick in robot.servo(20):\n"
        "    tick.command(angular=(1 if int(tick.time * 3) % 2 else -1, 0, 0))\n"
        "    if tick.time > 1: break",
        0,
    ),
    "yielding at a wall": (
        SMALL,
        "robot.move_to((0.52, 0.1, robot.position[2]))\n"
        "for tick in robot.servo(20): tick.command((0, -0.0002, -0.02))",
        32,
    ),
    "into the plate's side": (
        None,
        "top = robot.probe((0, 0, -1), 0.06).position[2]\n"
        "robot.move_by((0, 0, 0.03))\n"
        "robot.move_to((0.52, 0.4, top + 0.03))\n"
        "robot.move_to((0.52, 0.4, top - 0.03))\n"
        "for tick in robot.servo(20): tick.command((0, -1, 0))",
        33,
    ),
    "full speed to a stretched elbow": (
        None,
        "for tick in robot.servo(20): tick.command((1, 0, 0.3))",
        0,
    ),
}


@pytest.mark.parametrize("name", FOUND)
def test_no_limit_is_passed(bench, name):
    file, body, force = FOUND[name]
    cell = bench("surface", cell=file, stiffness=4000)
    witness = wild.Witness(cell.cell.twin)
    source = "def run(robot):\n    " + body.replace("\n", "\n    ")
    outcome = cell.run(source, progress=lambda phase, _: phase == "check" and witness.rows.clear())
    truth = witness.truth(cell.setup.cell)
    assert truth.travel > wild.MOVED, outcome.reason
    assert "edge" not in outcome.reason
    assert truth.violations == []
    assert 0.9 * force <= truth.plate_force <= force


def test_the_benchmarks_programs_pass_the_checks_and_move():
    for seed, ending, truth in itertools.islice(wild.rollouts(0), 2):
        assert truth and truth.travel > wild.MOVED and not truth.violations, (seed, ending)


def test_a_face_is_filled_to_its_rectangle_and_no_further():
    u, v = (each.ravel() for each in np.meshgrid(*[np.arange(0, 0.301, 0.01)] * 2))
    axes = np.array([[0.8, 0.6, 0], [0, 0, 1], [0.6, -0.8, 0]])
    face = np.column_stack([np.column_stack([u, v]) @ axes[:2], np.tile(axes[2], (len(u), 1))])
    hidden = (u > 0.1) & (v > 0.15)
    filled = with_hidden_parts(face[~hidden])
    added = filled[(~hidden).sum() :]
    assert np.linalg.norm(face[hidden, None] - filled, axis=2).min(axis=1).max() < 0.02
    assert np.linalg.norm(added[:, None] - face, axis=2).min(axis=1).max() < 0.015
