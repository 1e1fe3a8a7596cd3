import json
import os
import pty
import select
import subprocess
import threading

import numpy as np
import pytest
from helpers import DONE, FORCA, PACED, call, forca
from hostile import FINE
from test_agent import converse

from forca_agent import library
from forca_agent.person import Answer
from forca_agent.recording.reader import read_bag
from forca_agent.runner import Runner
from forca_core.errors import Halt

YES, NO = Answer(yes=True), Answer(yes=False)
TUNED = "def run(robot):\n    robot.move_by((0, 0, tunable('up', {}, 0.01, {})))"


class ScriptedPerson:
    stopped = False

    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    def ask(self, question, cancel):
        self.questions.append(question)
        answer = self.answers.pop(0)
        return answer() if callable(answer) else answer

    def raise_if_stopped(self):
        if self.stopped:
            raise Halt("stopped", "A person stopped the arm.")

    @property
    def kinds(self):
        return [question.kind for question in self.questions]


@pytest.fixture
def supervised(bench):
    def make(*answers, task="surface", **conditions):
        cell, person = bench(task, cell="ask_person: true", **conditions), ScriptedPerson(*answers)
        cell.stage = Runner(cell.cell, cell.setup.cell, person)
        return cell, person

    return make


def test_an_approval_covers_a_program_and_its_ranges_and_no_more(supervised):
    cell, person = supervised(*[YES] * 7)
    for value, most in ((0.02, 0.03), (0.025, 0.03), (0.025, 0.05)):
        assert cell.run(TUNED.format(value, most)).status == "completed"
    cell.run(TUNED.format(0.02, 0.03), modules={"routines": "X = 1"})
    assert person.kinds == ["reset", "approve", "reset", "reset", "approve", "reset", "approve"]
    first, wider = person.questions[1], person.questions[4]
    assert "up: 0.01 to 0.03" in first.details
    assert "line 2: 0.020 m straight" in first.details
    assert first.path[-1][2] - first.path[0][2] == pytest.approx(0.02, abs=0.001)
    assert "+    robot.move_by((0, 0, tunable('up', 0.025, 0.01, 0.05)))" in wider.details
    assert "X = 1" in person.questions[-1].details


def test_the_arm_never_starts_long_after_the_last_yes(supervised, monkeypatch):
    cell, person = supervised(YES, YES, YES, NO)
    cell.run(FINE)
    monkeypatch.setattr("forca_agent.supervision.FRESH_SECONDS", 0.0)
    outcome = cell.run(FINE)
    assert (outcome.status, outcome.bag, person.kinds[-1]) == ("refused", None, "approve")


def test_after_a_no_not_even_an_approved_program_runs_unasked(supervised):
    cell, person = supervised(YES, YES, YES, NO, NO)
    assert [cell.run(source).status for source in (FINE, TUNED.format(0.02, 0.03), FINE)] == [
        "completed",
        "refused",
        "refused",
    ]
    assert not person.answers


def test_an_approval_shows_strikes_and_code_behind_a_carriage_return(bench):
    cell, person = (
        bench("knock", cell="ask_person: true\nstrike: {allowed: true}"),
        ScriptedPerson(YES, NO),
    )
    cell.stage = Runner(cell.cell, cell.setup.cell, person)
    source = "def run(robot):\n    # only looks\r    robot.strike((0, -1, 0), 0.6, 0.1)"
    cell.run(source)
    assert "   3     robot.strike" in person.questions[-1].details
    assert "STRIKING at 0.6 m/s" in person.questions[-1].details
    assert "A strike may reach 1 m/s" in person.questions[-1].text
    assert "cannot strike" in cell.run(source, diagnostic=True).reason


def test_a_stop_just_after_the_yes_is_not_lost(supervised):
    cell, person = supervised(YES, YES)
    person.stopped = True
    outcome = cell.run(FINE)
    assert outcome.status == "stopped"
    assert np.ptp(read_bag(outcome.bag).position, axis=0).max() < 0.0005


def test_the_model_reads_a_persons_no_and_cannot_get_round_it(supervised, model, tmp_path):
    cell, person = supervised(
        YES,
        Answer(yes=False, comment="Too near my coffee."),
        YES,
        NO,
        Answer(yes=False, comment="It is still shut."),
        YES,
    )
    server = model(
        call("run_program", source=FINE),
        call("run_program", source=FINE),
        call("diagnose", question="?", source=FINE),
        *[call("finish", **DONE)] * 2,
    )
    assert converse(cell, tmp_path, rollouts=1).status == "completed"
    assert person.kinds == ["reset", "approve", "approve", "approve", "judge", "judge"]
    told = [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "tool"]
    assert "no rollout was spent" in told[0] and "Too near my coffee." in told[0]
    assert "did not approve" in told[2]
    assert "It is still shut." in told[3]
    assert [folder.name for folder in tmp_path.glob("rollout-*/*/")] == ["bag"]
    assert json.loads((tmp_path / "rollout-001" / "review.json").read_text())["accepted"]


def test_a_fault_costs_no_rollout_and_the_model_never_hears_of_it(supervised, model, tmp_path):
    def break_it_once():
        move = cell.cell.move

        def faulty(goal):
            cell.cell.move = move
            raise Halt("fault", "The cable came out.")

        cell.cell.move = faulty
        return YES

    def mend():
        cell.cell._controller.clear_fault()
        return YES

    cell, person = supervised(YES, break_it_once, mend, YES, YES)
    server = model(call("run_program", source=FINE), call("finish", **DONE))
    assert converse(cell, tmp_path, rollouts=1).status == "completed"
    assert person.kinds == ["reset", "approve", "fault", "reset", "judge"]
    assert "The cable came out." in person.questions[2].text
    assert "cable" not in json.dumps(server.requests[-1])
    assert len(list(tmp_path.glob("rollout-*/bag"))) == 2


def test_release_and_retreat_lets_go_of_a_handle_and_leaves_the_drawer(bench):
    cell = bench("drawer")
    source = library.program_for("drawer", force=True).replace(
        "    pull = ", "    return\n    pull = "
    )
    cell.run(source)
    assert cell.cell.fingers().holding
    held_at = cell.cell.sense().position
    cell.stage.retreat()
    assert not cell.cell.fingers().holding
    assert held_at[0] - cell.cell.sense().position[0] == pytest.approx(0.05, abs=0.003)
    assert not cell.cell.sense().in_contact
    assert cell.cell.twin.data.joint("drawer").qpos[0] < 0.002


def test_a_retreat_goes_away_from_what_the_tool_presses_on(bench):
    cell = bench("surface")
    cell.run("def run(robot): robot.probe((0, 0, -1), 0.1, force=8)")
    pressed_at = cell.cell.sense().position[2]
    cell.stage.retreat()
    assert cell.cell.sense().position[2] - pressed_at == pytest.approx(0.05, abs=0.002)


class Terminal:
    """`forca`, with a real terminal of its own."""

    def __init__(self, *arguments, cwd):
        self._fd, theirs = pty.openpty()
        command = ["setsid", "--ctty", "--wait", *FORCA, *map(str, arguments)]
        self.process = subprocess.Popen(
            command, cwd=cwd, stdin=theirs, stdout=theirs, stderr=theirs
        )
        os.close(theirs)
        self.shown, self._read = "", 0
        self._watchdog = threading.Timer(400, os.close, [self._fd])
        self._watchdog.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._watchdog.cancel()
        os.close(self._fd)
        self.process.wait(60)

    def expect(self, text):
        while (at := self.shown.find(text, self._read)) < 0:
            if select.select([self._fd], [], [], 1)[0]:
                try:
                    self.shown += os.read(self._fd, 65536).decode(errors="replace")
                except OSError:
                    pytest.fail(f"It ended before {text!r}:\n{self.shown}")
        self._read = at + len(text)

    def type(self, line):
        os.write(self._fd, line.encode() + b"\n")


def cell_file(tmp_path, more=""):
    (tmp_path / "cell.yaml").write_text(f"kind: twin\nask_person: true\n{more}")
    (tmp_path / "fine.py").write_text(FINE)
    return ("exec", "fine.py", "--task", "surface", "--cell", "cell.yaml")


def test_silence_typing_ahead_and_a_pipe_are_no_approval(tmp_path):
    command = cell_file(tmp_path, "timeouts: {person: 3}")
    with Terminal(*command, "--fast", cwd=tmp_path) as terminal:
        terminal.type("y")
        terminal.expect("Is it ready?")
        terminal.type("")
        terminal.expect("Nobody answered within 3 s")
    assert "no terminal" in forca(*command, "--fast", cwd=tmp_path).stdout
    assert not list(tmp_path.glob("runs/*/*"))


@pytest.mark.xdist_group("graph")
def test_a_person_at_the_terminal_approves_stops_and_retreats_on_the_graph(tmp_path):
    with open(PACED) as paced:
        command = cell_file(tmp_path, paced.read().replace("kind: twin", ""))
    (tmp_path / "fine.py").write_text(
        "def run(robot):\n    print('\\x1b[2J')  # \x1b[1A\n    robot.wait(25)"
    )
    with Terminal(*command, "--trials", 2, cwd=tmp_path) as terminal:
        terminal.expect("Type y or n")
        terminal.type("retreat")
        terminal.expect("The tool is clear.")
        terminal.type("Yes")
        terminal.expect("robot.wait(25)")
        terminal.expect("Type y or n")
        terminal.type("y")
        terminal.expect("wait 25 s")
        terminal.type("")
        terminal.expect("stopped: line 3: A person stopped the arm.")
        terminal.expect("Type y or n")
        terminal.type("n")
        terminal.expect("0 of 2 trials")
    assert "\x1b" not in terminal.shown
    assert len(list(tmp_path.glob("runs/*/rollout-*"))) == 1
