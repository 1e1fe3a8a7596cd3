"""forca's maths on other people's recordings. The expected values are those of their SOURCES.md."""

import json
import math
import os

import cv2
import numpy as np
import pytest
import yaml
from helpers import DATA, needs_data
from PIL import Image
from scipy.spatial.transform import Rotation

from forca_core.arms import UR5E
from forca_core.calibration.board import Board
from forca_core.calibration.hand_eye import fit_hand_eye
from forca_core.errors import BadInput
from forca_core.kinematics import BASE, Chain
from forca_core.pose import Pose
from forca_core.vision.observation import deproject
from forca_core.vision.segmentation import STRIDE, Segmenter, coarse_normals

pytestmark = needs_data


def flange_in_base(joints):
    position, axes = Chain(0.0).frames(tuple(joints))[-1]
    return np.array(BASE) @ position, Rotation.from_matrix(np.array(BASE) @ np.array(axes).T)


def test_the_chain_is_that_of_the_ur5e_description():
    text = (DATA / "ur5e-description/default_kinematics.yaml").read_text()
    origins = [
        link for link in yaml.safe_load(text)["kinematics"].values() if isinstance(link, dict)
    ]
    for joints in np.random.default_rng(0).uniform(-3, 3, (10, 6)):
        position, R = np.zeros(3), Rotation.identity()
        for link, angle in zip(origins, joints, strict=True):
            position += R.apply([link["x"], link["y"], link["z"]])
            R *= Rotation.from_euler("xyz", [link["roll"], link["pitch"], link["yaw"]])
            R *= Rotation.from_euler("z", angle)
        ours, R_ours = flange_in_base(joints)
        assert ours == pytest.approx(position, abs=1e-6)
        assert R_ours.approx_equal(R, 1e-6)


def test_the_joint_limits_are_those_of_the_ur5e_description():
    text = (DATA / "ur5e-description/joint_limits.yaml").read_text()
    limits = yaml.safe_load(text.replace("!degrees", ""))["joint_limits"]
    for link in UR5E:
        assert math.degrees(link.limit) == pytest.approx(limits[link.joint]["max_position"])


def against_the_controller(recording):
    """Its tool's offset in our flange's frame, in mm, and the angle between them."""
    row = np.genfromtxt(DATA / "ur5e-rtde" / recording / "robot_data.csv", names=True)[0]
    position, R = flange_in_base(row[f"actual_q_{i}"] for i in range(6))
    pose = np.array([row[f"actual_TCP_pose_{i}"] for i in range(6)])
    turn = R.inv() * Rotation.from_rotvec(pose[3:])
    return 1000 * R.inv().apply(pose[:3] - position), math.degrees(turn.magnitude())


def test_two_real_arms_differ_from_ours_by_their_calibration_and_tool():
    offset, angle = against_the_controller("upright")
    assert (np.linalg.norm(offset), angle) == pytest.approx((1.565, 0.270), abs=0.005)
    offset, angle = against_the_controller("tool-down")
    assert offset == pytest.approx((3.4, 1.3, 149.9), abs=0.06)
    assert angle == pytest.approx(0.465, abs=0.005)


@pytest.fixture
def pairs():
    X = np.array(json.loads((DATA / "moveit-handeye/pose_samples.json").read_text()))
    return [
        list(map(Pose, side[:, :3, 3], Rotation.from_matrix(side[:, :3, :3]).as_quat()))
        for side in X.swapaxes(0, 1)
    ]


def test_a_real_fixed_camera_is_found(pairs):
    fit = fit_hand_eye(*pairs, "fixed")
    assert math.dist(fit.camera.position, (0.6595, -0.2500, 0.8303)) < 0.001
    expected = Rotation.from_quat((0.7666, 0.5601, -0.1798, -0.2573))
    assert expected.approx_equal(Rotation.from_quat(fit.camera.quaternion), 0.3, degrees=True)
    assert fit.residual == pytest.approx(0.0046, abs=0.0003)


def test_a_fixed_camera_is_not_taken_for_one_on_the_wrist(pairs):
    with pytest.raises(BadInput, match="They fit a fixed camera"):
        fit_hand_eye(*pairs, "wrist")


def test_a_real_board_is_found():
    image = np.array(Image.open(DATA / "moveit-handeye/test_charuco_board_detection.jpg"))
    board = Board(5, 7, 0.1971 / 7, 0.0176)
    lens = (590.697, 592.847, 322.331, 247.400), (0.15405, -0.24917, 0.00351, -0.00110, 0)
    pose, corners, _ = board.find(image, *lens)
    centre = pose.position + pose.rotation @ (2.5, 3.5, 0) * board.square
    assert len(corners) >= 22
    assert pose.position == pytest.approx((-0.0792, 0.0297, 0.3727), abs=0.001)
    assert centre == pytest.approx((0.0385, 0.0034, 0.3620), abs=0.001)


@pytest.mark.parametrize("objects", ["opaque", "transparent"])
@pytest.mark.parametrize(
    ("scene", "normal", "distance"),
    [
        ("080", (-0.029, -0.779, -0.626), 0.411),
        ("123", (-0.002, -0.694, -0.720), 0.512),
        ("130", (-0.001, -0.693, -0.721), 0.512),
    ],
)
def test_a_real_table_is_found_and_holes_are_no_points(scene, normal, distance, objects):
    os.environ["OPENCV_IO_ENABLE_OPENEXR"] = "1"  # OpenCV reads this once, at its first EXR.
    stem = DATA / "cleargrasp-d435" / f"000000{scene}-{objects}"
    depth = np.atleast_3d(cv2.imread(f"{stem}-depth-img.exr", cv2.IMREAD_UNCHANGED))[..., 0]
    color, holes, eye = np.array(Image.open(f"{stem}-rgb-img.jpg")), ~(depth > 0), np.zeros(3)
    points = deproject(depth * 1000, (921, 921, 642, 359), Pose(eye, (0, 0, 0, 1)))
    segmenter = Segmenter(points, color, holes, eye, 0.003)
    table, *_ = segmenter.planes(coarse_normals(points[::STRIDE, ::STRIDE], eye))
    assert table["normal"] @ normal / np.linalg.norm(normal) > math.cos(math.radians(1))
    assert -table["normal"] @ table["position"] == pytest.approx(distance, abs=0.003)
    assert all(np.linalg.norm(thing["position"]) > 0.2 for thing in segmenter.objects())
    assert holes.mean() > 0.08
    assert np.isnan(points[holes]).all() and not segmenter.labels[holes].any()
