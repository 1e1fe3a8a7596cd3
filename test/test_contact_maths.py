import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from forca_skills.program.contact import contact_skills
from forca_skills.program.contact.compliance import Compliance
from forca_skills.program.contact.detectors import EndStop, Impact
from forca_skills.program.contact.fits import fit_bar, fit_edge, fit_plane
from forca_skills.program.contact.location import Capsule, ContactLocator, gripper_shape
from forca_skills.program.readings import Tick

NOISE = 0.0002
rngs = st.integers(0, 2**32).map(np.random.default_rng)
GRIPPER = ContactLocator(gripper_shape(0.06))


def tick(time=0.0, position=(0, 0, 0), force=(0, 0, 0), torque=(0, 0, 0), quaternion=(0, 0, 0, 1)):
    state = {"position": position, "quaternion": quaternion, "force": force, "torque": torque}
    return Tick(state | {"time": time}, 0.0)


def placed(points, rng):
    """The points somewhere else, with noise; and the new origin and axes."""
    turn, origin = Rotation.random(rng=rng), rng.uniform(-1, 1, 3)
    noise = rng.normal(0, NOISE, np.shape(points))
    return turn.apply(points) + origin + noise, origin, turn.as_matrix().T


def assert_on_line(fit, origin, axis):
    assert np.linalg.norm(np.cross(fit.direction, axis)) < 4.5 * fit.angle_error
    assert np.linalg.norm(np.cross(fit.position - origin, axis)) < 4.5 * fit.error


@given(rngs)
def test_a_plane_and_its_edge_are_as_good_as_they_say(rng):
    face = [(0, 0.01, 0), (0.06, 0.01, 0), (0.03, 0.05, 0), (0, 0.04, 0)]
    side = [(0, 0, -0.004), (0.06, 0, -0.009)]
    points, origin, (x, _, z) = placed(face + side, rng)
    plane = fit_plane(points[:4], towards=z)
    assert np.linalg.norm(plane.direction - z) < 4.5 * plane.angle_error
    assert abs((plane.position - origin) @ z) < 4.5 * plane.error
    assert_on_line(fit_edge(points[:4], points[4:]), origin, x)


@settings(max_examples=12)
@given(rngs, st.floats(0.005, 0.02))
def test_a_bar_is_as_good_as_it_says(rng, radius):
    rings = [
        (radius * math.cos(a), radius * math.sin(a), z) for a in (0, 1.6, 3) for z in (0, 0.08)
    ]
    points, origin, (_, _, z) = placed(rings, rng)
    bar = fit_bar(points)
    assert_on_line(bar, origin, z)
    assert bar.radius == pytest.approx(radius, abs=0.001)


LINE = [(0.02 * i, 0, 0) for i in range(6)]
RING = [(0.01 * math.cos(a), 0.01 * math.sin(a), 0) for a in range(6)]


@pytest.mark.parametrize(
    ("attempt", "complaint"),
    [
        (lambda: fit_plane(LINE), "one plane"),
        (lambda: fit_plane(LINE[:2]), "at least 3"),
        (lambda: fit_plane([(0, 0, 0), (1, 0, 0), (0, 1, math.nan)]), "NaN"),
        (lambda: fit_plane(RING, noise=0), "noise"),
        (lambda: fit_edge(RING, [(0.02, 0, -0.01), (0.02, 0, -0.02)]), "one edge"),
        (lambda: fit_bar(LINE), "one bar"),
        (lambda: fit_bar(RING), "one bar"),
        (lambda: fit_bar(LINE, normals=[(0, 0, 1)] * 6), "one bar"),
        (lambda: fit_bar(RING, normals=[(0, 0, 1)]), "normals"),
        (lambda: Compliance((0, 0, 0)), "all zeros"),
        (lambda: Compliance((0, 0, 1), axis=(0, 0, 2)), "across axis"),
        (lambda: Compliance((0, 0, 1), speed=-1), "speed"),
        (lambda: ContactLocator([]), "no parts"),
    ],
)
def test_what_determines_nothing_is_refused(attempt, complaint):
    with pytest.raises(ValueError, match=complaint):
        attempt()


def test_only_the_fits_are_given_to_a_program_without_force():
    assert {"fit_plane", "fit_edge", "fit_bar"} <= contact_skills(force=False).keys()
    assert not {"move_compliantly", "locate_contact"} & contact_skills(force=False).keys()


@given(rngs, st.floats(0.05, 1))
def test_a_path_s_turn_is_measured_in_any_plane(rng, radius):
    angles = np.linspace(0, 0.1 / radius, 80)
    arc = radius * np.column_stack([np.sin(angles), 1 - np.cos(angles), 0 * angles])
    turn = Rotation.random(rng=rng)
    compliance = Compliance(turn.apply((1, 0, 0)))
    for index, point in enumerate(turn.apply(arc)):
        compliance.step(tick(index * 0.01, point))
    assert compliance.angle == pytest.approx(angles[-1], rel=0.02)


@given(rngs, st.floats(0, 18), st.floats(2500, 50e3))
def test_an_end_stop_is_found_behind_any_friction(rng, friction, stiffness):
    stop = EndStop()
    for x in np.arange(0, 0.03, 0.0001):
        force = min(friction, 30e3 * x) + 200 * x + stiffness * max(0, x - 0.02)
        stop.update(tick(x * 100, (x, 0, 0), rng.normal((force, 0, 0), 0.15)))
    assert 0.02 < stop.position[0] < 0.0216


def test_letting_go_is_no_impact():
    impact = Impact()
    assert not any(impact.update(tick(i * 0.01, force=(0, 0, -9 * (i < 5)))) for i in range(9))


@given(rngs, st.floats(-0.009, 0.009), st.floats(-0.07, 0), st.floats(4, 20))
def test_a_contact_lies_within_its_stated_error(rng, y, z, size):
    point, force = np.array([0.038, y, z]), size * np.array([1, *rng.uniform(-0.3, 0.3, 2)])
    error = rng.normal(0, 0.2, 3)
    torque = np.cross(point, force) + np.cross((0, 0, -0.18), error)
    turn = Rotation.random(rng=rng)
    spot = GRIPPER.locate(
        tick(0, (1, 2, 3), turn.apply(force + error), turn.apply(torque), turn.as_quat())
    )
    assert spot.explained
    assert math.dist(spot.position, turn.apply(point) + np.array([1, 2, 3])) < 4 * spot.error


def test_a_ball_tip_is_told_from_the_fingers_and_a_twist_is_not_explained():
    ball = Capsule("ball", (0, 0, -0.005), (0, 0, -0.005), 0.005)
    locator = ContactLocator([*gripper_shape(0.08, reach=0.06), ball], length=0.24)
    spot = locator.locate(tick(force=(0, 10, 0), torque=(0.05, 0, 0)))
    assert (spot.part, spot.explained) == ("ball", True)
    assert spot.certainty > 0.99
    assert spot.on_tool == pytest.approx((0, 0.005, -0.005), abs=0.001)
    assert not locator.locate(tick(force=(0, 10, 0), torque=(0.05, 0.5, 0))).explained


def test_a_force_that_sags_in_a_hitch_and_comes_back_is_no_end_stop():
    def found(force_at):
        stop = EndStop()
        for x in np.arange(0, 0.03, 0.0002):
            stop.update(Tick({"time": x, "position": (x, 0, 0), "force": (force_at(x), 0, 0)}, 0.0))
        return stop.position

    assert found(lambda x: 6.0 if 0.015 < x < 0.016 else 10.0) is None
    assert found(lambda x: 10.0 + 5e3 * max(0, x - 0.02))[0] == pytest.approx(0.0207, abs=0.0003)
