import base64
import io
import json
import threading

import pytest
from helpers import DONE, call, forca, rows
from hostile import FINE
from PIL import Image

from forca_agent import library
from forca_agent.assignment import Budget
from forca_agent.loop import carry_out
from forca_agent.model import client

WRONG = """
def run(robot):
    robot.note("going for it", plan="straight")
    robot.move_to(Pose.facing((0.9, 0, 0.15), (1, 0, 0), (0, 0, 1)), max_force=12)
"""


def converse(cell, folder, cancel=None, **budget):
    changes = {"model": "scripted", "budget": Budget(**budget)}
    assignment = cell.setup.assignment.model_copy(update=changes)
    cancel = cancel or threading.Event()
    return carry_out(assignment, cell.setup.cell, cell.stage, folder, cancel, lambda *_: None)


def test_a_wrong_program_is_revised_from_the_evidence_in_its_bag(model, tmp_path):
    server = model(
        call("run_program", source="def run(robot): robot.open_drawer()"),
        call("run_program", source=WRONG),
        call("run_program", source=library.program_for("drawer", force=True), diagnosis="It hit."),
        *[call("finish", **DONE)] * 2,
    )
    process = forca(
        "run",
        "drawer",
        "--fast",
        "--json",
        "--model",
        "m",
        "--set",
        "pull_force=9.87",
        cwd=tmp_path,
    )
    assert process.returncode == 0, process.stderr
    assert [(row["status"], row["author"], row["truth"]["success"]) for row in rows(process)] == [
        ("stopped", "model", False),
        ("completed", "model", True),
        ("completed", "model", True),
    ]
    assert "declaration: true" in process.stderr

    assert "Robot has no `open_drawer`" in server.requests[1]["messages"][-1]["content"]
    *_, evidence, pictures = server.requests[2]["messages"]
    assert "line 4: The move passed its max_force" in evidence["content"]
    assert 'going for it plan="straight"' in evidence["content"]
    assert f"peak force: {rows(process)[0]['metrics']['peak_force']:.1f} N" in evidence["content"]
    urls = [part["image_url"]["url"] for part in pictures["content"][1:]]
    images = [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]
    assert (images[0].format, images[-1].format) == ("PNG", "JPEG")

    told = json.dumps(
        [m["content"] for m in server.requests[-1]["messages"] if isinstance(m["content"], str)]
    )
    assert "grasp_error" not in told
    assert "pull_force" not in told
    stored = [file.read_bytes() for file in (tmp_path / "runs").rglob("*") if file.is_file()]
    assert not any(b"sk-secret" in data for data in stored)


def test_a_claim_of_success_is_scored_not_believed(model, tmp_path):
    model(call("finish", **DONE), call("run_program", source=FINE), *[call("finish", **DONE)] * 2)
    process = forca("run", "drawer", "--fast", cwd=tmp_path)
    assert process.returncode == 1
    assert "declaration: false" in process.stdout


def test_without_a_model_the_library_runs_and_says_so(tmp_path):
    process = forca("run", "surface", "--fast", "--json", cwd=tmp_path)
    assert process.returncode == 0
    assert [row["author"] for row in rows(process)] == ["library"]
    assert "No model is configured" in process.stderr


def test_half_a_call_never_runs_nor_enters_the_history(bench, model, tmp_path):
    half = {"name": "run_program", "arguments": json.dumps({"source": FINE})[:-9]}
    server = model(dict(half), half | {"finish_reason": "length"}, "Thinking aloud.", 429, 500,
                   call("nope"), call("run_program", code=FINE), call("run_program", source=FINE), call("finish", **DONE))  # fmt: skip
    assert converse(bench("drawer"), tmp_path, rollouts=1).status == "completed"
    for message in server.requests[-1]["messages"]:
        for tool_call in message.get("tool_calls", ()):
            json.loads(tool_call["function"]["arguments"])
    assert [folder.name for folder in tmp_path.glob("rollout-*")] == ["rollout-001"]


def test_odd_answers_and_a_bad_address_do_not_crash_the_run(bench, model, tmp_path, monkeypatch):
    model(
        [{"type": "text", "text": "Parts."}],
        "half a \ud83d",
        call("finish", success=False, summary="No."),
    )
    assert converse(bench("drawer"), tmp_path).reason == "No."
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:80a/v1")
    assert "not a valid address" in converse(bench("drawer"), tmp_path).reason


def test_a_model_that_never_gets_to_a_rollout_is_given_up(bench, model, tmp_path):
    model(*[{"name": "run_program", "arguments": "{", "finish_reason": "length"} for _ in range(9)])
    ending = converse(bench("drawer"), tmp_path)
    assert ending.status == "failed"
    assert "output tokens" in ending.reason


def test_the_budgets_end_the_run_and_memory_lasts(bench, model, tmp_path):
    counting = "def run(robot):\n    robot.memory['n'] = robot.memory.get('n', 0) + 1\n    return robot.memory"
    server = model(*[call("run_program", source=counting) for _ in range(3)])
    ending = converse(bench("drawer"), tmp_path, rollouts=2)
    assert (ending.status, len(list(tmp_path.glob("rollout-*")))) == ("failed", 2)
    assert 'returned: {"n": 2}' in server.requests[-1]["messages"][-2]["content"]
    assert ending.reason.endswith("(rollout 2) is best.py.")
    assert (tmp_path / "best.py").read_text() == counting
    assert "100 tokens is spent" in converse(bench("drawer"), tmp_path, tokens=100).reason
    assert "0 hours is spent" in converse(bench("drawer"), tmp_path, seconds=0).reason


def test_cancel_does_not_wait_for_a_slow_model(bench, model, tmp_path):
    cancel = threading.Event()
    model(lambda: cancel.set() or threading.Event().wait())
    assert converse(bench("drawer"), tmp_path, cancel).status == "stopped"


def test_a_refused_key_is_explained_and_not_repeated(bench, model, tmp_path):
    model(401)
    ending = converse(bench("drawer"), tmp_path)
    assert ending.status == "fault"
    assert "Check OPENAI_API_KEY" in ending.reason
    assert "sk-secret" not in ending.reason


def test_no_force_leaves_the_wrench_out_of_the_evidence(bench, model, tmp_path):
    touch = "def run(robot): robot.move_by((0, 0, -0.05), max_force=5)"
    server = model(call("run_program", source=touch), call("finish", success=False, summary=""))
    converse(bench("surface", force=False, stiffness=1000), tmp_path, rollouts=1)
    evidence = server.requests[-1]["messages"][-2]["content"]
    assert "max_force of 5 N at (" in evidence
    assert "peak force" not in evidence
    assert "touch" not in evidence
    assert "stiffness" not in evidence


def test_openais_endpoint_gets_responses_with_its_reasoning_back(
    bench, model, tmp_path, monkeypatch
):
    server = model(call("run_program", source=FINE), call("finish", **DONE))
    monkeypatch.setattr(client, "RESPONSES_HOST", "127.0.0.1")
    assert converse(bench("drawer"), tmp_path, rollouts=1).status == "completed"
    kinds = [item.get("type", item.get("role")) for item in server.requests[1]["input"]]
    assert kinds == ["system", "user", "reasoning", "function_call", "function_call_output", "user"]
    assert json.loads((tmp_path / "run.json").read_text())["tokens"] == pytest.approx(200)
