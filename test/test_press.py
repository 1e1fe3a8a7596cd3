import math

import numpy as np
import pytest

from benchmarks.press import Tuning, rms, stroke
from benchmarks.rig import DOWN, Plate
from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Halt
from forca_core.goals import Servo, Setpoint
from forca_core.skills.ringing import Ringing


def slide(plate, seconds, force=6.0, velocity=(0.03, 0, 0), direction=DOWN):
    """The true forces of a stretch of pressing, commanded at 100 Hz."""
    start = len(plate.forces)
    for _ in range(round(seconds * 100)):
        plate.controller.follow(Setpoint(velocity=velocity, press=vec.scale(direction, force)))
        for _ in range(5):
            plate.tick()
    return np.array(plate.forces[start:])


def landed(seed=1, force=6.0, **conditions):
    plate = Plate(seed, **conditions)
    plate.hover(0.001)
    plate.start(Servo(rate=100))
    slide(plate, 1.2, force, vec.ZERO)
    return plate


@pytest.mark.parametrize("stiffness", [1e3, 2e4, 1e5])
@pytest.mark.parametrize("seed", [3, 11], ids=["lag 25 ms", "lag 45 ms"])
def test_case_4_one_setting_lands_and_settles_on_soft_and_hard(seed, stiffness):
    plate, hard = landed(seed, 10.0, stiffness=stiffness), stiffness > 5e4
    assert np.max(np.array(plate.forces) @ DOWN) < (18 if hard else 12)
    assert slide(plate, 1.5, 10.0)[250:] @ DOWN == pytest.approx(10, abs=1.6 if hard else 1.2)
    # On hard things the estimate errs high on purpose.
    assert 0.6 < plate.controller.rig.stiffness / stiffness < (2 if hard else 1.4)


@pytest.mark.parametrize("force", [1.5, 28.0])
def test_light_and_heavy_forces_hold_over_bumps(force):
    plate = landed(force=force, stiffness=3e3, bumps=0.001, friction=0.1)
    assert slide(plate, 2, force)[250:] @ DOWN == pytest.approx(force, abs=0.6)


def test_it_beats_tuned_admittance_on_bumps():
    conditions = {"stiffness": 1e4, "bumps": 0.003}
    tuned = Tuning(gain=0.0045, smoothing=0.0)
    assert rms(stroke(2, **conditions)[0]) < 0.3 * rms(stroke(2, tuned, **conditions)[0])


@pytest.mark.parametrize("stiffness", [1e3, 3e3])
def test_a_swaying_surface_is_met_softly_and_followed(stiffness):
    pressing, norms = stroke(2, stiffness=stiffness, sway=0.01)
    assert norms.max() < 10
    assert pressing == pytest.approx(6, abs=1.5)


@pytest.mark.parametrize(("before", "after"), [(1e3, 1e4), (1e4, 1e3)])
def test_a_change_of_stiffness_is_learnt(before, after):
    plate = landed(11, stiffness=before, bumps=0.001)
    slide(plate, 0.5)
    plate.twin.model.pair("pair0").solref[0] *= after / before
    plate.twin.world.scene._level += 6 / after - 6 / before
    assert np.max(slide(plate, 3.5) @ DOWN) < 18
    assert slide(plate, 1) @ DOWN == pytest.approx(6, abs=1.2)


def test_the_direction_may_turn():
    plate = landed(stiffness=3e3)
    for angle in np.linspace(0, 0.4, 150):
        direction = (math.sin(angle), 0.0, -math.cos(angle))
        assert slide(plate, 0.01, direction=direction) @ direction == pytest.approx(6, abs=1)


def test_case_5_lost_contact_is_reported_and_regained_without_a_spike():
    plate = landed(stiffness=5e3)
    plate.twin.world.scene._level -= 0.012
    forces = slide(plate, 1.5) @ DOWN
    assert forces.max() < 9
    assert forces[-100:] == pytest.approx(6, abs=1)
    assert "lost the surface" in plate.controller.events[0].text


def test_case_5_past_the_edge_the_tool_stops_instead_of_diving():
    plate = landed(stiffness=5e3)
    height = plate.state.position[2]
    plate.twin.world.scene._level -= 0.04
    with pytest.raises(Halt, match="lost the surface"):
        slide(plate, 3)
    assert height - plate.state.position[2] < 0.022


def test_case_5_a_slippery_slope_does_not_lead_the_tool_astray():
    plate = landed(force=4.0, bumps=0.003, friction=0.02)
    start = plate.state.position
    slide(plate, 2, 4.0, vec.ZERO)
    assert plate.state.position == pytest.approx(start, abs=0.0003)


def test_growing_oscillation_is_stopped_and_described():
    ringing = Ringing()
    with pytest.raises(Halt, match=r"8 Hz by ±\d"):
        for time in np.arange(0, 0.5, PERIOD):
            ringing.watch(6 + 4 * math.exp(time) * math.sin(math.tau * 8 * time), 6.0, time)


def test_the_library_program_slides_without_loss(bench):
    surface = bench("surface", seed=2, bumps=0.003)
    assert surface.run().status == "completed"
    assert surface.truth["contact_loss"] == 0
    assert surface.truth["peak_force"] < 13  # The norm: uphill, 6 N down is 8.7 N in all.
