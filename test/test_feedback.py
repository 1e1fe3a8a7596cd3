import json

from helpers import DONE, call, forca, rows
from hostile import FINE
from test_agent import converse

from forca_agent import library
from forca_agent.recording.reader import read_bag

LOOK = """
def run(robot):
    robot.move_by((-0.03, 0, 0.03))
    robot.view("Is the drawer open?")
    robot.view("And from the side?", camera="fixed")
"""
PUSH_SHUT = """
def run(robot):
    robot.gripper.open(0.0)
    robot.move_by((0, 0, -0.06))
    robot.move_by(0.15 * robot.pose.rotation[:, 2], max_force=11)
"""


def cited(source):
    return DONE | {"evidence": [{"part": "open", "source": source, "finding": "It is."}]}


def answers(server):
    return [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "tool"]


def test_diagnostics_have_their_own_bags_and_one_that_undoes_the_outcome_is_reported(
    model, tmp_path
):
    (tmp_path / "first.py").write_text(library.program_for("drawer", force=True))
    server = model(
        call("diagnose", question="Open?", source=LOOK),
        call("diagnose", question="Does it slide?", source=PUSH_SHUT),
        call("finish", **cited("diagnostic 1")),
    )
    options = (
        "--fast",
        "--json",
        "--set",
        "pull_force=3",
        "--max-rollouts",
        1,
        "--program",
        "first.py",
    )
    process = forca("run", "drawer", *options, cwd=tmp_path)
    assert [(row["author"], row["truth"]["success"]) for row in rows(process)] == [("user", True)]
    assert "declaration: true" in process.stderr
    assert "rollouts: 1, diagnostics: 2" in process.stderr
    assert process.stderr.count("it undid the rollout's success") == 1

    pictures = server.requests[1]["messages"][-1]["content"]
    assert "view 1 (wrist camera), for 'Is the drawer open?'; view 2 (fixed" in pictures[0]["text"]
    assert len(pictures) == 3
    looked, pushed = answers(server)
    assert "may have touched" not in looked
    assert "may have touched" in pushed
    assert "undone" not in json.dumps(server.requests[-1])

    (rollout,) = tmp_path.glob("runs/*/rollout-001")
    before, first = read_bag(rollout / "bag"), read_bag(rollout / "diagnostic-1" / "bag")
    assert abs(first.position[0] - before.position[-1]).max() < 0.001
    asked = next(event.time for event in first.events if event.kind == "view")
    assert first.wrist_images[0][0] >= asked - 1e-6
    assert (
        json.loads((rollout.parent / "run.json").read_text())["ending"]["evidence"][0]["part"]
        == "open"
    )


def test_a_diagnostic_that_does_the_task_earns_nothing(model, tmp_path):
    opening = library.program_for("drawer", force=True)
    model(
        call("run_program", source=FINE),
        call("diagnose", question="?", source=opening),
        call("finish", **cited("diagnostic 1")),
    )
    process = forca(
        "run", "drawer", "--fast", "--set", "pull_force=3", "--max-rollouts", 1, cwd=tmp_path
    )
    assert "diagnostic 1 of rollout 1: completed" in process.stdout
    assert "declaration: false" in process.stdout
    assert process.returncode == 1


def test_the_rules_of_diagnostics_and_of_citing_them(bench, model, tmp_path):
    def diagnose(*lines):
        return call("diagnose", question="?", source="def run(robot):\n    " + "\n    ".join(lines))

    server = model(
        diagnose("pass"),
        call("run_program", source="def run(robot): robot.view('Now?')"),
        call("run_program", source=FINE),
        diagnose("robot.probe((0, 0, -1), 0.05, force=20)"),
        diagnose("for tick in robot.servo():", "    tick.command((0, 0, -0.02))"),
        diagnose("robot.limit(force=20)"),
        *[diagnose("pass")] * 3,
        call("finish", success=True, summary="Trust me."),
        call("finish", **cited("diagnostic 4")),
        call("rehearse", source=FINE),
        diagnose("pass"),
        call("finish", **cited("Rollout 1, and diagnostic #3")),
    )
    assert converse(bench("surface", stiffness=2000), tmp_path, rollouts=1).status == "completed"
    expected = [
        "nothing to look into",
        "`view` is for diagnostic programs",
        "status: completed",
        "past the force limit of 12 N",
        "The force passed its limit of 12 N",
        "can only tighten",
        "Diagnostic 2 of 3",
        "Diagnostic 3 of 3",
        "3 diagnostics at most",
        "needs `evidence`",
        "is no source",
        "It passed",
        "nothing to look into",
    ]
    for part, answer in zip(expected, answers(server), strict=True):
        assert part in answer


def test_a_diagnosis_cannot_pass_another_program_off_as_the_confirmation(bench, model, tmp_path):
    said = "Unchanged, to confirm it."
    model(
        call("run_program", source=FINE),
        call("run_program", source=FINE + " ", diagnosis=said),
        call("finish", **DONE),
    )
    assert not converse(bench("surface"), tmp_path, rollouts=2).converged


def test_each_kind_of_feedback_gives_what_it_says_and_no_more(bench, model, tmp_path):
    touch = "def run(robot):\n    robot.probe((0, 0, -1), 0.1, speed=0.02)\n    print('done')"
    told = {}
    for feedback in ("console", "trace"):
        cell = bench("surface", stiffness=2000)
        cell.setup = cell.setup.model_copy(
            update={"assignment": cell.setup.assignment.model_copy(update={"feedback": feedback})}
        )
        server = model(
            call("run_program", source=touch),
            call("diagnose", question="?", source=FINE),
            call("finish", success=True, summary="Yes."),
        )
        (folder := tmp_path / feedback).mkdir()
        assert converse(cell, folder, rollouts=1).status == "completed"
        request = server.requests[1]
        tools = {tool["function"]["name"] for tool in request["tools"]}
        assert "diagnose" not in tools
        assert "def view" not in request["messages"][0]["content"]
        assert "There is no tool 'diagnose'" in answers(server)[1]
        told[feedback] = (
            answers(server)[0],
            request["messages"][-1]["content"][0]["text"],
            "analyze" in tools,
        )
    text, pictures, analyze = told["console"]
    assert "done" in text
    assert not ("probe" in text or "force" in text or analyze)
    assert pictures == "Pictures: the fixed camera at the end; the wrist camera at the end."
    text, pictures, analyze = told["trace"]
    assert "probe" in text and "peak force" in text and "the plot" in pictures and analyze
