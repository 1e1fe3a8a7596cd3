"""What a cell's file may say, and what it is told when it says something else."""

import json
import re

import numpy as np
import pytest
from helpers import DATA, ROOT, needs_data
from hypothesis import given
from hypothesis import strategies as st
from real_cells import SEPARATE_SENSOR, STAND_IN, write_calibration, write_cell
from scipy.spatial.transform import Rotation

from forca_cli.cell_file import load_cell
from forca_cli.options import Setup, prepare
from forca_cli.task_file import load_task
from forca_core.arms import ARMS
from forca_core.errors import BadInput
from forca_core.kinematics import Chain, tip_twist
from forca_skills import topics

TEXT = STAND_IN.read_text()
FIXED = "[-0.8668, 0.27077, -0.12485, 0.39968]"
joints = st.tuples(*[st.floats(-3, 3)] * 6)


def edited(tmp_path, old, new):
    """The file, and the line of the change. With nothing `old`, the change is added at the end."""
    assert old in TEXT
    text = TEXT.replace(old, new, 1) if old else TEXT + new
    (tmp_path / "lab.yaml").write_text(text)
    return str(tmp_path / "lab.yaml"), text[: text.rindex(new)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("", "limits: {forse: 20}", "Did you mean `force`"),
        ("", "limits: {force: 30 N}", "plain number in SI units"),
        ("", "limits: {force: on}", "must be a number"),
        ("", "limits: {speed: 250}", "not mm/s"),
        ("", "limits: {speed: '0,1'}", "decimal point"),
        ("", "limits: {angular_speed: 45}", "not degrees"),
        ("", "timeouts: {pause: 30}", "not milliseconds"),
        ("", "topics: {wrench: ft data}", "full ROS name"),
        ("length: 0.18", "length: 180", "not millimetres"),
        ("mass: 1.2", "mass: 1200", "not grams"),
        ("high: [0.95, 0.5, 0.75]", "high: [950, 500, 750]", "not millimetres"),
        ("model: ur5e", "model: ur5", "'ur5e'"),
        ("127.0.0.1,", "'127.0.0.1:1000',", "without a port"),
        ("kinematics: nominal", "kinematics: lost.yaml", "There is no file"),
        ("includes_weight: false", "includes_weight: false, rate: 100", "separate: true"),
        (FIXED, "[0.39968, -0.8668, 0.27077, -0.12485]", "if w came first"),
        (FIXED, "[0, 0, 90, 0]", "its length is 90"),
        (FIXED, "[0, 0, 90]", "camera.quaternion"),
        ("[0.0, 0.0, 0.0, 1.0]", "[1.0, 0.0, 0.0, 0.0]", "if w came first"),
        ("parent: world", "parent: base", "half a turn"),
        ("child: camera_color_optical_frame", "child: camera_link", "z forward"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    file, line = edited(tmp_path, old, new)
    with pytest.raises(BadInput, match=f"lab.yaml, line {line}: .*{re.escape(message)}"):
        load_cell(file)


def test_case_15_a_camera_pose_the_wrong_way_round_is_refused(tmp_path):
    camera = load_cell("twin").camera
    inverse = Rotation.from_quat(camera.quaternion).inv()
    pose = {
        "position": (-inverse.apply(camera.position)).tolist(),
        "quaternion": inverse.as_quat().tolist(),
    }
    with pytest.raises(BadInput, match="inverse of this pose"):
        load_cell(str(write_cell(tmp_path, camera=pose)))
    frames = {"parent": "camera_color_optical_frame", "child": "base_link"}
    with pytest.raises(BadInput, match="Give the inverse"):
        load_cell(str(write_cell(tmp_path, camera=pose | frames)))


def test_a_quaternion_with_named_parts_is_believed(tmp_path):
    file, _ = edited(tmp_path, "[0.0, 0.0, 0.0, 1.0]", "{w: 0, x: 1, y: 0, z: 0}")
    assert load_cell(file).wrist_camera.quaternion == (1, 0, 0, 0)


def test_the_template_asks_for_each_empty_value_and_then_loads(tmp_path):
    template = (ROOT / "config" / "cells" / "real.yaml").read_text()
    with pytest.raises(BadInput) as refusal:
        load_cell("real")
    twin, lines = load_cell("twin").model_dump(mode="json"), template.splitlines()
    twin["arm"]["address"] = twin["gripper"]["address"] = "127.0.0.1"
    twin["camera"]["serial"], twin["wrist_camera"]["serial"] = "0123", "0456"
    asked = re.findall(r"line (\d+): ([\w.]+): a real cell must state", str(refusal.value))
    for line, key in asked:
        value = twin
        for part in key.split("."):
            value = value[part]
        lines[int(line) - 1] = f"{lines[int(line) - 1].partition(':')[0]}: {value}"
    (tmp_path / "lab.yaml").write_text("\n".join(lines))
    cell = load_cell(str(tmp_path / "lab.yaml"))
    assert (len(asked), cell.supervised, cell.camera.serial) == (17, True, "0123")
    assert all(value <= twin["limits"][name] for name, value in cell.limits)
    assert not cell.strike.allowed


def test_a_separate_sensor_must_be_described_whole(tmp_path):
    with pytest.raises(BadInput, match=r"(?s)sensor\.position.*sensor\.sign"):
        load_cell(str(write_cell(tmp_path, sensor={"separate": True})))
    names = {"wrench": "/ft/data", "camera": "/side/d455", "status": "/ur/io"}
    cell = load_cell(str(write_cell(tmp_path, sensor=SEPARATE_SENSOR, topics=names)))
    renamed = topics.remappings(cell)
    assert renamed[topics.RAW_WRENCH.name] == "/ft/data"
    assert renamed[topics.DEPTH.name] == "/side/d455/aligned_depth_to_color/image_raw"
    assert renamed[topics.SAFETY_MODE.name] == "/ur/io/safety_mode"
    assert topics.remappings(load_cell("twin")) == {}


def test_a_task_files_mistake_has_its_line(tmp_path):
    (tmp_path / "task.yaml").write_text("scene: drawer\n\ntime_limit: 90 s")
    with pytest.raises(BadInput, match="line 3: time_limit: must be a plain number"):
        load_task(str(tmp_path / "task.yaml"))


def test_a_file_of_nested_aliases_is_refused_quickly(tmp_path):
    rows = [f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]" for n in range(1, 12)]
    (tmp_path / "cell.yaml").write_text("\n".join(["a0: &a0 [1]", *rows]))
    with pytest.raises(BadInput, match="too many values"):
        load_cell(str(tmp_path / "cell.yaml"))


def test_on_a_real_cell_an_instruction_is_enough_and_the_twins_options_are_refused():
    setup = prepare(None, "stand-in", say="Open it.")
    assert (setup.hidden, setup.assignment.brief.instruction) == (None, "Open it.")
    for options in ({"fast": True}, {"seed": 3}, {"conditions": ["friction=0.4"]}):
        with pytest.raises(BadInput, match="is for the twin"):
            prepare("drawer", "stand-in", **options)
    with pytest.raises(BadInput, match="the gripper is on, and the task needs the stylus"):
        prepare("surface", "stand-in")
    with pytest.raises(BadInput, match="The twin needs a task"):
        prepare(None, say="Open it.")


def test_a_stored_run_keeps_its_meaning(tmp_path):
    setup = prepare("surface")
    first_release = setup.model_dump(mode="json")
    for key in ("drivers", "arm", "gripper", "topics"):
        del first_release["cell"][key]
    for key in ("separate", "frame", "rate", "sign", "position", "quaternion"):
        del first_release["cell"]["sensor"][key]
    del first_release["hidden"]["faults"], first_release["cell"]["camera"]["parent"]
    assert Setup.model_validate_json(json.dumps(first_release)) == setup

    calibration = write_calibration(tmp_path)
    real = prepare(None, str(write_cell(tmp_path, arm={"kinematics": calibration.name})))
    calibration.unlink()
    assert (
        Setup.model_validate_json(real.model_dump_json()).cell.arm.origins == real.cell.arm.origins
    )


def test_another_arms_calibration_is_refused(tmp_path):
    arm = {"kinematics": str(write_calibration(tmp_path, "ur10e"))}
    with pytest.raises(BadInput, match="is of a ur10e, not of a ur5e"):
        load_cell(str(write_cell(tmp_path, arm=arm)))


@pytest.mark.parametrize("model", ["ur3e", "ur5e", "ur10e", "ur16e"])
def test_a_calibrated_chain_is_the_product_of_its_urdf_joints(tmp_path, model):
    arm = {"model": model, "kinematics": str(write_calibration(tmp_path, model))}
    cell = load_cell(str(write_cell(tmp_path, arm=arm)))
    nominal = Chain(cell.tool.length, ARMS[model])

    @given(joints)
    def check(q):
        position, turn = np.zeros(3), Rotation.from_euler("z", np.pi)
        for origin, angle in zip(cell.arm.origins, q, strict=True):
            position = position + turn.apply(origin[:3])
            turn *= Rotation.from_euler("xyz", origin[3:]) * Rotation.from_euler("z", angle)
        frames = cell.chain.frames(q)
        assert np.allclose(frames[-2][0], position, atol=1e-9)
        assert np.allclose(np.transpose(frames[-2][1]), turn.as_matrix(), atol=1e-9)
        corners = np.subtract(cell.chain.corners(frames), nominal.corners(nominal.frames(q)))
        assert np.abs(corners).max() < 0.01
        moved = np.subtract(cell.chain.frames(np.add(q, 1e-7))[-1][0], frames[-1][0]) / 1e-7
        assert moved == pytest.approx(tip_twist(frames, (1,) * 6)[0], abs=1e-4)

    check()


@needs_data
def test_the_makers_own_file_gives_the_nominal_arm(tmp_path):
    file = DATA / "ur5e-description" / "default_kinematics.yaml"
    chain = load_cell(str(write_cell(tmp_path, arm={"kinematics": str(file)}))).chain
    q = (0.3, -1.2, 1.1, -0.7, 2.0, 0.4)
    for ours, nominal in zip(chain.frames(q), Chain(0.18).frames(q), strict=True):
        assert np.allclose(ours[0], nominal[0], atol=1e-8)
        assert np.allclose(ours[1], nominal[1], atol=1e-8)
