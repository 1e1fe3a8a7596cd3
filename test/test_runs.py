"""Convergence, the library, resuming, and the size of requests."""

import itertools
import json
import subprocess
import threading

import pytest
from helpers import FORCA, call, forca
from test_agent import DONE, converse
from test_tuner import DEPTH

from forca_agent.library.store import Library, default_folder
from forca_agent.model.conversation import Message, ToolCall
from forca_agent.model.transcript import Transcript, tokens

LIFT = '''
def lift(robot, height):
    """Raise the periscope."""
    robot.move_by((0, 0, height))

def run(robot):
    lift(robot, 0.01)
'''
FINISH = call("finish", **DONE, notes="Periscopes go up gently.")


def told(server, request=-1):
    return json.dumps(server.requests[request]["messages"])


def test_a_program_is_kept_only_once_it_has_worked_twice(bench, model, tmp_path):
    once = "def run(robot):\n    robot.probe((0, 0, 1), 0.001)\n    assert not robot.memory\n    robot.memory['x'] = 1"
    server = model(
        call("run_program", source=once),
        FINISH,
        FINISH,
        call("run_program", source=LIFT),
        FINISH,
        FINISH,
    )
    ending = converse(bench("drawer"), tmp_path)
    assert (ending.status, ending.converged) == ("completed", True)
    assert "Rollout 2 did not complete" in told(server, 3)
    assert (tmp_path / "rollout-003/program.diff").read_text().count("\n+") > 3
    (entry,) = [e for e in Library(default_folder()).entries().values() if not e.shipped]
    assert (entry.source, entry.bags) == (LIFT, [tmp_path / f"rollout-00{n}/bag" for n in (3, 4)])


def test_two_runs_of_one_program_are_no_confirmation_and_the_accepted_one_is_best(
    bench, model, tmp_path
):
    boasting = call("run_program", source="def run(robot): robot.score(9)")
    server = model(boasting, *[call("run_program", source=LIFT)] * 2, FINISH)
    ending = converse(bench("drawer"), tmp_path, rollouts=3)
    assert (ending.status, ending.converged, server.answers) == ("completed", False, [])
    assert (tmp_path / "best.py").read_text() == LIFT
    assert not default_folder().exists()


def test_a_rehearsal_shows_what_a_program_sees_and_costs_no_rollout(bench, model, tmp_path):
    looking = (
        "def run(robot):\n    print(robot.observe().color.shape)\n    robot.move_by((0, 0, 0.01))"
    )
    server = model(call("rehearse", source=looking), call("finish", success=False, summary=""))
    converse(bench("drawer"), tmp_path)
    assert server.requests[1]["messages"][-1]["content"] == "line 2: printed: (480, 848, 3)"
    assert list(tmp_path.glob("rollout-*")) == []


def test_kept_routines_are_found_called_exported_hidden_and_removed(model, tmp_path):
    model(call("run_program", source=LIFT), FINISH, FINISH)
    forca("run", "surface", "--fast", cwd=tmp_path)
    user = "from library.surface_1 import lift\ndef run(robot):\n    lift(robot, 0.02)\n    return 'reused'"
    script = [
        call("search", query="periscope"),
        call("read", name="surface_1"),
        call("run_program", source=user),
    ]

    server = model(*script, FINISH, FINISH)
    assert forca("run", "surface", "--fast", cwd=tmp_path).returncode == 0
    assert "lift(robot, height)  Raise the periscope." in told(server, 1)
    assert "robot.move_by((0, 0, height))" in told(server, 2)
    assert "reused" in server.requests[3]["messages"][-2]["content"]

    server = model(
        *script, call("read", name="drawer"), call("finish", success=False, summary="No.")
    )
    assert forca("run", "surface", "--fast", "--from-scratch", cwd=tmp_path).returncode == 1
    assert "Periscopes" not in told(server)
    assert "find_handle" not in told(server)
    assert "no entry 'surface_1'" in told(server)

    assert "surface_1" in forca("library", cwd=tmp_path).stdout
    assert "rollout-002/bag" in forca("library", "show", "Surface_1", cwd=tmp_path).stdout
    assert [forca("library", "export", "surface_1", cwd=tmp_path).returncode for _ in range(2)] == [
        0,
        2,
    ]
    assert (tmp_path / "surface_1.py").read_text() == LIFT
    assert [
        forca("library", "remove", name, cwd=tmp_path).returncode
        for name in ("surface_1", "drawer")
    ] == [0, 2]
    library = Library(default_folder())
    assert "surface_1" not in library.entries()
    assert list(library.modules_for("from library.surface_2 import run")) == [
        "surface_1",
        "surface_2",
    ]


def test_the_model_can_hand_numbers_to_the_tuner_and_analyse_the_result(bench, model, tmp_path):
    server = model(
        call("run_program", source=DEPTH),
        call("tune", rollouts=8, target=-2),
        call("analyze", code="print(sorted(rollouts))", rollouts=[1, 2]),
        call("finish", success=False, summary="Enough."),
    )
    converse(bench("surface", stiffness=5000), tmp_path)
    authors = [
        json.loads(file.read_text())["author"] for file in sorted(tmp_path.glob("*/outcome.json"))
    ]
    assert authors[0] == "model"
    assert set(authors[1:]) == {"tuner"}
    assert len(authors) < 6
    assert "The best of them" in told(server, 2)
    assert server.requests[3]["messages"][-1]["content"] == "[1, 2]"


@pytest.mark.parametrize("moment", ["asking", "resetting", "wait"])
def test_a_killed_run_resumes_without_repeating_a_motion(model, tmp_path, moment):
    endless = "def run(robot):\n    robot.probe((0, 0, 1), 0.001)\n    __import__('time').sleep(0.6)\n    robot.wait(80)"
    second = threading.Event().wait if moment == "asking" else call("run_program", source=endless)
    model(
        call("run_program", source=LIFT, diagnosis="A first try."), second, threading.Event().wait
    )
    command = [*FORCA, "run", "surface", "--fast"]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        assert any(line.startswith("[rollout 2]") and moment in line for line in process.stderr)
        (folder,) = (tmp_path / "runs").iterdir()
        process.kill()
    with (folder / "transcript.jsonl").open("a") as transcript:
        transcript.write('[{"role": "us')
    before = sorted(folder.glob("*/program.py"))

    server = model(call("finish", success=False, summary="Enough."))
    resumed = forca("resume", folder, cwd=tmp_path)
    assert "failed: Enough." in resumed.stdout, resumed.stderr
    assert sorted(folder.glob("*/program.py")) == before
    assert "Rollout 1 of 20" in told(server)
    assert ("interrupted" in told(server)) == (moment != "asking")
    assert (folder / "rollout-001/diagnosis.txt").read_text() == "A first try."
    assert json.loads((folder / "run.json").read_text())["tokens"] > 5000


def test_a_library_run_is_not_repeated_by_resume(tmp_path):
    forca("run", "knock", "--fast", "--set", "board=wood", "--max-rollouts", 1, cwd=tmp_path)
    (folder,) = (tmp_path / "runs").iterdir()
    assert "would only repeat" in forca("resume", folder, cwd=tmp_path).stderr
    assert "not a folder that" in forca("resume", tmp_path, cwd=tmp_path).stderr


def test_requests_stay_bounded_and_mostly_keep_their_prefix(tmp_path):
    transcript, requests = Transcript(tmp_path), []
    transcript.add(Message("system", "s" * 25_000), Message("user", "the task"))
    for turn in range(40):
        transcript.add(
            Message("assistant", "", calls=[ToolCall(str(turn), "run_program", "x" * 8000)])
        )
        transcript.add(Message("tool", "e" * 9000, answers=str(turn), digest=f"digest {turn}"))
        requests.append(transcript.request())
    assert max(sum(map(tokens, request)) for request in requests) < 50_000
    kept = [later[: len(earlier)] == earlier for earlier, later in itertools.pairwise(requests)]
    assert sum(kept) > 0.7 * len(kept)
    assert "digest 20" in requests[-1][2].text
    assert requests[-1][3].role == "assistant"
    assert Transcript(tmp_path).request() == requests[-1]
