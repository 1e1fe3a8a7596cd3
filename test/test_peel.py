import numpy as np
import pytest

from forca_agent import library

PROGRAM = library.program_for("peel", force=True)


def pixels(cell):
    """How many show pale flesh, and how many a brown gouge."""
    red, green, blue = np.moveaxis(cell.observe().frame.color[280:].astype(float), -1, 0)
    pale = (green > 1.3 * blue) & (red > 1.2 * blue) & (green > red)
    return int(pale.sum()), int(((red > 1.5 * green) & (green > 2 * blue)).sum())


def test_the_library_program_peels_a_strip_that_the_camera_sees(bench):
    cell = bench("peel", seed=1)
    assert pixels(cell.cell) == (0, 0)
    outcome = cell.run()
    assert outcome.status == "completed", outcome.reason
    assert cell.truth["success"]
    assert cell.truth["contact_loss"] == cell.truth["excess_force"] == 0
    assert pixels(cell.cell)[0] > 300


@pytest.mark.parametrize(("force", "gouged"), [(3, 0), (9.5, 1)])
def test_too_little_force_skips_and_too_much_gouges(bench, force, gouged):
    cell = bench("peel", seed=1)
    cell.run(PROGRAM.replace("-PRESS * UP", f"-{force} * UP"))
    assert cell.truth["peeled"] < 0.05
    assert cell.truth["gouged"] == pytest.approx(gouged, abs=0.05)
    assert (pixels(cell.cell)[1] > 300) == gouged


def test_a_blade_held_along_the_stroke_does_not_cut(bench):
    cell = bench("peel", seed=1)
    cell.run(PROGRAM.replace("-UP, across)", "-UP, along)"))
    assert cell.truth["strokes"] == 1
    assert cell.truth["peeled"] == 0


def test_the_camera_cannot_see_the_bumps(bench):
    smooth, bumpy = (bench("peel", bumps=bumps).cell.observe().frame for bumps in (0, 0.003))
    assert np.array_equal(smooth.depth_mm, bumpy.depth_mm)
    assert np.array_equal(smooth.color, bumpy.color)


def test_vision_alone_skips_or_gouges(bench):
    cell = bench("peel", seed=3, force=False)
    assert cell.run().status == "completed"
    assert 0 < cell.truth["peeled"] < 0.7
