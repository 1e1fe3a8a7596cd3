import os
import shutil
import subprocess

import numpy as np
import pytest
from helpers import FORCA, ROOT, forca, rows
from PIL import ImageGrab

from forca_cli.options import Setup, prepare
from forca_core.errors import BadInput

BUTTON = ROOT / "examples" / "button"
PRESS = (BUTTON / "press.py").read_text()
CUBE = """<mujoco><compiler meshdir="meshes"/><include file="goal.xml"/>
  <asset><mesh name="cube" file="cube.obj" scale="0.02 0.02 0.02"/></asset>
  <worldbody><body name="cube" pos="0.5 -0.1 0.02" euler="0 0 30"><freejoint/>
    <geom type="mesh" mesh="cube" rgba="0.8 0.1 0.1 1"/></body></worldbody>
  <sensor><framelinvel name="speed" objtype="body" objname="cube"/></sensor></mujoco>"""
GOAL = '<mujoco><worldbody><site name="goal" type="box" size="0.02 0.02 0.03" pos="0.5 0.1 0.02"/></worldbody></mujoco>'
CORNERS = "".join(f"v {x} {y} {z}\n" for x in (-1, 1) for y in (-1, 1) for z in (-1, 1))


@pytest.fixture
def button(tmp_path):
    return shutil.copytree(BUTTON, tmp_path / "my tasks") / "button.yaml"


def test_the_manuals_example_runs_from_any_folder(tmp_path):
    process = forca(
        "exec",
        BUTTON / "press.py",
        "--task",
        BUTTON / "button.yaml",
        "--fast",
        "--json",
        "--trials",
        2,
        cwd=tmp_path,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert all(row["result"]["travel"] == pytest.approx(0.005, abs=0.001) for row in rows(process))
    assert (
        "no program for this task"
        in forca("run", BUTTON / "button.yaml", "--fast", cwd=tmp_path).stdout
    )


@pytest.mark.parametrize(
    ("old", "new", "failed"),
    [
        ("-7.0", "-2.0", "pressed"),
        ("-7.0", "-18.0", "gentle"),
        ("robot.move_by((0, 0, 0.03))", "", "released"),
    ],
)
def test_each_success_test_can_fail(bench, button, old, new, failed):
    cell = bench(str(button))
    assert cell.run(PRESS.replace(old, new)).status == "completed"
    assert [name for name, passed in cell.truth["passed"].items() if not passed] == [failed]
    assert cell.truth["success"] is False


def test_a_scene_with_a_mesh_an_include_and_degrees_can_be_picked_from(bench, tmp_path):
    (tmp_path / "meshes").mkdir()
    for name, text in (("cube.xml", CUBE), ("goal.xml", GOAL), ("meshes/cube.obj", CORNERS)):
        (tmp_path / name).write_text(text, encoding="utf-8-sig" if name == "cube.xml" else "utf-8")
    (task := tmp_path / "Drawer.yaml").write_text(
        "MJCF: cube.xml\r\ninstruction: Move it.\r\nsuccess:\r\n  there: {body: cube, inside: goal}\r\n  still: {sensor: speed, max: 0.01}"
    )
    cell = bench(str(task))
    assert cell.setup.assignment.brief.name == "own-drawer"
    assert Setup.model_validate_json(cell.setup.model_dump_json()) == cell.setup
    outcome = cell.run("""
        def run(robot):
            cube = robot.observe().things[0]
            place(robot, pick(robot, cube, lift=0.03), (0.5, 0.1, 0), above=0.03)
            return cube.axes[0]
    """)
    assert cell.truth["success"], outcome.reason
    assert np.degrees(np.arctan2(outcome.result[1], outcome.result[0])) % 90 == pytest.approx(
        30, abs=6
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("yaml", "button.xml", "nope.xml", "cannot be read"),
        ("yaml", "joint: button, min", "joint: knob, min", "success.pressed: Invalid name 'knob'"),
        ("yaml", ", max: 15", "", r"line \d+: success.gentle: .*needs `min` or `max`"),
        ("yaml", "  spring: [500, 1000]", "", r"uses \$spring"),
        ("yaml", "  spring:", "  mass: 1\n  spring:", "'mass' does nothing"),
        ("yaml", "[500, 1000]", "'1\" evil=\"'", "one word"),
        ("yaml", "tool: stylus", "scene: drawer", "not both"),
        ("yaml", "0.25]}", "0.25], opening: [0, 0, 1]}", "not parallel"),
        ("xml", "</worldbody>", "", "not a scene that MuJoCo can load"),
        ("xml", 'type="slide"', 'type="ball"', "can load|no slide or hinge"),
        ("xml", "<worldbody>", "<worldbody><!-- $5 -->", r"\$\$"),
    ],
)
def test_mistakes_are_named_before_anything_starts(button, file, old, new, message):
    changed = button.with_suffix(f".{file}")
    changed.write_text(changed.read_text().replace(old, new))
    with pytest.raises(BadInput, match=message):
        prepare(str(button))


def test_watching_needs_a_screen(tmp_path):
    process = forca(
        "exec",
        "--task",
        "surface",
        "--watch",
        cwd=tmp_path,
        env={"DISPLAY": "", "WAYLAND_DISPLAY": ""},
    )
    assert (process.returncode, "needs a screen" in process.stderr) == (2, True)


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_the_window_shows_the_users_scene(tmp_path):
    (tmp_path / "wait.py").write_text("def run(robot): robot.wait(29)")
    read, write = os.pipe()
    with subprocess.Popen(
        ["Xvfb", "-displayfd", str(write), "-nolisten", "tcp", "-screen", "0", "640x400x24"],
        pass_fds=[write],
    ) as screen:
        try:
            display = f":{int(os.read(read, 10))}"
            command = [
                *FORCA,
                "exec",
                "wait.py",
                "--task",
                BUTTON / "button.yaml",
                "--fast",
                "--watch",
                "--trials",
                "9",
            ]
            with subprocess.Popen(
                command, cwd=tmp_path, env=os.environ | {"DISPLAY": display}
            ) as process:
                yellow = 0
                while yellow < 20:
                    with pytest.raises(subprocess.TimeoutExpired):
                        process.wait(0.5)
                    red, green, blue = np.moveaxis(
                        np.asarray(ImageGrab.grab(xdisplay=display), float), -1, 0
                    )
                    yellow = (
                        (green > 3 * blue) & (green > 0.8 * red) & (red > green) & (red > 60)
                    ).sum()
                process.terminate()
        finally:
            screen.terminate()
