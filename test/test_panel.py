"""The panel under Xvfb, and the quick services, on one real graph that asks a person."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest
import rclpy
from helpers import DONE, FORCA, PACED, ScriptedModel, assert_still_and_unloaded, call, forca
from hostile import FINE
from PyQt5 import sip
from PyQt5.QtCore import Qt
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication
from rclpy.signals import SignalHandlerOptions

from forca_agent.run_record import read_record
from forca_cli.graph.host import graph_host
from forca_cli.graph.network import Domain
from forca_cli.options import prepare
from forca_cli.panel.link import Link
from forca_cli.panel.question import QuestionBox
from forca_cli.panel.widget import Panel
from forca_core.errors import STOPPED_BY_PERSON
from forca_skills import operator, topics

pytestmark = pytest.mark.xdist_group("panel")
PATIENCE = 120
RISING = "def run(robot):\n    for tick in robot.servo(): tick.command((0, 0, 0.004))"
MARKUP = "<b>bold</b> <img src='x'>"
QUESTION = {"id": 1234, "kind": "approve", "text": "Run?", "details": "", "path": []}


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        QTest.qWait(30)
    return value


def click(button):
    until(button.isEnabled)
    QTest.mouseClick(button, Qt.LeftButton)


@pytest.fixture(scope="module")
def display():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1024x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture(scope="module")
def application(display):
    made = QApplication(["test", "-platform", "xcb", "-display", display])
    yield
    sip.delete(made)  # Qt ends the process if it outlives its X server.


@pytest.fixture
def box(application):
    answers = []
    box = QuestionBox(lambda *answer: answers.append(answer))
    box.answers = answers
    box.show()
    yield box
    box.close()


def test_a_double_click_cannot_answer_the_next_question(box):
    box.put(QUESTION)
    click(box.yes)
    box.put(QUESTION | {"id": 2})
    QTest.mouseDClick(box.yes, Qt.LeftButton)
    QTest.mouseClick(box.yes, Qt.LeftButton)
    assert box.answers == [(1234, True, "")]


def test_a_press_meant_for_one_question_cannot_answer_another(box):
    box.put(QUESTION)
    until(box.yes.isEnabled)
    QTest.mousePress(box.yes, Qt.LeftButton)
    box.put(QUESTION | {"id": 2})
    until(box.yes.isEnabled)
    QTest.mouseRelease(box.yes, Qt.LeftButton)
    box.hide()
    box.show()
    QTest.mouseClick(box.yes, Qt.LeftButton)
    assert box.answers == []


def test_no_key_answers(box):
    box.put(QUESTION)
    box.activateWindow()
    until(lambda: box.yes.isEnabled() and QApplication.focusWidget())
    for key in (Qt.Key_Return, Qt.Key_Enter, Qt.Key_Space, Qt.Key_Y, Qt.Key_Tab) * 5:
        QTest.keyClick(QApplication.focusWidget(), key)
    assert box.answers == []


def test_text_stays_text_and_cannot_push_the_buttons_away(box):
    text = f"{MARKUP}\n" * 500
    box.put(QUESTION | {"text": text, "details": f"{MARKUP} \u202egnp"})
    assert box.text.textFormat() == Qt.PlainText
    assert box.text.heightForWidth(600) < 200
    assert box.details.toPlainText() == f"{text}\n\n{MARKUP} \\u202egnp"


class Desk:
    def __init__(self, host, model, panel, out):
        self.host, self.model, self.panel, self._out = host, model, panel, out
        self._services = {}

    def start(self, *answers):
        self.model.answers[:] = answers
        self.panel.log.clear()
        click(self.panel.buttons[operator.START])

    def asked(self, kind):
        until(lambda: self.panel.question.kind == kind)
        return self.panel.question

    def answer(self, kind, *, yes=True, comment=""):
        box = self.asked(kind)
        number = box.number
        QTest.keyClicks(box.comment, comment)
        click(box.yes if yes else box.no)
        until(lambda: box.number != number)

    def logged(self, text):
        until(lambda: text in self.panel.log.toPlainText())

    def ended(self):
        self.logged("[ended]")
        folder = max(self._out.iterdir())
        return folder, read_record(folder).ending

    def call(self, endpoint, **fields):
        """As the Service Caller does: one request, with the other fields left at their defaults."""
        if endpoint not in self._services:
            self._services[endpoint] = self.host.node.service(endpoint)
        until(self._services[endpoint].ready)
        return self._services[endpoint].start(fields).wait(PATIENCE)

    def latch_a_fault(self):
        self.call(topics.ENGAGE)
        self.call(topics.RELEASE, status="fault", reason="A cable came loose.")


@pytest.fixture(scope="module")
def desk(application, tmp_path_factory):
    folder = tmp_path_factory.mktemp("panel")
    cell = folder / "cell.yaml"
    cell.write_text(Path(PACED).read_text() + "ask_person: true\nlimits: {force: 25}\n")
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(contextlib.closing(ScriptedModel([])))
        variables = {"OPENAI_BASE_URL": model.url, "FORCA_LIBRARY": str(folder / "library")}
        stack.enter_context(mock.patch.dict(os.environ, variables))
        setup = prepare("surface", str(cell), out=folder / "runs")
        host = stack.enter_context(graph_host(setup, threading.Event()))
        panel = Panel(Link(host.node.node))
        stack.callback(panel.disconnect_from_graph)
        panel.resize(860, 760)
        panel.show()
        yield Desk(host, model, panel, folder / "runs")


def test_a_person_rejects_approves_and_judges_a_run(desk):
    panel, other = desk.panel, FINE.replace("0.01", "0.02") + f"  # {MARKUP}"
    QTest.keyClicks(panel.instruction, "Go up.")
    desk.start(
        call("run_program", source=FINE),
        call("finish", **DONE),
        call("run_program", source=other),
        call("finish", success=False, summary=MARKUP),
    )
    desk.answer("reset")
    box = desk.asked("approve")
    assert "robot.move_by((0, 0, 0.01))" in box.details.toPlainText()
    assert np.ptp(box.path.points, axis=0) == pytest.approx((0, 0, 0.01), abs=0.001)
    desk.answer("approve")
    desk.answer("judge", yes=False, comment="Not high enough.")
    desk.answer("reset")
    assert f"+    return 'fine'  # {MARKUP}" in desk.asked("approve").details.toPlainText()
    desk.answer("approve", yes=False, comment="Too far.")
    folder, ending = desk.ended()
    assert (ending.status, len(list(folder.glob("rollout-*/bag")))) == ("failed", 1)
    heard = str(desk.model.requests[-1]["messages"])
    assert all(text in heard for text in ("Go up.", "Not high enough.", "Too far."))
    assert MARKUP in panel.log.toPlainText()
    assert panel.plot.limit == 25


def test_stop_works_while_the_nodes_executor_is_blocked(desk):
    desk.start(call("run_program", source=RISING))
    if until(lambda: desk.panel.question.kind) == "reset":  # Unless it is still untouched.
        desk.answer("reset")
    desk.answer("approve")
    desk.logged("servo")
    blocked, free = threading.Event(), threading.Event()
    desk.host.node.node.executor.create_task(lambda: (blocked.set(), free.wait()))
    try:
        until(blocked.is_set)
        click(desk.panel.buttons[topics.CLEAR_FAULT])
        QTest.mousePress(desk.panel.stop, Qt.LeftButton)
        folder, ending = desk.ended()
        until(lambda: "NOT CONFIRMED" in desk.panel.status.text())
    finally:
        free.set()
        QTest.mouseRelease(desk.panel.stop, Qt.LeftButton)
    until(lambda: desk.panel.status.text().startswith("Force: "))
    assert STOPPED_BY_PERSON in ending.reason
    assert_still_and_unloaded(folder / "rollout-001" / "bag")


@pytest.mark.parametrize("how", ["cancel", "stop"])
def test_a_run_ends_while_its_question_is_open(desk, how):
    desk.start()
    desk.asked("reset")
    click(desk.panel.stop if how == "stop" else desk.panel.buttons[operator.CANCEL])
    assert desk.ended()[1].status == "stopped"
    until(lambda: not desk.panel.question.number)


def test_a_fault_is_shown_and_cleared_and_the_arm_retreats(desk):
    retreat = desk.panel.buttons[operator.RETREAT]
    desk.latch_a_fault()
    desk.logged("[fault] A cable came loose.")
    click(retreat)
    desk.logged("until a person clears it")
    click(desk.panel.buttons[topics.CLEAR_FAULT])
    desk.logged("> Clear the fault: done.")
    click(retreat)
    desk.logged("The tool is clear.")


def test_the_quick_services_do_the_same(desk):
    def question(cue):
        text = until(lambda: cue in (said := desk.call(operator.SHOW_QUESTION)["message"]) and said)
        return int(text.split()[1].rstrip(":")), text

    desk.panel.log.clear()
    unapproved = RISING.replace("0.004", "0.003")
    desk.model.answers[:] = [call("run_program", source=unapproved)]
    assert not desk.call(operator.CANCEL)["success"]
    assert desk.call(operator.START)["status"] == "completed"
    assert "busy" in desk.call(operator.START)["reason"]
    question("Put the scene back")
    assert desk.call(operator.CANCEL)["success"]
    assert desk.ended()[1].status == "stopped"

    desk.panel.log.clear()
    folder = Path(desk.call(operator.START, instruction="Rise.")["run_dir"])
    number, _ = question("Put the scene back")
    assert desk.call(operator.ANSWER, accept=True)["status"] == "refused"
    assert desk.call(operator.ANSWER, id=number, accept=True)["status"] == "completed"
    number, text = question("Run this program")
    assert "robot.servo()" in text
    desk.call(operator.ANSWER, id=number, accept=True)
    desk.logged("servo")
    assert desk.call(topics.STOP)["success"]
    assert desk.ended()[0] == folder
    assert_still_and_unloaded(folder / "rollout-001" / "bag")

    desk.latch_a_fault()
    assert desk.call(topics.CLEAR_FAULT)["success"]
    assert desk.call(operator.RETREAT)["success"]
    desk.logged("The tool is clear.")


def test_a_silent_monitor_is_shown_as_stale(desk):
    monitor = desk.host.supervisor.children["ft_monitor"]
    until(lambda: desk.panel.status.text().startswith("Force: "))
    monitor.send_signal(signal.SIGSTOP)
    try:
        until(lambda: desk.panel.status.text().startswith("The force is stale"))
    finally:
        monitor.send_signal(signal.SIGCONT)
    until(lambda: desk.panel.status.text().startswith("Force: "))


def test_a_graph_that_has_gone_is_shown_and_takes_its_question_along(desk):
    """It ends the graph, so it comes after all that need that."""
    desk.start()
    desk.asked("reset")
    desk.host.supervisor.children["agent"].terminate()
    until(lambda: "No graph" in desk.panel.status.text() and not desk.panel.question.number)
    until(lambda: not desk.panel.buttons[operator.START].isEnabled())
    until(lambda: click(desk.panel.stop) or "NOT CONFIRMED" in desk.panel.status.text())


def test_the_panel_outlives_ros_as_it_must_after_ctrl_c_in_rqt(desk):
    rclpy.init(context=(context := rclpy.Context()), signal_handler_options=SignalHandlerOptions.NO)
    panel = Panel(Link(node := rclpy.create_node("rqt", context=context)))
    context.shutdown()
    until(lambda: "ROS has shut down" in panel.status.text())
    panel.disconnect_from_graph()
    node.destroy_node()


def test_the_command_needs_a_display_and_ends_on_ctrl_c(display, tmp_path):
    blind = dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"), "")
    refused = forca("panel", cwd=tmp_path, env=blind)
    assert (refused.returncode, "needs a display" in refused.stderr) == (2, True)
    domain = Domain(private=True)
    variables = {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "ROS_DOMAIN_ID": str(domain.number)}
    with psutil.Popen([*FORCA, "panel"], env=os.environ | variables) as process:
        while not process.net_connections():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    domain.release()
