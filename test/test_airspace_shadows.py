import numpy as np
import pytest

from forca_cli.options import prepare
from forca_core.pose import Pose
from forca_core.vision.airspace import Airspace
from forca_core.vision.observation import Frame, Observation


@pytest.mark.parametrize(
    ("right_mm", "depth", "stays"),
    [(500, 0.4, False), (500, 0.6, True), (800, 0.4, True)],
    ids=["before a shadow's edge", "within the shadow", "a thin thing that gives no depth"],
)
def test_what_has_gone_is_forgotten_even_beside_an_edge(right_mm, depth, stays):
    depth_mm = np.full((96, 128), 800, np.uint16)
    depth_mm[:, 54:74], depth_mm[:, 74:] = 0, right_mm
    frame = Frame(0.0, np.zeros((96, 128, 3), np.uint8), depth_mm, (100.0, 100.0, 64.0, 48.0))
    camera, labels = Pose.facing((0, 0, 1), (1, 0, 0), (0, -1, 0)), np.zeros((96, 128), np.uint8)
    airspace = Airspace(prepare("air-pick", fast=True).cell)
    airspace.obstacles = np.array([[depth, 0, 1, 0, 0, 0]], np.float32)
    airspace.add(Observation(frame, camera, labels, {}, np.zeros((0, 6), np.float32), 0.003))
    assert len(airspace.obstacles) == stays
