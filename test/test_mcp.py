"""`forca mcp`, through the SDK's own client over stdio."""

import base64
import contextlib
import io
import json
import os
import subprocess
import time
from pathlib import Path
from unittest import mock

import anyio
import pytest
from helpers import DONE, FORCA, PACED, assert_still_and_unloaded, call, forca
from hostile import FINE
from mcp import Client, StdioServerParameters
from PIL import Image

from forca_agent.run_folder import saved_outcomes, saved_truth
from forca_agent.run_record import read_record
from forca_agent.tools import tools_for
from forca_cli.graph.network import Domain
from forca_cli.graph.visitor import visiting
from forca_cli.options import Setup
from forca_core.errors import STOPPED_BY_PERSON
from forca_skills import operator, topics

PATIENCE = 120
RISING = "def run(robot):\n    for tick in robot.servo(): tick.command((0, 0, 0.002))"
DAWDLING = """
def run(robot):
    if robot.probe((0, 0, -1), 0.07, force=3, speed=0.02).stiffness != 5000:  # Not in the rehearsal.
        robot.move_by((0, 0, 0.01))
        for tick in robot.servo():
            sum(range(2_000_000))
"""


@pytest.fixture
def anyio_backend():
    return "asyncio"


def client(tmp_path, *arguments, **options):
    command = [*FORCA[1:], "mcp", "--task", "surface", *map(str, arguments)]
    server = StdioServerParameters(
        command=FORCA[0], args=command, cwd=tmp_path, env=dict(os.environ)
    )
    return Client(server, read_timeout_seconds=PATIENCE, **options)


def text(result):
    return "\n".join(part.text for part in result.content if part.type == "text")


def pictures(result):
    return [part for part in result.content if part.type == "image"]


def runs(tmp_path):
    return sorted((tmp_path / "runs").iterdir())


async def until(condition):
    with anyio.fail_after(PATIENCE):
        while not (value := condition()):
            await anyio.sleep(0.02)
    return value


@pytest.mark.anyio
async def test_an_assistant_is_told_what_the_model_is_and_finishes_a_run(tmp_path, model):
    async with client(tmp_path, "--fast", "--seed", 987654, "--max-rollouts", 2) as assistant:
        orient, *tools = (await assistant.list_tools()).tools
        assert orient.name == "orient"
        assert [(t.name, t.description, t.input_schema) for t in tools] == tools_for("active")
        for name in ("approve", "run_program"):
            assert (await assistant.call_tool(name, {"source": FINE})).is_error
        heard = [
            await assistant.call_tool(name, arguments)
            for name, arguments in (
                ("orient", {}),
                ("run_program", {"source": "def run(robot): open('/etc/passwd')"}),
                ("run_program", {"source": FINE}),
                ("diagnose", {"question": "Where?", "source": "def run(robot): print('here')"}),
                ("analyze", {"code": "plt.plot(r.time, r.force)"}),
                ("finish", DONE),
                ("finish", DONE),
            )
        ]
        instructions = assistant.instructions
    opening, refused, rollout, _, analysis, _, last = heard
    assert "Refused before any motion" in text(refused)
    assert "over, completed" in text(last)
    for result in (opening, rollout, analysis):
        assert pictures(result)
        for picture in pictures(result):
            opened = Image.open(io.BytesIO(base64.b64decode(picture.data)))
            assert opened.get_format_mimetype() == picture.mime_type

    (folder,) = runs(tmp_path)
    assert read_record(folder).ending.converged
    assert (folder / "report.html").exists()
    assert Setup.model_validate_json((folder / "setup.json").read_bytes()).hidden.seed == 987654
    assert all("surface_height" in saved_truth(folder, number) for number in (1, 2))
    said = instructions + "".join(map(text, heard))
    assert not any(secret in said for secret in ("surface_height", "987654", str(tmp_path)))

    server = model(call("finish", success=False, summary="No."))
    arguments = ("--fast", "--seed", 987654, "--max-rollouts", 2)
    forca("run", "surface", *arguments, cwd=tmp_path, env={"FORCA_LIBRARY": str(tmp_path / "new")})
    system, task = server.requests[0]["messages"]
    assert system["content"] in instructions
    assert f"{system['content']}\n\n{task['content'][0]['text']}" in text(opening)


@pytest.mark.anyio
async def test_a_cancel_stops_the_arm_calls_take_turns_and_a_new_run_can_begin(tmp_path):
    async with client(tmp_path, "--fast", "--max-rollouts", 3, mode="legacy") as assistant:
        await assistant.call_tool("orient")
        assert "Go up." in text(await assistant.call_tool("orient", {"instruction": "Go up."}))
        _, folder = runs(tmp_path)
        async with anyio.create_task_group() as calls:

            async def hear(progress, total, phase):
                if phase == "rollout":
                    calls.cancel_scope.cancel()

            calls.start_soon(assistant.call_tool, "run_program", {"source": DAWDLING}, None, hear)
            await until((folder / "rollout-001").exists)
            calls.start_soon(assistant.call_tool, "run_program", {"source": FINE})
        assert "Cancelled" in text(await assistant.call_tool("read", {"name": 1}))
        assert list(saved_outcomes(folder)) == [1]  # The call that was waiting never ran.
        assert (await assistant.call_tool("orient", {"instruction": "Go down."})).is_error

        async with anyio.create_task_group() as calls:
            for _ in range(2):
                calls.start_soon(assistant.call_tool, "run_program", {"source": FINE})
        statuses = [outcome.status for outcome in saved_outcomes(folder).values()]
        assert statuses == ["stopped", "completed", "completed"]
        spent = await assistant.call_tool("run_program", {"source": FINE})
        assert spent.is_error and "budget of 3 rollouts" in text(spent)
        assert "You have 3 rollouts" in text(await assistant.call_tool("orient"))
    endings = [read_record(run).ending.status for run in runs(tmp_path)]
    assert endings == ["stopped", "failed", "stopped"]


@pytest.mark.parametrize("how", ["hang up", "terminate"])
def test_a_client_that_leaves_ends_the_rollout_and_got_only_the_protocol(tmp_path, how):
    """By hand, since the SDK's client would cancel its call before it left."""
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "0"},
    }
    messages = (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "orient"}},
        {
            "id": 3,
            "method": "tools/call",
            "params": {"name": "run_program", "arguments": {"source": DAWDLING}},
        },
    )
    command, pipe = [*FORCA, "mcp", "--task", "surface", "--fast"], subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stdout=pipe, text=True) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if message.get("id") in (1, 2):
                assert json.loads(server.stdout.readline())["id"] == message["id"]
        while not list(tmp_path.glob("runs/*/*/bag")):
            assert server.poll() is None
            time.sleep(0.02)
        server.stdin.close() if how == "hang up" else server.terminate()
        assert all(json.loads(line)["jsonrpc"] for line in server.stdout)
        assert server.wait(PATIENCE) == 0
    (folder,) = runs(tmp_path)
    assert saved_outcomes(folder)[1].status == read_record(folder).ending.status == "stopped"
    assert (folder / "rollout-001" / "bag" / "metadata.yaml").exists()


@pytest.mark.anyio
async def test_on_a_supervised_cell_a_person_joins_the_graph_to_approve_and_stop(tmp_path):
    cell = tmp_path / "cell.yaml"
    cell.write_text(Path(PACED).read_text() + "ask_person: true\n")
    assert forca("mcp", "--cell", cell, "--fast", cwd=tmp_path).returncode == 2
    with contextlib.ExitStack() as stack:
        (unused := Domain(private=True)).release()
        stack.enter_context(mock.patch.dict(os.environ, ROS_DOMAIN_ID=str(unused.number)))
        person = stack.enter_context(visiting(str(cell), "person"))
        from forca_skills.ros.plain import listen_plainly  # noqa: PLC0415

        answer, stop = person.service(operator.ANSWER), person.service(topics.STOP)
        questions, steps, results = [], [], []
        listen_plainly(
            person, operator.QUESTION, lambda asked: asked["id"] and questions.append(asked)
        )
        listen_plainly(person, operator.PROGRESS, lambda step: steps.append(step["text"]))

        async def reply(kind, **fields):
            await until(lambda: questions and answer.ready() and stop.ready())
            question = questions.pop()
            assert question["kind"] == kind
            answer.start({"id": question["id"], **fields})

        async with (
            client(tmp_path, "--cell", cell) as assistant,
            anyio.create_task_group() as group,
        ):

            async def work():
                await assistant.call_tool("orient")
                for source in (FINE, RISING):
                    results.append(await assistant.call_tool("run_program", {"source": source}))

            group.start_soon(work)
            await until(lambda: list(tmp_path.glob("runs/*")))  # So the graph is this server's own.
            await reply("reset", accept=True)
            await reply("approve", accept=False, comment="Not that one.")
            await reply("approve", accept=True)
            await until(lambda: any("servo" in step for step in steps))
            stop.start()
    rejected, stopped = results
    assert "Not that one." in text(rejected)
    assert stopped.is_error and STOPPED_BY_PERSON in text(stopped)
    (folder,) = runs(tmp_path)
    assert list(saved_outcomes(folder)) == [1]
    assert saved_truth(folder, 1)
    assert_still_and_unloaded(folder / "rollout-001" / "bag")
