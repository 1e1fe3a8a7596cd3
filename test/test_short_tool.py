import math

import pytest

from forca_core import vec
from forca_core.kinematics import Chain
from forca_sim.twin import ELBOW_UP

PAD = Chain(tool_length=0.03)
DOWN = ((0.0, -1.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 0.0, -1.0))


def room_with_the_tip_at(height, tilt):
    rotation = vec.compose(vec.from_rotvec((0.0, -math.radians(tilt), 0.0)), DOWN)
    joints = PAD.solve(ELBOW_UP, (0.55, 0.0, height), rotation)
    return PAD.room(joints, PAD.frames(joints))


@pytest.mark.parametrize("tilt", [0, 10])
def test_a_short_tool_reaches_the_table(tilt):
    assert room_with_the_tip_at(0.0, tilt)[0] > 0


@pytest.mark.parametrize(("height", "tilt"), [(-0.035, 0), (0.0, 45), (0.04, 90)])
def test_but_the_flange_never_does(height, tilt):
    left, cause = room_with_the_tip_at(height, tilt)
    assert left < 0
    assert "table" in cause
