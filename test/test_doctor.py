"""The doctor's judgement, on samples from the lockstep twin and from real arms."""

import contextlib
import socket
from dataclasses import replace

import numpy as np
import pytest
from helpers import DATA, call, needs_data
from real_cells import SEPARATE_SENSOR, write_cell
from scipy.spatial.transform import Rotation

from benchmarks.doctor import MEASURED
from forca_agent.doctor.machine import check_disk, check_model, check_sandbox
from forca_agent.doctor.preflight import preflight, require_permit
from forca_cli.cell_file import load_cell
from forca_cli.commissioning.gripper import ask_gripper
from forca_cli.commissioning.hands import pushed
from forca_cli.commissioning.lockstep import LockstepDrivers
from forca_cli.options import prepare
from forca_core import vec
from forca_core.doctor import push, wrench
from forca_core.doctor.arm import judge_tool_pose
from forca_core.doctor.cameras import judge_feed
from forca_core.doctor.examination import examine
from forca_core.doctor.placement import judge_fixed
from forca_core.doctor.samples import Samples, Stream
from forca_core.errors import Halt
from forca_core.kinematics import BASE, chained, nominal_origins
from forca_sim.world import World
from forca_skills.push_record import push_status, record_push

CELL = load_cell("stand-in")


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def open_twin(cell):
    return contextlib.closing(LockstepDrivers(World(cell, "board", {"place": "table"}, 3)))


@pytest.fixture
def twin():
    with open_twin(CELL) as drivers:
        yield drivers


def push_test(cell, twin, spoil=lambda direction: direction):
    R_WF = twin.listen(0.1).flange(cell)[1]

    def hand(told):
        done = told and told._replace(direction=spoil(told.direction))
        twin.inject(wrench_offset=pushed(vec.ZERO, R_WF, done))

    return push.push_test(cell, twin, hand)


def raised(findings):
    """Lockstep has no robot description."""
    return [f for f in findings if not f.sound and f.check != "description"]


@pytest.mark.parametrize("name", MEASURED)
def test_each_seeded_mistake_is_named_and_nothing_else(twin, name):
    mistake = MEASURED[name]
    twin.inject(**mistake.faults)
    cell, check = mistake.cell(CELL), mistake.check
    if check == "push test":
        findings = [push_test(cell, twin)]
    else:
        cameras = cell.cameras if "calibration" in check else ()
        findings = raised(examine(cell, twin.listen(5 if check == "drift" else 0.5, cameras)))
    assert mistake.named(findings), findings
    assert [finding.check for finding in findings] == [check]


@pytest.mark.parametrize("task", ["drawer", "door", "wipe", "pick-place", "surface"])
def test_a_healthy_cell_has_no_finding(task):
    """With this seed, the wrist camera grazes a face of the drawer's cabinet."""
    setup = prepare(task, seed=7000)
    world = World(setup.cell, task, setup.twin.conditions, 7000)
    with contextlib.closing(LockstepDrivers(world)) as twin:
        assert raised(examine(setup.cell, twin.listen(3.1, setup.cell.cameras))) == []
        assert push_test(setup.cell, twin).level == "ok"


def test_case_1_an_honest_label_passes_in_either_frame_and_with_a_sloppy_hand(twin):
    sloppy = vec.from_rotvec((0.25, -0.2, 0.2))
    assert push_test(CELL, twin, lambda direction: vec.rotate(sloppy, direction)).level == "ok"
    twin.inject(wrench_axes="base")
    assert push_test(CELL, twin).level == "ok"


def test_a_separate_sensor_passes_only_with_its_true_pose(tmp_path):
    cell = load_cell(str(write_cell(tmp_path, sensor=SEPARATE_SENSOR, topics={"wrench": "/ft"})))
    straight = cell.model_copy(
        update={"sensor": cell.sensor.model_copy(update={"quaternion": (0, 0, 0, 1)})}
    )
    with open_twin(cell) as twin:
        assert raised(examine(cell, twin.listen(0.5))) == []
        assert push_test(cell, twin).level == "ok"
        finding = push_test(straight, twin)
    assert finding.level == "fail"
    assert "turned by 90° about (0, 0, 1)" in finding.text


def test_right_forces_with_reversed_torques_fail():
    forces = 10 * np.eye(3)
    torques = np.cross((0, 0, 0.15), forces)
    told = list(map(vec.vec, np.eye(3)))
    levels = [
        push.judge_pushes(vec.IDENTITY, told, np.hstack([forces, sign * torques])).level
        for sign in (1, -1)
    ]
    assert levels == ["ok", "fail"]


def test_no_push_and_a_pose_that_hides_the_frame_are_no_pass(twin, monkeypatch):
    monkeypatch.setattr(push, "PATIENCE", 1.0)
    finding = push.push_test(CELL, twin, lambda _: None)
    assert (finding.level, "No steady push" in finding.text) == ("skip", True)
    twin.twin.data.qpos[4] += np.pi
    twin.place(CELL.chain.frames(tuple(twin.twin.data.qpos[:6]))[-1])
    assert "pointing up" in push_test(CELL, twin).text


def test_case_1_nothing_runs_until_these_very_settings_have_passed(tmp_path):
    with pytest.raises(Halt, match="doctor --push"):
        require_permit(CELL, tmp_path)
    record_push(CELL, passed=True)
    require_permit(CELL, tmp_path)
    for changes, level in (
        ({"limits": {"force": 10}}, "ok"),
        ({"sensor": {"sign": "by_tool"}}, "fail"),
        ({"topics": {"wrench": "/other"}}, "fail"),
        ({"gripper": {"address": "127.0.0.2"}}, "fail"),
    ):
        assert push_status(load_cell(str(write_cell(tmp_path, **changes)))).level == level
    record_push(CELL, passed=False)
    assert push_status(CELL).level == "fail"


def test_the_preflight_lets_contact_and_a_slow_slider_pass_and_stops_for_a_knocked_camera(twin):
    class Described:
        def listen(self, seconds, cameras):
            joints = "".join(
                '<joint name="{}"><origin xyz="{} {} {}" rpy="{} {} {}"/></joint>'.format(
                    k.joint, *o
                )
                for k, o in zip(CELL.chain.links, nominal_origins(CELL.chain.links), strict=True)
            )
            return replace(twin.listen(seconds, cameras), description=f"<robot>{joints}</robot>")

    record_push(CELL, passed=True)
    twin.inject(speed_slider=0.5, wrench_offset=(0, 0, 12))
    assert [finding.check for finding in preflight(CELL, Described())] == ["speed"]
    twin.inject(camera_turn={"fixed": (0.1, 0, 0)})
    with pytest.raises(Halt, match="calibrate hand-eye"):
        preflight(CELL, Described())


def test_case_15_a_camera_given_in_base_or_with_w_first_is_told_so(twin):
    samples, camera = twin.listen(0.1, ["fixed"]), CELL.camera
    position, turned = chained(
        (vec.ZERO, BASE), (camera.position, vec.from_quaternion(camera.quaternion))
    )
    for changes, words in (
        ({"position": position, "quaternion": vec.to_quaternion(turned)}, "`base_link`"),
        ({"quaternion": (camera.quaternion[3], *camera.quaternion[:3])}, "w came first"),
    ):
        cell = CELL.model_copy(update={"camera": camera.model_copy(update=changes)})
        finding = judge_fixed(cell, samples.cameras["fixed"], samples.angles)
        assert (finding.level, words in finding.text) == ("fail", True), finding


def test_case_14_a_camera_that_is_silent_late_or_unaligned_is_named(twin):
    shot = twin.listen(0.1, ["fixed"]).cameras["fixed"]
    color, depth = shot.color, shot.depth
    for changes, words in (
        ({"color": Stream("/c", publishers=0, alternatives=["/d455/color"])}, "/d455/color"),
        ({"color": Stream("/c")}, "no message arrives"),
        ({"color": replace(color, stamps=color.stamps[:1])}, "one frame"),
        ({"color": replace(color, age=-2)}, "2.0 s ahead"),
        ({"color": replace(color, age=60)}, "60.0 s behind"),
        ({"depth": replace(depth, stamps=depth.stamps + 0.01)}, "enable_sync"),
        ({"depth": replace(depth, values=depth.values[::2])}, "align_depth"),
        ({"intrinsics": None}, "camera_info"),
    ):
        finding = judge_feed(CELL, "fixed", replace(shot, **changes))
        assert (finding.level, words in finding.text) == ("fail", True), finding


def test_case_10_a_half_turn_is_told_from_the_rest(twin):
    samples = twin.listen(0.1)
    mislabelled = replace(samples, tcp_pose=replace(samples.tcp_pose, frame="base_link"))
    assert "half a turn" in judge_tool_pose(CELL, mislabelled).text


def recorded(name):
    rows = np.genfromtxt(DATA / "ur5e-rtde" / name / "robot_data.csv", names=True)

    def columns(*prefixes):
        return np.column_stack([rows[f"{prefix}_{i}"] for prefix in prefixes for i in range(6)])

    pose = columns("actual_TCP_pose")
    pose = np.hstack([pose[:, :3], Rotation.from_rotvec(pose[:, 3:]).as_quat()])
    values = (columns("actual_q", "actual_qd"), columns("actual_TCP_force"), pose)
    return Samples(*(Stream(name, rows["timestamp"], each, "base") for each in values))


@needs_data
@pytest.mark.parametrize(
    ("name", "cause"),
    [("upright", "calibration error"), ("tool-down", "TCP offset of (3, 1, 150)")],
)
def test_case_10_real_arms_have_sound_sensors_and_their_own_kinematics(name, cause):
    samples = recorded(name)
    assert samples.at_rest
    assert wrench.unusable(CELL, samples) is None
    assert wrench.judge_noise(CELL, samples.wrench).level == "ok"
    assert wrench.judge_bias(CELL, samples).level == "ok"
    assert wrench.judge_drift(samples.wrench).level == ("ok" if name == "upright" else "skip")
    assert cause in judge_tool_pose(CELL, samples).text


def test_the_machine(tmp_path):
    (tmp_path / "file").touch()
    assert check_disk(tmp_path / "file" / "runs").level == "fail"
    assert check_disk(tmp_path / "new" / "runs").level != "fail"
    assert not (tmp_path / "new").exists()
    assert check_sandbox().level == "ok"


def test_only_a_configured_model_is_asked_and_its_key_is_never_shown(model):
    server = model(call("ready"), "Hello.", 401)
    assert (check_model(None).level, server.requests) == ("skip", [])
    findings = [check_model("m") for _ in range(3)]
    assert [finding.level for finding in findings] == ["ok", "warn", "fail"]
    assert "OPENAI_API_KEY" in findings[2].text
    assert "sk-secret" not in findings[2].text


def test_a_port_that_is_no_gripper_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert "binary protocol" in ask_gripper(mute.getsockname(), 0.1).text
