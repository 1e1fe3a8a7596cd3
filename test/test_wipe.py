import numpy as np
import pytest

from forca_agent import library
from forca_core.config import PERIOD
from forca_sim.strokes import Strokes

PROGRAM = library.program_for("wipe", force=True)
STROKING = "follow(robot, path, force=PRESS, lift=HOVER)"


def red_pixels(cell):
    red, green, blue = np.moveaxis(cell.observe().frame.color.astype(float), -1, 0)
    return int(((red > 1.25 * green) & (blue > 0.85 * green)).sum())


def test_the_library_program_cleans_a_held_vase_and_the_camera_sees_it(bench):
    cell = bench("wipe", seed=0, sway=0.01)
    assert red_pixels(cell.cell) > 100
    outcome = cell.run()
    assert outcome.status == "completed", outcome.reason
    assert cell.truth["success"]
    assert cell.truth["removed"] == 1
    assert cell.truth["peak_force"] < 11
    assert red_pixels(cell.cell) == 0
    cell.cell.reset()
    assert red_pixels(cell.cell) > 100


def test_a_light_touch_takes_nothing_off(bench):
    cell = bench("wipe", seed=1)
    cell.run(PROGRAM.replace(STROKING, "follow(robot, path[:2], force=2.3); return"))
    assert cell.truth["strokes"] == 1
    assert cell.truth["removed"] == 0


def test_pressing_in_place_earns_nothing(bench):
    cell = bench("wipe", seed=1)
    pressing = "robot.probe(-normal, 0.06, force=6); robot.wait(3); return"
    cell.run(PROGRAM.replace(STROKING, pressing))
    assert cell.truth["peak_force"] > 5
    assert (cell.truth["removed"], cell.truth["contact_loss"]) == (0, 1)


def test_vision_alone_fails_on_a_held_vase(bench):
    cell = bench("wipe", seed=1, force=False, sway=0.01)
    assert cell.run().status != "refused"
    assert cell.truth["removed"] < 0.5


def scored(*phases):
    """Each phase is seconds, force, sliding speed, gap, and the tool's outward speed."""
    strokes = Strokes(1.5)
    for seconds, force, speed, gap, rising in phases:
        for _ in range(round(seconds / PERIOD)):
            strokes.add(force, speed * PERIOD, gap, rising * PERIOD)
    return strokes.figures()


STROKE = (2, 6, 0.02, 0, 0)
LIFT = (1, 0, 0.02, 0.02, 0.02)


@pytest.mark.parametrize(
    ("phases", "strokes", "loss"),
    [
        pytest.param([LIFT, STROKE, LIFT, STROKE, LIFT], 2, 0, id="a lift between strokes"),
        pytest.param([(1, 3, 0, 0, 0), LIFT, STROKE], 1, 0, id="a probe before a stroke"),
        pytest.param([STROKE, (0.1, 0, 0.02, 0.001, 0), STROKE], 1, 0, id="a brief flicker"),
        pytest.param([STROKE, (1, 0, 0.02, 0.003, 0.003), STROKE], 1, 0.2, id="a skip"),
        pytest.param([STROKE, (1, 0, 0.02, 0.02, 0), STROKE], 1, 0.2, id="the work drops away"),
        pytest.param([(0.5, 6, 0.02, 0, 0), LIFT, (0.5, 6, 0.02, 0, 0)], 1, 0.5, id="high hops"),
        pytest.param([STROKE, (1, 0, 0, 0, 0), STROKE], 1, 0.2, id="a loss while standing"),
        pytest.param(
            [(30, 6, 0, 0, 0), STROKE, (1, 0, 0.02, 0, 0), STROKE], 1, 0.2, id="padded with rest"
        ),
    ],
)
def test_the_scorer_tells_lifts_from_losses(phases, strokes, loss):
    assert scored(*phases)[:2] == (strokes, pytest.approx(loss))


def test_resting_does_not_dilute_excess_force():
    figures = scored((30, 6, 0, 0, 0), STROKE, (2, 12, 0.02, 0, 0))
    assert figures.excess_force == pytest.approx(0.5)


def test_nothing_is_felt_far_above_the_vases_foot(bench):
    cell = bench("wipe", seed=8048)
    source = """
        def run(robot):
            robot.move_to(Pose((0.4078, -0.1679, 0.2202), (0.644, 0.7031, 0.2921, 0.0751)))
            robot.move_by((-0.002, 0, -0.05), speed=0.04)
    """
    assert cell.run(source).status == "completed"
    assert cell.truth["peak_force"] == 0
