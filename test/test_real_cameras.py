"""What real cameras send, and the twin's do not."""

import cv2
import numpy as np
import pytest
from real_cells import write_cell

from forca_cli.cell_file import load_cell
from forca_skills import frames, wire
from forca_skills.lens import Exposure

SHAPE, LENS = (480, 848), (425.0, 425.0, 424.0, 240.0)
BARREL = (-0.055, 0.065, 0.0, 0.0, -0.021)
"""About what a D455's colour lens has."""
IMAGE, INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
COLOR, DEPTH = np.zeros((*SHAPE, 3), np.uint8), np.full(SHAPE, 900, np.uint16)


def changed(data, kind, **fields):
    message = wire.decode(data, kind)
    vars(message).update(fields)
    return bytes(wire.typestore().serialize_cdr(message, kind))


def exposure(color=COLOR, depth=DEPTH, encoding="rgb8", **info):
    return Exposure(
        changed(wire.image(1.0, color), IMAGE, encoding=encoding),
        wire.image(1.0, depth),
        changed(wire.camera_info(1.0, SHAPE, LENS), INFO, **info),
    )


@pytest.mark.parametrize("ray", [(0.6, 0.2, 1.0), (-0.7, -0.3, 1.0)])
def test_a_distorted_spot_ends_up_where_a_pinhole_would_see_it(ray):
    fx, fy, cx, cy = LENS
    matrix, still = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.zeros(3)
    seen = cv2.projectPoints(np.array([ray]), still, still, matrix, np.array(BARREL))[0].ravel()
    spot = np.hypot(*(np.indices(SHAPE)[::-1] - seen[:, None, None])) < 8
    color, depth = COLOR.copy(), DEPTH.copy()
    color[spot], depth[spot] = 255, 600
    frame = exposure(color, depth, d=np.array(BARREL)).raw_and_rectified()[1]
    true = (fx * ray[0] + cx, fy * ray[1] + cy)
    assert abs(seen[0] - true[0]) > 2
    for found in (frame.color[..., 0] > 127, frame.depth_mm == 600):
        assert np.argwhere(found).mean(axis=0)[::-1] == pytest.approx(true, abs=0.5)
    assert set(np.unique(frame.depth_mm)) <= {0, 600, 900}


def test_bgr_is_read_as_rgb():
    blue_first = np.full((*SHAPE, 3), (1, 2, 3), np.uint8)
    assert exposure(blue_first, encoding="bgr8").raw_and_rectified()[1].color[0, 0].tolist() == [
        3,
        2,
        1,
    ]


@pytest.mark.parametrize(
    ("odd", "named"),
    [
        ({"encoding": "yuv422_yuy2"}, "sends yuv422_yuy2"),
        ({"depth": DEPTH[:240]}, "not aligned"),
        ({"k": np.zeros(9)}, "no focal length"),
        ({"d": np.ones(4), "distortion_model": "equidistant"}, "equidistant"),
    ],
)
def test_a_frame_that_cannot_be_used_says_why(odd, named):
    with pytest.raises(ValueError, match=named):
        exposure(**odd).raw_and_rectified()[1]


@pytest.mark.parametrize(("file", "wrist"), [({}, True), ({"wrist_camera": "none"}, False)])
def test_every_static_frame_hangs_from_world(tmp_path, file, wrist):
    cell = load_cell(str(write_cell(tmp_path, **file)))
    links = frames.DRIVERS_STATIC + frames.mounts(cell) + frames.wrist_driver_static(cell)
    links += frames.arm_links((0.0,) * 6, cell.chain)
    parents, children = ({link[i] for link in links} for i in (0, 1))
    assert parents - children == {wire.WORLD}
    assert (wire.CAMERA_FRAMES["wrist"] in children) == wrist
