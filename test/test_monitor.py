import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forca_cli.cell_file import load_cell
from forca_core.config import PERIOD
from forca_core.errors import Rejected
from forca_core.kinematics import Chain
from forca_core.monitor import Monitor
from forca_core.state import Problem

CELL = load_cell("twin", "gripper")
DOWN = (0, -1.57, 1.57, -1.57, -1.57, 0)
BIAS = np.array([1.0, -2.0, 0.5, 0.05, 0.0, -0.02])


class Sensor:
    """A resting arm whose tip pushes with `force`."""

    def __init__(self):
        self.monitor, self._ticks = Monitor(CELL), itertools.count(1)
        self._rng = np.random.default_rng(0)

    def feed(self, q, force=(0, 0, 0), frame="tool0", samples=110):
        R = np.array(Chain(0.0).frames(q)[-1][1]).T
        weight, reaction = R.T @ (0, 0, -9.81 * CELL.tool.mass), -R.T @ force
        torque = np.cross(CELL.tool.centre_of_mass, weight) + np.cross(
            (0, 0, CELL.tool.length), reaction
        )
        wrench = (np.r_[weight + reaction, torque] + BIAS).reshape(2, 3)
        wrench = wrench @ R.T * (-1, -1, 1) if frame == "base" else wrench
        for _ in range(samples):
            noisy = tuple(wrench.ravel() + self._rng.normal(size=6) * 1e-4)
            state = self.monitor.step(next(self._ticks) * PERIOD, q, (0,) * 6, noisy, frame)
        return state


@pytest.fixture
def sensor():
    return zeroed()


def zeroed():
    sensor = Sensor()
    sensor.feed(DOWN)
    sensor.monitor.zero(known_free=True)
    sensor.monitor.events.clear()
    return sensor


@given(
    st.tuples(*[st.floats(-3, 3)] * 6),
    st.tuples(*[st.floats(-20, 20)] * 3),
    st.sampled_from(["tool0", "tool0_controller", "base"]),
)
def test_one_zero_gives_the_force_at_the_tip_in_any_orientation(q, force, frame):
    state = zeroed().feed(q, force, frame, samples=50)
    assert state.force == pytest.approx(force, abs=0.01)
    assert state.torque == pytest.approx((0, 0, 0), abs=0.01)


def test_contact_is_reported_once_each_way(sensor):
    for force in (0.0, 1.2, 3.0, 1.2, 3.0, 0.2):
        sensor.feed(DOWN, (0, 0, -force))
    assert [event.kind for event in sensor.monitor.events] == ["touch", "release"]


def test_zeroing_is_refused_in_contact(sensor):
    sensor.feed(DOWN, (0, 0, -4))
    with pytest.raises(Rejected, match="in contact"):
        sensor.monitor.zero(known_free=False)
    assert sensor.feed(DOWN, (0, 0, -4)).force[2] == pytest.approx(-4, abs=0.01)


def test_small_zeros_cannot_add_up_to_hide_a_force(sensor):
    sensor.feed(DOWN, (0, 0, -1))
    sensor.monitor.zero(known_free=False)
    assert not sensor.feed(DOWN, (0, 0, -2)).in_contact
    with pytest.raises(Rejected, match="in contact"):
        sensor.monitor.zero(known_free=False)


@pytest.mark.parametrize(
    ("joints", "wrench", "frame", "problem"),
    [
        (DOWN, (math.nan, 0, 0, 0, 0, 0), "tool0", Problem.WRENCH_NOT_FINITE),
        ((math.inf, *DOWN[1:]), (1, 0, 0, 0, 0, 0), "tool0", Problem.JOINTS_NOT_FINITE),
        (DOWN, (1, 0, 0, 0, 0, 0), "ft_frame", Problem.WRENCH_FRAME),
        (DOWN, (1, 0, 0, 0, 0, 0), "tool0", Problem.WRENCH_FROZEN),
    ],
)
def test_bad_data_is_marked_and_leaves_no_trace(sensor, joints, wrench, frame, problem):
    states = [sensor.monitor.step(1.0, joints, (0,) * 6, wrench, frame) for _ in range(25)]
    assert states[-1].problem == problem
    recovered = sensor.feed(DOWN)
    assert not recovered.problem
    assert recovered.force == pytest.approx((0, 0, 0), abs=0.01)
