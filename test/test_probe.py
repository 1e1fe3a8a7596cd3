import numpy as np
import pytest

from benchmarks.probe import DEFAULT, GOALS, probe
from benchmarks.rig import DOWN, Plate
from forca_core.goals import Probe


@pytest.mark.parametrize("stiffness", [1e3, 5e3, 5e4])
@pytest.mark.parametrize("seed", [3, 11], ids=["lag 25 ms", "lag 45 ms"])
def test_a_default_probe_finds_height_and_stiffness_gently(seed, stiffness):
    plate = Plate(seed, stiffness=stiffness)
    assert np.all(np.less(probe(plate, stiffness), GOALS))
    assert np.dot(plate.forces[-1], DOWN) == pytest.approx(DEFAULT.force, abs=0.7)


def test_a_probe_that_meets_nothing_says_so():
    plate = Plate(0)
    start = plate.state.position[2]
    touch = plate.perform(Probe(direction=DOWN, distance=0.01, force=3.0))
    assert not touch.touched
    assert start - touch.position[2] == pytest.approx(0.01, abs=0.0002)


@pytest.mark.parametrize(("seed", "lag"), [(3, 0.025), (11, 0.045)])
def test_the_lag_is_learnt_on_the_way_to_a_hard_surface(seed, lag):
    plate = Plate(seed, stiffness=1e5)
    plate.perform(DEFAULT)
    assert plate.controller.drive.lag == pytest.approx(lag, abs=0.003)


def test_a_probe_gives_way_to_a_surface_that_comes_on():
    assert probe(Plate(3, stiffness=3e3, sway=0.01), 3e3)[2] < 12
