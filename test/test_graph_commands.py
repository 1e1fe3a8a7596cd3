"""The commands, each with a graph of its own."""

import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from helpers import DONE, FORCA, PACED, assert_still_and_unloaded, call, forca, rows
from hostile import FINE

from forca_agent.recording.reader import read_bag
from forca_agent.sandbox.spares import READY

RISING = "def run(robot):\n    for tick in robot.servo(): tick.command((0, 0, 0.004))"


@pytest.fixture
def start(tmp_path):
    """Starts a command, waits for `cue` on its standard error, and gives it with its descendants."""
    started = []

    def start(*arguments, cue, env=None):
        command = [*FORCA, *arguments, "--cell", PACED]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(process := psutil.Popen(command, cwd=tmp_path, text=True, env=env, **pipes))
        assert any(cue in line for line in process.stderr)
        return process, process.children(recursive=True)

    (tmp_path / "rise.py").write_text(RISING)
    yield start
    for process in started:
        if process.poll() is None:
            process.kill()
        process.communicate()


def survivors(processes):
    alive = psutil.wait_procs(processes, timeout=30)[1]
    return [process.cmdline() for process in alive if process.status() != psutil.STATUS_ZOMBIE]


def test_the_graph_and_lockstep_end_the_same_way(tmp_path):
    arguments = ("exec", "--task", "drawer", "--seed", 1, "--json", "--cell", PACED)
    (fast,), (graph,) = (rows(forca(*arguments, *more, cwd=tmp_path)) for more in (["--fast"], []))
    assert (
        (graph["status"], graph["truth"]["success"])
        == (fast["status"], fast["truth"]["success"])
        == ("completed", True)
    )
    assert graph["truth"]["opened"] == pytest.approx(fast["truth"]["opened"], abs=0.02)
    assert graph["truth"]["grasp_error"] == pytest.approx(fast["truth"]["grasp_error"], abs=0.003)


def test_the_agent_works_through_its_action(model, tmp_path):
    diving = "def run(robot): robot.move_by((0, 0, -0.06), max_force=8)"
    server = model(
        call("run_program", source=diving),
        call("run_program", source=FINE),
        *[call("finish", **DONE)] * 2,
    )
    process = forca("run", "surface", "--say", "Go up.", "--json", "--cell", PACED, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert [row["status"] for row in rows(process)] == ["stopped", "completed", "completed"]
    assert all("surface_height" in row["truth"] for row in rows(process))
    assert "Go up." in server.requests[0]["messages"][1]["content"][0]["text"]
    assert "touch: at" in server.requests[1]["messages"][-2]["content"]


def test_case_11_ctrl_c_stops_the_arm_closes_the_bag_and_leaves_nothing(start):
    process, children = start("exec", "rise.py", "--task", "surface", "--json", cue="servo")
    process.send_signal(signal.SIGINT)
    row = json.loads(process.communicate()[0])
    assert (process.returncode, row["status"]) == (1, "stopped")
    assert_still_and_unloaded(row["bag"])
    assert len(children) == 10
    assert survivors(children) == []


def test_case_6_a_dead_node_ends_the_rollout_and_is_named(start):
    process, children = start("exec", "rise.py", "--task", "surface", "--json", cue="servo")
    next(child for child in children if child.cmdline()[-1] == "runner").kill()
    row = json.loads(process.communicate()[0])
    assert (process.returncode, row["status"]) == (1, "fault")
    assert "The node runner was killed" in row["reason"]
    assert survivors(children) == []


def test_the_graph_winds_down_if_its_command_is_killed(start, tmp_path):
    process, children = start("exec", "rise.py", "--task", "surface", cue="servo")
    process.kill()
    assert survivors(children) == []
    assert len(read_bag(next(Path(tmp_path).glob("runs/*/*/bag"))).time) > 0


def test_up_runs_until_ctrl_c(start, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "39")
    process, children = start("up", cue="ready")
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert (process.returncode, len(children)) == (0, 9 + READY)
    assert survivors(children) == []
