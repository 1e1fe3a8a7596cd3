import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import forca, rows
from hostile import FINE

from forca_cli.cell_file import load_cell
from forca_cli.options import prepare
from forca_cli.program_file import load_program
from forca_cli.task_file import load_task
from forca_core.errors import BadInput

CELL = "kind: twin\nlimits:\n  force: 20\n  speed: 1e-1\n"


def test_exec_prints_one_json_line_for_each_trial(tmp_path):
    (tmp_path / "p.py").write_text("def run(robot):\n    print('noise')\n    return robot.position")
    process = forca(
        "exec",
        "p.py",
        "--task",
        "surface",
        "--fast",
        "--json",
        "--seed",
        7,
        "--trials",
        2,
        "--out",
        "o",
        cwd=tmp_path,
    )
    assert process.returncode == 0
    first, second = rows(process)
    assert {
        "status",
        "reason",
        "result",
        "author",
        "bag",
        "duration",
        "wall",
        "metrics",
        "truth",
    } <= set(first)
    assert set(first["metrics"]) == {"peak_force", "contact_loss", "excess_force"}
    assert (first["author"], first["seed"], second["seed"]) == ("user", 7, 8)
    assert first["result"] != second["result"]
    assert (Path(second["bag"]) / "metadata.yaml").is_file()
    assert Path(second["bag"]).is_relative_to(tmp_path / "o")


@pytest.mark.parametrize(
    ("source", "status", "code"),
    [(FINE, "completed", 1), ("def run(robot): robot.fly()", "refused", 2)],
)
def test_exit_statuses(tmp_path, source, status, code):
    """The first completes, but leaves the drawer shut."""
    (tmp_path / "p.py").write_text(source)
    process = forca("exec", "p.py", "--task", "drawer", "--fast", "--json", cwd=tmp_path)
    assert (rows(process)[0]["status"], process.returncode) == (status, code)
    checked = forca("check", "p.py", "--task", "drawer", "--json", cwd=tmp_path)
    assert (json.loads(checked.stdout)["status"], checked.returncode) == (status, code & 2)


def test_a_programs_text_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "p.py").write_text("def run(robot): raise ValueError('\\x1b[2Jgone')")
    process = forca("check", "p.py", "--task", "drawer", cwd=tmp_path)
    assert "p.py: error: line 1: ValueError: \\x1b[2Jgone" in process.stdout


@pytest.mark.parametrize("command", [("up",), ("exec", "--task", "drawer", "--fast")])
def test_a_real_cell_that_states_nothing_is_refused(tmp_path, command):
    (tmp_path / "lab.yaml").write_text("kind: real\n")
    process = forca(*command, "--cell", "lab.yaml", cwd=tmp_path)
    assert (process.returncode, process.stdout) == (2, "")
    assert "workspace.low: a real cell must state this" in process.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "draw"}, "The tasks are: "),
        ({"conditions": ["stifness=1"]}, "It has: stiffness"),
        ({"conditions": ["stiffness=5 kN"]}, "plain number"),
        ({"conditions": ["stiffness=nan"]}, "must lie in"),
        ({"conditions": ["sway=10"]}, "must lie in 0 to 0.015"),
        ({"conditions": ["sway"]}, "KEY=VALUE"),
        ({"say": "  "}, "instruction"),
        ({"model": "m"}, "needs OPENAI_API_KEY"),
        ({"cell": "nowhere.yaml"}, "no file nowhere.yaml"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(BadInput, match=message):
        prepare(**{"task": "surface"} | options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: twin\nlimits: {forse: 1}", "limits.forse"),
        ("kind: twin\nlimits: {force: .nan}", "limits.force"),
        ("kind: twin\nlimits: {force: 30 N}", "'30 N'"),
        ("kind: twin\nlimits: {force: 5}\nlimits: {speed: 0.1}", "given twice"),
        ("kind: twin\nworkspace: {low: [1, 1, 1]}", "must be below"),
        ("kind: twin\n\tlimits: 1", "line 2"),
        ("- kind", "key: value"),
        ("a: " + "[" * 5000, "nested too deeply"),
        ("#" * 2**21, "larger than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_cell_file_is_explained(tmp_path, text, message):
    (tmp_path / "cell.yaml").write_text(text)
    with pytest.raises(BadInput, match=message):
        load_cell(str(tmp_path / "cell.yaml"), "gripper")


@pytest.mark.parametrize(
    "data",
    [
        CELL.encode("utf-8-sig"),
        CELL.encode("utf-16"),
        CELL.replace("\n", "\r\n\r\n").encode(),
        CELL.upper().encode(),
    ],
)
def test_a_cell_file_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "cell.yaml").write_bytes(data)
    limits = load_cell(str(tmp_path / "cell.yaml"), "gripper").limits
    assert (limits.force, limits.speed, limits.torque) == (20, 0.1, 8)


def test_a_program_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "p.py").write_bytes(FINE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_program(tmp_path / "p.py") == FINE


def test_only_the_cell_can_allow_strikes(tmp_path):
    (tmp_path / "task.yaml").write_text("scene: surface\ncell: twin-strike")
    with pytest.raises(BadInput, match="cannot choose the cell"):
        prepare(str(tmp_path / "task.yaml"))
    assert [prepare("knock", cell).cell.strike.allowed for cell in (None, "twin")] == [True, False]


@pytest.mark.parametrize(
    "source", ["def run(robot", "x = tunable('x', 9, 0, 1)\ndef run(robot): pass"]
)
def test_a_program_that_cannot_be_tuned_is_refused_with_its_line(tmp_path, source):
    (tmp_path / "p.py").write_text(source)
    process = forca("run", "surface", "--fast", "--tune", "p.py", cwd=tmp_path)
    assert process.returncode == 2
    assert "refused: line 1: " in process.stdout


def test_a_task_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "hard.yaml").write_text(
        "Scene: Surface\nconditions: {stiffness: 5e4, bumps: [0, 0.002]}"
    )
    task = load_task(str(tmp_path / "hard.yaml"), ["Sway = 0.01"])
    assert task.brief == load_task("surface").brief
    assert task.conditions == load_task("surface").conditions | {
        "stiffness": 5e4,
        "bumps": (0, 0.002),
        "sway": 0.01,
    }


def test_a_command_that_has_planned_ends_without_a_word(tmp_path):
    code = "from forca_cli.main import main; main(['library']); import forca_core.planning.rrt"
    ended = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert (ended.returncode, "leaked" in ended.stderr) == (0, False)
