import re

import pytest
from helpers import ROOT

from forca_agent.checks.static import static_findings
from forca_agent.jobs import Job
from forca_skills.program.reference import reference

TOUCH = "c = robot.probe((0, 0, -1), 0.05)"
# The body of run(), the line of the finding, and part of its message.
FAULTY = [
    (["robot.move_by((0, 0, 0.01)"], 2, "SyntaxError"),
    (["robot.mvoe_by((0, 0, 0.01))"], 2, "Did you mean `move_by`?"),
    (["robot.gripper.grasp()"], 2, "It has: close, holding, open, width"),
    (["robot.probe(direction=(0, 0, -1), depth=0.05)"], 2, "Call it as `probe(direction, distance"),
    (
        ["for tick in robot.servo():", "    if tick.time > 99: tick.wrench"],
        3,
        "Tick has no `wrench`",
    ),
    ([TOUCH, "if not c.touched: return c.height"], 3, "Contact has no `height`"),
    (["if robot.time > 99: return hieght"], 2, "`hieght` is not defined"),
    (["import subprocess"], 2, "cannot be imported"),
    (["open('/etc/passwd')"], 2, "no files"),
    (["robot.wait(0.1)", "return 1 / 0"], 3, "ZeroDivisionError"),
    (["robot.move_to((500, 0, 300))"], 2, "Positions are metres"),
    (["robot.move_to((0.94, 0.49, 0.7))"], 2, "not reachable"),
    (["robot.move_by((0, 0, float('nan')))"], 2, "NaN"),
    (["robot.probe((0, 0, 0), 0.05)"], 2, "direction"),
    (["robot.probe((0, 0, -1), 0.05, force=50)"], 2, "past the force limit of 30 N"),
    (["robot.gripper.close(force=200)"], 2, "force"),
    (["for tick in robot.servo(): tick.command(press=(0, 0, -45))"], 2, "past the force limit"),
    ([TOUCH, "robot.move_to(c.position + (0, 0, 5))"], 3, "outside the workspace"),
    ([TOUCH, "robot.move_by(c.position.nope)"], 3, "AttributeError"),
    (["while True: robot.wait(1)"], 2, "time limit"),
    (
        ["robot.wait(0.1)", "robot.move_by((0, 0, -0.07))"],
        3,
        "through a surface that the camera sees",
    ),
    ([TOUCH, "robot.move_to(c.position - (0, 0, 0.06))"], 3, "through a surface"),
    (["for tick in robot.servo(): pass", "robot.move_by((0, 1))"], 3, "must be 3 numbers"),
    (["x = tunable('x', robot.time, 0, 1)"], 2, "with literals"),
    (["from library.nothing import f"], 2, "no entry 'nothing'"),
    (["import numpy as np", "if robot.time > 99: np.normalize(1)"], 3, "has no `normalize`"),
    (["yield"], 1, "must not yield"),
]
DOUBTFUL = [
    ["while robot.force[2] > -2: robot.move_by((0, 0, -0.001), max_force=20)"],
    ["if robot.gripper.close().holding: robot.gripper.open(robot.gripper.width + 0.1)"],
    ["if robot.probe((0, 0, 1), 0.002).touched: robot.move_by((0, 0, -0.08))"],
    [TOUCH, "assert c.stiffness < 4900"],
    [
        "hit = None",
        "for tick in robot.servo():",
        "    if tick.force[2] < -2: hit = tick.position",
        "    if tick.time > 1: break",
        "return hit[2]",
    ],
    [
        "for tick in robot.servo():",
        "    if tick.force[2] < -2: break",
        "    tick.command((0, 0, -0.02))",
    ],
    ["while robot.probe((0, 0, -1), 0.05).touched: robot.move_by((0.01, 0, 0.03))"],
]


def job(source, **more):
    return Job(source=source, author="user", time_limit=90, **more)


def program(lines):
    return "def run(robot):\n" + "".join(f"    {line}\n" for line in lines)


def test_faulty_programs_are_refused_with_their_line(bench):
    cell = bench("surface")
    cell.stage.prepare()
    for lines, line, message in FAULTY:
        outcome = cell.run(program(lines), reset=False)
        assert (outcome.status, outcome.bag) == ("refused", None), lines
        assert outcome.reason.startswith(f"line {line}: "), outcome.reason
        assert message in outcome.reason


def test_a_program_is_not_refused_for_what_had_to_be_guessed(bench):
    cell = bench("surface")
    cell.stage.prepare()
    for lines in DOUBTFUL:
        outcome = cell.run(program(lines), roll_out=False, reset=False)
        assert outcome.status == "completed", outcome.reason
        assert "guessed" in outcome.findings[0].message


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no `def run(robot):`"),
        ("def run(): pass", "one argument"),
        ("def run(robot): pass\0", "null"),
        ("x = " + "-" * 50_000 + "1", "nested"),
        ("#" * 300_000, "characters at most"),
    ],
)
def test_odd_sources_get_a_message(source, message):
    assert message in static_findings(job(source))[0].message


def test_names_that_change_their_type_are_not_judged():
    lines = [
        "c = robot.observe()",
        "c = c.planes",
        "c.append(1)",
        "robot.mine = 1",
        "return robot.mine",
    ]
    assert static_findings(job(program(lines))) == []


def test_without_force_nothing_gives_the_wrench(bench):
    cell = bench("surface", force=False)
    for line in (
        TOUCH,
        "robot.force",
        "for t in robot.servo(): t.command(press=(0, 0, -3))",
        "getattr(robot, 'probe')((0, 0, -1), 0.05)",
    ):
        assert "--no-force" in cell.run(program([line])).reason
    outcome = cell.run(program(["return list(robot._link.ask('sense'))"]))
    assert outcome.result == ["time", "position", "quaternion", "velocity"]
    assert "def probe" in reference()
    assert "def probe" not in reference(force=False)


def test_basic_skills_leave_force_loops_to_the_program():
    for line in ("for t in robot.servo(): t.command(press=(0, 0, -3))", "follow(robot, [])"):
        assert "--basic-skills" in static_findings(job(program([line]), basic=True))[0].message
    assert "def follow" in reference()
    assert "def follow" not in reference(basic=True)


@pytest.mark.parametrize(
    "file", sorted((ROOT / "examples").glob("*.py")), ids=lambda file: file.stem
)
def test_the_model_written_examples_still_fit_the_api(file):
    assert static_findings(job(file.read_text(), basic="basic" in file.stem)) == []


def test_the_examples_in_the_manual_run(bench):
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    pattern = re.compile(r"```python\n(# task: ([\w-]+)\n.*?)```", re.DOTALL)
    examples = [found for page in pages for found in pattern.findall(page.read_text())]
    assert examples
    for source, task in examples:
        outcome = bench(task).run(source)
        assert outcome.status == "completed", outcome.reason


@pytest.mark.parametrize(("rise", "status"), [(40, "refused"), (0.7, "completed")])
def test_after_a_guess_a_planned_move_is_refused_only_beyond_all_doubt(bench, rise, status):
    source = f"""
        def run(robot):
            robot.probe((0, 0, -1), 0.06)
            for tick in robot.servo():
                if tick.time > 1:
                    break
                tick.command((0.05, 0, 0.02))
            robot.move_by((0, 0, {rise}))
    """
    outcome = bench("surface").run(source, roll_out=False)
    assert outcome.status == status
    assert "outside the workspace" in str(outcome.findings[-1])
