import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from forca_core.calibration.board import Board
from forca_core.calibration.hand_eye import fit_hand_eye
from forca_core.calibration.payload import fit_payload
from forca_core.calibration.pivot import fit_tip
from forca_core.calibration.samples import transforms
from forca_core.errors import BadInput
from forca_core.pose import Pose

DOWN = Rotation.from_euler("x", 180, degrees=True)
CENTRE, BIAS = np.array([0.01, -0.02, 0.07]), np.array([2, -1, 3, 0.05, -0.02, 0.01])
TIP = np.array([0.01, -0.005, 0.2])
LENS = (600.0, 605.0, 322.0, 238.0)


def turns(rng, count=12, degrees=(50, 50, 50)):
    return DOWN * Rotation.from_rotvec(rng.uniform(-1, 1, (count, 3)) * degrees, degrees=True)


def angle(a, b):
    return np.degrees(Rotation.from_matrix(a.rotation.T @ b.rotation).magnitude())


def weigh(rng, R, mass=1.2, centre=CENTRE):
    force = mass * R.inv().apply([0, 0, -9.81])
    noise = rng.normal(size=(len(R), 6)) * np.repeat([0.05, 0.002], 3)
    return np.hstack([force, np.cross(centre, force)]) + BIAS + noise


def touch(rng, R):
    positions = (0.5, 0.1, 0) - R.apply(TIP) + rng.normal(0, 0.0002, (len(R), 3))
    return list(map(Pose, positions, R.as_quat()))


def look(rng, R, mounting, noise=1.0):
    """Flange poses, views with 0.5 mm and 0.15° of noise on each axis, and the true camera."""
    flanges = list(
        map(Pose, rng.uniform(-0.1, 0.1, (len(R), 3)) + np.array([0.5, 0, 0.4]), R.as_quat())
    )
    on_hand = Pose((0.05, 0.02, 0.06), rng.normal(size=4))
    in_cell = Pose((0.8, 0.2, 0.1), rng.normal(size=4))
    (X_FH, X_WS), X_WF = transforms([on_hand, in_cell]), transforms(flanges)
    X_HS = np.linalg.inv(X_WF @ X_FH) @ X_WS
    X_CT = X_HS if mounting == "wrist" else np.linalg.inv(X_HS)
    wobble = Rotation.from_rotvec(rng.normal(0, 0.15 * noise, (len(R), 3)), degrees=True)
    positions = X_CT[:, :3, 3] + rng.normal(0, 0.0005 * noise, (len(R), 3))
    views = map(Pose, positions, (Rotation.from_matrix(X_CT[:, :3, :3]) * wobble).as_quat())
    return flanges, list(views), on_hand if mounting == "wrist" else in_cell


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(st.integers(0, 10_000), st.floats(0.8, 5))
def test_a_payload_is_found(seed, mass):
    R = turns(rng := np.random.default_rng(seed), 20, (70, 70, 70))
    fit = fit_payload(R.as_matrix(), weigh(rng, R, mass))
    assert fit.mass == pytest.approx(mass, rel=0.02)
    assert abs(fit.mass - mass) < 5 * fit.mass_uncertainty < 0.02
    assert fit.centre_of_mass == pytest.approx(CENTRE, abs=0.001)
    assert fit.force_bias == pytest.approx(BIAS[:3], abs=0.1)
    assert fit.torque_bias == pytest.approx(BIAS[3:], abs=0.005)
    assert fit.force_residual == pytest.approx(0.05 * 3**0.5, rel=0.4)


@pytest.mark.parametrize("configured", [0.2, 1.2, 2.0])
def test_a_robot_that_subtracts_a_payload_is_told_its_error(rng, configured):
    R, centre = turns(rng), (0, 0, 0.05)
    readings = weigh(rng, R) - weigh(rng, R, configured, centre) + BIAS
    fit = fit_payload(R.as_matrix(), readings, subtracted_mass=configured, subtracted_centre=centre)
    assert fit.mass_error == pytest.approx(1.2 - configured, abs=0.01)
    assert fit.centre_of_mass == pytest.approx(CENTRE, abs=0.002)


def rotated(wrenches, R):
    return np.hstack([R.apply(wrenches[:, :3]), R.apply(wrenches[:, 3:])])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda w, R: -w, "wrong sign"),
        (rotated, "base's frame"),
        (lambda w, R: rotated(w, R) * [-1, -1, 1, -1, -1, 1], "base's frame"),
        (lambda w, R: rotated(w, DOWN), r"180° about \(1"),
        (lambda w, R: rotated(w, Rotation.from_euler("z", 0.3)), "17° about"),
        (lambda w, R: 0 * w + BIAS, "subtracts a payload"),
        (lambda w, R: w + 8 * np.outer(np.arange(12) == 3, np.eye(6)[0]), "Repeat pose 4"),
        (lambda w, R: w + np.outer(np.arange(12) == 3, np.eye(6)[4]), "torques.*pose 4"),
        (lambda w, R: w * np.nan, "NaN"),
        (lambda w, R: w[:, :3], "six numbers"),
    ],
)
def test_a_wrong_wrench_is_named(rng, spoil, message):
    R = turns(rng)
    with pytest.raises(BadInput, match=message):
        fit_payload(R.as_matrix(), spoil(weigh(rng, R), R))


@given(st.integers(0, 10_000))
def test_the_tip_is_found(seed):
    rng = np.random.default_rng(seed)
    fit = fit_tip(touch(rng, turns(rng)))
    assert np.linalg.norm(fit.tip - TIP) < min(0.001, 6 * fit.uncertainty)
    assert fit.pivot == pytest.approx((0.5, 0.1, 0), abs=0.001)


def test_a_slipped_tip_is_named(rng):
    poses = touch(rng, turns(rng))
    poses[6] = poses[6].moved((0.015, 0, 0))
    with pytest.raises(BadInput, match="pose 7"):
        fit_tip(poses)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("mounting", ["fixed", "wrist"])
def test_a_camera_is_found_and_the_wrong_mounting_refused(mounting, seed):
    rng = np.random.default_rng(seed)
    flanges, views, camera = look(rng, turns(rng, 15, (30, 30, 60)), mounting)
    fit = fit_hand_eye(flanges, views, mounting)
    assert np.linalg.norm(fit.camera.position - camera.position) < min(0.002, 4 * fit.uncertainty)
    assert angle(fit.camera, camera) < 0.3
    assert fit.residual == pytest.approx(0.0005 * 3**0.5, rel=0.4)
    with pytest.raises(BadInput, match=f"They fit a {mounting} camera"):
        fit_hand_eye(flanges, views, "fixed" if mounting == "wrist" else "wrist")


def test_views_that_are_wrong_or_weak_are_refused(rng):
    flanges, views, _ = look(rng, turns(rng), "fixed")
    with pytest.raises(BadInput, match="at rest"):
        fit_hand_eye(flanges, views[::-1], "fixed")
    with pytest.raises(BadInput, match="at rest"):
        fit_hand_eye(flanges, views[:1] * len(views), "fixed")
    views[4] = views[4].moved((0, 0.06, 0))
    with pytest.raises(BadInput, match="pose 5"):
        fit_hand_eye(flanges, views, "fixed")
    with pytest.raises(BadInput, match="fix the camera only to"):
        fit_hand_eye(*look(rng, turns(rng, 6, (18, 18, 18)), "fixed", noise=8)[:2], "fixed")


@pytest.mark.parametrize(
    "solve",
    [
        lambda rng, R: fit_payload(R.as_matrix(), weigh(rng, R)),
        lambda rng, R: fit_tip(touch(rng, R)),
        lambda rng, R: fit_hand_eye(*look(rng, R, "wrist")[:2], "wrist"),
    ],
    ids=["payload", "tip", "camera"],
)
@pytest.mark.parametrize(
    ("count", "degrees", "message"),
    [
        (3, (50, 50, 50), "too few"),
        (12, (4, 4, 4), "too little.*Add poses"),
        (12, (80, 1, 1), "one axis.*Add poses"),
        (201, (50, 50, 50), "too many"),
    ],
)
def test_poses_that_cannot_tell_are_refused(rng, solve, count, degrees, message):
    with pytest.raises(BadInput, match=message):
        solve(rng, turns(rng, count, degrees))


def photograph(board, pose, distortion):
    """The print as a lens sees it, at twice the size and then reduced."""
    pixels, dpi = board.picture()
    fx, fy, cx, cy = LENS
    grid = (np.indices((960, 1280))[::-1].reshape(2, -1).T - 0.5) / 2
    K = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    rays = cv2.undistortPoints(grid[:, None], K, np.array(distortion))
    plane = np.column_stack([pose.rotation[:, :2], pose.position])
    on_print = cv2.perspectiveTransform(rays, np.linalg.inv(plane)) * dpi / 0.0254
    margin = (pixels.shape[1] - board.columns * board.square * dpi / 0.0254) / 2
    where = (on_print + margin - 0.5).reshape(960, 1280, 2).astype(np.float32)
    sharp = cv2.remap(cv2.blur(pixels, (5, 5)), where, None, cv2.INTER_LINEAR, borderValue=128)
    return cv2.resize(sharp, (640, 480), interpolation=cv2.INTER_AREA)


def test_the_printed_board_is_found_where_it_is():
    board, distortion = Board(), (0.15, -0.25, 0.003, -0.001, 0)
    pose = Pose((-0.02, -0.13, 0.5), Rotation.from_rotvec((0.4, -0.3, 0.3)).as_quat())
    image = photograph(board, pose, distortion)
    seen = board.find(image, LENS, distortion)
    assert len(seen.corners) == 24
    assert seen.pose.position == pytest.approx(pose.position, abs=0.0002)
    assert angle(seen.pose, pose) < 0.1
    with pytest.raises(BadInput, match="stray"):
        board.find(image, (600, 300, 322, 238))
    with pytest.raises(BadInput, match="0 markers"):
        board.find(0 * image, LENS)
    with pytest.raises(BadInput, match="7 columns"):
        Board(7, 5).find(image, LENS)
