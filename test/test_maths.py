import math

import numpy as np
import pytest
from helpers import DATA, needs_data
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from forca_core import vec
from forca_core.kinematics import BASE, Chain, inverse_jacobian, tip_twist
from forca_core.metrics import measure
from forca_core.pose import Pose
from forca_skills.frames import DRIVERS_STATIC, arm_links

angles = st.floats(-3, 3)
joints = st.tuples(*[angles] * 6)
rotvecs = st.tuples(*[st.floats(-1.8, 1.8)] * 3)


@given(rotvecs, rotvecs)
def test_rotations_agree_with_scipy(a, b):
    A, B = vec.from_rotvec(a), vec.from_rotvec(b)
    expected = Rotation.from_rotvec(a) * Rotation.from_rotvec(b)
    assert np.allclose(np.array(vec.compose(A, B)).T, expected.as_matrix())
    assert Rotation.from_quat(vec.to_quaternion(vec.compose(A, B))).approx_equal(expected, 1e-7)
    assert np.allclose(vec.compose(vec.from_rotvec(vec.turn_between(A, B)), A), B, atol=1e-7)


@pytest.mark.parametrize(
    ("degrees", "in_base"),
    [
        ((0, 0, 0, 0, 0, 0), (-0.8172, -0.2329, 0.0628)),
        ((0, -90, 0, -90, 0, 0), (0, -0.2329, 1.0794)),
        ((0, -90, 90, -90, -90, 0), (-0.4919, -0.1333, 0.4879)),
    ],
)
def test_the_flange_is_where_the_ur5e_description_puts_it(degrees, in_base):
    position, _ = Chain(0.0).frames(tuple(np.radians(degrees)))[-1]
    assert vec.rotate(BASE, position) == pytest.approx(in_base, abs=1e-4)


@needs_data
def test_kinematics_match_a_real_arm():
    row = np.genfromtxt(DATA / "ur5e-rtde/upright/robot_data.csv", names=True)[0]
    position, _ = Chain(0.0).frames(tuple(row[f"actual_q_{i}"] for i in range(6)))[-1]
    reported = [row[f"actual_TCP_pose_{i}"] for i in range(3)]
    assert math.dist(vec.rotate(BASE, position), reported) == pytest.approx(0.001565, abs=5e-5)


@given(joints, joints)
def test_the_jacobian_is_the_derivative_of_the_pose(q, speeds):
    chain = Chain(0.18)
    frames, later = chain.frames(q), chain.frames(tuple(np.add(q, np.multiply(speeds, 1e-7))))
    linear, angular = tip_twist(frames, speeds)
    assert np.subtract(later[-1][0], frames[-1][0]) / 1e-7 == pytest.approx(linear, abs=1e-4)
    assert np.divide(vec.turn_between(frames[-1][1], later[-1][1]), 1e-7) == pytest.approx(
        angular, abs=1e-4
    )
    assume(np.abs(inverse := inverse_jacobian(frames)).max() < 1e3)
    assert inverse @ (*linear, *angular) == pytest.approx(speeds, abs=1e-6)


@given(joints)
def test_inverse_kinematics_finds_the_nearby_solution(q):
    chain = Chain(0.18)
    assume(np.abs(inverse_jacobian(chain.frames(q))).max() < 15)
    assert chain.solve(tuple(np.add(q, 0.02)), *chain.frames(q)[-1]) == pytest.approx(q, abs=1e-6)


@given(joints)
def test_the_tf_tree_leads_to_the_flange(q):
    parents = {
        child: rest
        for *rest, child in (
            (a, p, R, b) for a, b, p, R in arm_links(q, Chain(0.0)) + DRIVERS_STATIC
        )
    }
    frame, position, rotation = "tool0", vec.ZERO, vec.IDENTITY
    while frame != "world":
        frame, p, R = parents[frame]
        position, rotation = vec.add(p, vec.rotate(R, position)), vec.compose(R, rotation)
    expected = Chain(0.0).frames(q)[-1]
    assert np.allclose(position, expected[0])
    assert np.allclose(rotation, expected[1])


def test_facing_points_the_tool_and_refuses_nonsense():
    pose = Pose.facing((1, 2, 3), approach=(0, 0, -2), opening=(0, 1, 0.3))
    assert np.allclose(pose.rotation[:, [0, 2]].T, [(0, 1, 0), (0, 0, -1)])
    with pytest.raises(ValueError, match="parallel"):
        Pose.facing((0, 0, 0), (0, 0, 1), (0, 0, -1))
    with pytest.raises(ValueError, match="position must be 3 numbers"):
        Pose((1, 2), (0, 0, 0, 1))


def test_only_long_spells_between_first_and_last_contact_are_losses():
    time = np.arange(0, 12, 0.002)
    force = np.where((time > 1) & (time < 11), 6.0, 0.0)
    force[(time > 2) & (time < 2.1)] = 0
    force[(time > 4) & (time < 5)] = 1
    force[(time > 6) & (time < 6.5)] = 12
    metrics = measure(time, force, [(0, 12)])
    assert (metrics.contact_loss, metrics.excess_force) == pytest.approx((0.1, 0.05), abs=0.001)
    assert metrics.peak_force == 12
    assert measure(time, force, [(0, 4.5), (4.6, 12)]).contact_loss == 0
