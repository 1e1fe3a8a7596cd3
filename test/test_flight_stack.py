"""A flight stack's messages, their resampling, the hover check, and a real aerial cell's file."""

import math
from argparse import Namespace

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.serialization import deserialize_message
from real_cells import AIR_STAND_IN, write_cell
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from forca_agent import person
from forca_cli.cell_file import load_cell
from forca_cli.graph.plan import plan
from forca_cli.main import main
from forca_cli.options import prepare
from forca_core.airframe import JOINT_NAMES, posture
from forca_core.config import PERIOD, Flight
from forca_core.doctor.hover import judge_hover
from forca_core.errors import BadInput
from forca_core.observer import Observer
from forca_core.state import Problem
from forca_sim.air.twin import AerialTwin
from forca_sim.world import World
from forca_skills import topics
from forca_skills.flight_sampler import FlightSampler, Odometry
from forca_skills.links import FlightLink

CELL = load_cell("air-stand-in")
FRAMES = ("odom", "base_link")
JOINTS = (1.0, -2.0, 1.5, 2.0, 0.1, -0.05, 0.3, -0.2, 0.4, 0.5)
SPEEDS = tuple(0.1 * k for k in range(1, 11))


def xyz(vector):
    return vector.x, vector.y, vector.z


@pytest.mark.parametrize("frames", [FRAMES, ("w", "fcu"), ("uav1/world", "uav1/base_frd1")])
def test_the_bytes_are_those_of_the_real_messages(frames):
    flight = CELL.aerial.model_copy(update={"world_frame": frames[0], "base_frame": frames[1]})
    link, sent = FlightLink(CELL.model_copy(update={"flight": flight})), {}

    def send(topic, _, data):
        sent[topic] = data

    link.send_joints(send, 5_000_000_007, JOINTS, SPEEDS)
    link.send_wrench(send, 5_000_000_007, (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.7), "base_link")
    link.send_command(send, 5_000_000_007, JOINTS)
    turn = Rotation.from_euler("ZXY", JOINTS[3:6])
    odometry = deserialize_message(sent[topics.ODOMETRY], OdometryMessage)
    setpoint = deserialize_message(sent[topics.POSE_SETPOINT], PoseStamped)
    for header, pose in ((odometry.header, odometry.pose.pose), (setpoint.header, setpoint.pose)):
        assert (header.stamp.sec, header.stamp.nanosec, header.frame_id) == (5, 7, frames[0])
        assert xyz(pose.position) == JOINTS[:3]
        assert Rotation.from_quat([*xyz(pose.orientation), pose.orientation.w]).approx_equal(turn)
    assert odometry.child_frame_id == frames[1]
    assert turn.apply(xyz(odometry.twist.twist.linear)) == pytest.approx(SPEEDS[:3])
    assert xyz(odometry.twist.twist.angular) == SPEEDS[3:6]
    arm = deserialize_message(sent[topics.ARM_JOINTS], JointState)
    assert (*arm.name, *arm.position, *arm.velocity) == JOINT_NAMES + JOINTS[6:] + SPEEDS[6:]
    thrust = deserialize_message(sent[topics.THRUST], WrenchStamped)
    assert xyz(thrust.wrench.force) + xyz(thrust.wrench.torque) == (1, 2, 3, 4, 5, 6)
    assert thrust.header.frame_id == frames[1]
    assert deserialize_message(sent[topics.THROTTLE], Float64).data == 0.7
    assert (
        tuple(deserialize_message(sent[topics.ARM_COMMANDS], Float64MultiArray).data) == JOINTS[6:]
    )


def fly(stamps, *, without=None, predicts=True, **changes):
    """Heading along y at 0.5 m/s. From 0.1 s on, a stream is missing or the odometry is changed."""
    sampler, samples = FlightSampler(CELL.aerial), []
    for time in stamps:
        late = time > stamps[0] + 0.1
        for name, values in (
            ("arm", ((*posture(0.0), 0.0), (0.0,) * 4)),
            ("thrust", ((0.0, 0.0, 38.0 + math.sin(time), 0.0, 0.0, 0.0), "base_link")),
            ("throttle", (0.6,)),
        ):
            if not (late and name == without):
                getattr(sampler, f"hear_{name}")(*values)
        heading = (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5))
        odometry = Odometry(time, FRAMES, (0.0, 0.5 * time, 1.0), heading, (0.5, 0, 0), (0, 0, 0))
        samples += sampler.hear_odometry(odometry._replace(**changes) if late else odometry)
        while predicts and sampler.lead < math.inf:
            samples.append(sampler.next())
    return samples


@pytest.mark.parametrize("rate", [100, 120, 200, 250, 333, 500, 1000])
def test_odometry_at_any_rate_gives_a_sample_every_period_where_the_base_then_is(rate):
    stamps = 7 + (np.arange(rate) + np.random.default_rng(rate).uniform(-0.1, 0.1, rate)) / rate
    samples = fly(stamps.tolist())
    times = np.array([sample.time for sample in samples])
    assert np.diff(times[5:]) == pytest.approx(PERIOD)  # Once it knows the rate.
    assert stamps[-1] - PERIOD < times[-1] < stamps[-1] + 1.2 / rate
    observer = Observer(CELL)
    tips = np.array([observer.step(s.time, *s[2:]).position[1] for s in samples])
    assert tips - tips[0] == pytest.approx(0.5 * (times - times[0]), abs=1e-6)
    assert samples[0].joints[1] == pytest.approx(0.5 * times[0], abs=0.5 / rate)
    assert samples[-1].speeds[:3] == pytest.approx((0, 0.5, 0))
    assert not any(sample.problem for sample in samples)


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ({"without": "arm"}, Problem.JOINTS_SILENT),
        ({"without": "thrust"}, Problem.WRENCH_SILENT),
        ({"without": "throttle"}, Problem.THROTTLE_SILENT),
        ({"frames": ("odom_ned", "base_link_frd")}, Problem.ODOMETRY_FRAME),
        ({"position": (0.0, 0.05, 1.0)}, Problem.ODOMETRY_BROKEN),
        ({"position": (math.nan, 0.0, 1.0)}, Problem.ODOMETRY_BROKEN),
        ({"quaternion": (0.0, 0.0, 0.0, 0.0)}, Problem.ODOMETRY_BROKEN),
    ],
)
@pytest.mark.parametrize("rate", [100, 500])
def test_a_failing_stream_is_named_for_what_it_is(rate, fault, problem):
    observer, samples = Observer(CELL), fly((np.arange(rate // 2) / rate).tolist(), **fault)
    problems = [s.problem or observer.step(s.time, *s[2:]).problem for s in samples]
    assert (problems[40], problems[-1]) == (Problem.NONE, problem)
    assert set(problems) == {Problem.NONE, problem}
    assert not problem.robot_stopped


def test_the_heading_does_not_jump_at_half_a_turn():
    yaw = math.pi + 0.01
    samples = fly([0.0, 0.2], quaternion=(0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))
    assert samples[-1].joints[3] == pytest.approx(yaw)


def test_a_gap_is_not_filled_in_and_a_clock_that_jumps_back_shows():
    times = [sample.time for sample in fly([1.0, 1.01, 1.02, 1.015, 1.02, 1.5, 0.2])]
    assert not [time for time in times if 1.031 < time < 1.49]
    assert np.count_nonzero(np.diff(times) <= 0) == 1
    assert 0.2 in times


@pytest.fixture(scope="module")
def hover():
    setup = prepare("air-pick")
    twin = AerialTwin(World(setup.cell, setup.twin.scene, setup.twin.conditions, 3))
    readings = [twin.step() for _ in range(200)]
    return readings[-1].joints, np.array([reading.wrench[:6] for reading in readings])


@pytest.mark.parametrize(
    ("factors", "said"),
    [
        (1, "in a hover, for a weight of 38.7 N"),
        (-1, "sign is wrong"),
        (0, "Take off first"),
        (1 / 60, "in newtons"),
        (1.15, "scale"),
    ],
)
def test_a_hover_shows_the_sign_and_scale_of_the_thrust(hover, factors, said):
    finding = judge_hover(CELL, hover[0], hover[1] * factors)
    assert said in finding.text
    assert finding.sound == (factors == 1)


def test_a_hover_shows_a_torque_that_does_not_balance_the_robot(hover):
    finding = judge_hover(CELL, hover[0], np.add(hover[1], (0, 0, 0, 0, 1.5, 0)))
    assert (finding.level, "flight.centre_of_mass" in finding.text) == ("fail", True)


def test_a_real_aerial_cell_must_state_its_hardware_and_nothing_of_an_arm(tmp_path):
    (file := tmp_path / "cell.yaml").write_text("kind: real\nbody: Aerial\n")
    with pytest.raises(BadInput, match=r"flight\.mass") as refusal:
        load_cell(str(file))
    assert "arm." not in str(refusal.value)
    whole = AIR_STAND_IN.read_text()
    keys = [("flight", name) for name in Flight.model_fields]
    for section, name in [*keys[::5], ("workspace", "low"), ("wrist_camera", "position")]:
        del (fields := yaml.safe_load(whole))[section][name]
        file.write_text(yaml.safe_dump(fields))
        with pytest.raises(BadInput, match=f"{section}.{name}: a real cell must state"):
            load_cell(str(file))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"workspace": {"high": [31, 2, 2.5]}}, "metres, not millimetres"),
        ({"workspace": {"low": [0, 0, 0.1], "high": [0.5, 2, 2]}}, "do not fit"),
        ({"flight": {"mass": 3300}}, "not grams"),
        ({"flight": {"links": [240, 220, 50]}}, "not millimetres"),
        ({"flight": {"free_at_start": 0.4}}, "must exceed the rotors"),
        ({"flight": {"shoulder": [0.1, 0.05, -0.1]}}, "y must be 0"),
        ({"drivers": "start"}, "starts no flight stack"),
        ({"wrist_camera": "none"}, "needs its wrist camera"),
    ],
)
def test_what_no_aerial_cell_can_mean_is_refused(tmp_path, changes, said):
    with pytest.raises(BadInput, match=said):
        load_cell(str(write_cell(tmp_path, AIR_STAND_IN, **changes)))


def test_a_hall_with_a_gripper_of_its_own_starts_no_gripper_node(tmp_path):
    fence = {"low": [-30, -30, 0.2], "high": [-15, -20, 6]}
    file = write_cell(
        tmp_path, AIR_STAND_IN, workspace=fence, gripper={"driver": "own", "address": ""}
    )
    names = [p.name for p in plan(prepare(None, str(file)), Namespace(number=70))]
    assert names[:4] == ["ft_monitor", "skills", "perception", "runner"]


def test_the_reset_question_names_the_clear_column():
    assert "column of radius 1.05 m" in person.reset(CELL).text


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("doctor --cell air", "`forca doctor` is for an arm"),
        ("calibrate payload --cell air-stand-in", "`forca calibrate` is for an arm"),
        ("stand-in --cell air-stand-in --task drawer", "needs a cell with `body: arm`"),
    ],
)
def test_a_command_that_does_not_apply_says_so(command, said, capsys):
    assert main(command.split()) == 2
    assert said in capsys.readouterr().err
