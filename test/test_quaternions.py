"""One contract for our own conversions and for tf_transformations', where that is installed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from forca_skills import quaternions


@pytest.fixture(scope="module", params=["built in", "tf_transformations"])
def conversions(request):
    if request.param == "built in":
        return quaternions.BUILT_IN
    pytest.importorskip("tf_transformations")
    return quaternions.by_tf_transformations()


@given(st.tuples(*[st.floats(-4, 4) | st.sampled_from([0, np.pi])] * 3))
def test_quaternions_are_xyzw_and_rotations_are_their_columns(conversions, rotvec):
    turn = Rotation.from_rotvec(rotvec)
    rotation = conversions.from_quaternion(tuple(turn.as_quat()))
    assert np.allclose(np.transpose(rotation), turn.as_matrix())
    assert abs(np.dot(conversions.to_quaternion(rotation), turn.as_quat())) == pytest.approx(1)
