"""The whole panel. It keeps no state of a run: it shows what the graph says, whoever started that."""

import math
import time
from functools import partial
from typing import Any

from forca_cli.output import PHASES, harmless
from forca_cli.panel import controls
from forca_cli.panel.drawings import RED, ForcePlot
from forca_cli.panel.link import Link, Request
from forca_cli.panel.qt import QtCore, QtGui, QtWidgets
from forca_cli.panel.question import QuestionBox
from forca_core import vec
from forca_core.state import Problem
from forca_skills import operator, topics
from forca_skills.topics import Endpoint

POLL_MS = 100
STOP_SECONDS = 1.0
REPLY_SECONDS = 10.0
LOG_LINES, LOG_WIDTH = 2000, 1000
UNCONFIRMED = "THE STOP IS NOT CONFIRMED. If the arm moves, use its emergency stop."
ALARM = f"background: {RED}; color: white; padding: 4px;"
STOP_STYLE = (
    f"QPushButton {{ {ALARM} font-size: 26px; font-weight: bold; border-radius: 6px; }}"
    "QPushButton:pressed { background: #7f1414; }"
)
REMEDIES = {
    topics.CLEAR_FAULT: "Clear the fault",
    operator.RETREAT: "Release and retreat",
    topics.ACKNOWLEDGE_GRIPPER: "Acknowledge the gripper",
    topics.HOME_GRIPPER: "Home the gripper",
}


class Panel(QtWidgets.QWidget):
    """No slot waits, and no dialog opens, so the stop button is always free."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.setObjectName("ForcaPanel")
        self.setWindowTitle("forca")
        self._link, self._problem = link, Problem.NONE
        self._waiting: list[tuple[str, Request]] = []
        self._stopping: Request | None = None
        self._unconfirmed_since = math.inf
        self.status, self.plot = controls.label(bold=True), ForcePlot()
        self.stop = controls.button("STOP")
        self.stop.setStyleSheet(STOP_STYLE)
        self.stop.setMinimumSize(180, 100)
        self.stop.setToolTip("Stops the arm, and ends the run (Esc). It is no emergency stop.")
        self.stop.pressed.connect(self._stop)
        QtWidgets.QShortcut(QtGui.QKeySequence("Esc"), self).activated.connect(self._stop)
        self.instruction = QtWidgets.QLineEdit()
        self.instruction.setPlaceholderText("An instruction; leave it empty for the task's own")
        self.buttons = {
            operator.START: controls.button("Start", self._start),
            operator.CANCEL: controls.button(
                "Cancel", partial(self._send, "Cancel", operator.CANCEL)
            ),
        } | {
            service: controls.button(text, partial(self._send, text, service))
            for service, text in REMEDIES.items()
        }
        self.question, self.log = QuestionBox(self._answer), controls.page()
        self.log.setMaximumBlockCount(LOG_LINES)
        self._lay_out()
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._timer.start(POLL_MS)
        self._poll()

    def disconnect_from_graph(self) -> None:
        self._timer.stop()
        self._link.close()

    def _lay_out(self) -> None:
        middle = QtWidgets.QSplitter(QtCore.Qt.Orientation.Vertical)
        middle.addWidget(self.question)
        middle.addWidget(self.log)
        middle.setChildrenCollapsible(False)
        middle.setSizes([3000, 1000])
        remedies = QtWidgets.QHBoxLayout()
        for service in REMEDIES:
            remedies.addWidget(self.buttons[service])
        start, cancel = self.buttons[operator.START], self.buttons[operator.CANCEL]
        layout = QtWidgets.QVBoxLayout(self)
        layout.addLayout(controls.row(self.plot, self.stop))  # On top, where nothing shifts it.
        layout.addWidget(self.status)
        layout.addLayout(controls.row(self.instruction, start, cancel))
        layout.addWidget(middle, 1)
        layout.addLayout(remedies)

    def _stop(self) -> None:
        self._stopping = self._link.send(topics.STOP)
        # From the first press: someone who hammers the button must be warned no later.
        self._unconfirmed_since = min(self._unconfirmed_since, self._stopping.sent)

    def _start(self) -> None:
        self._send("Start", operator.START, instruction=self.instruction.text())

    def _answer(self, number: int, accept: bool, comment: str) -> None:
        name = (self.question.yes if accept else self.question.no).text()
        self._send(name, operator.ANSWER, id=number, accept=accept, comment=comment)

    def _send(self, name: str, service: Endpoint, **fields: Any) -> None:
        self._waiting.append((name, self._link.send(service, **fields)))

    def _poll(self) -> None:
        try:
            self._refresh()
        except RuntimeError:
            if self._link.alive:
                raise
            # Ctrl-C in rqt's terminal ends ROS at any moment, and the window only later.
            self._timer.stop()
            self.setEnabled(False)
            self.status.setStyleSheet(ALARM)
            self.status.setText("ROS has shut down in this window, so STOP can reach nothing.")

    def _refresh(self) -> None:
        link = self._link
        for limit in link.news(operator.FORCE_LIMIT):
            self.plot.limit = limit["data"]
        if states := link.states():
            self._problem = states[-1].problem
            if forces := [vec.norm(state.force) for state in states if not state.problem]:
                # The largest, so that no knock falls between two frames.
                self.plot.add(max(forces))
        self._collect_replies()
        for halt in link.news(topics.HALTS):
            self._note(f"[{halt['kind']}] {halt['text']}")
        for step in link.news(operator.PROGRESS):
            place = f"{step['rollout']} {step['phase']}" if step["rollout"] else step["phase"]
            self._note(f"[{place}] {step['text'] or PHASES.get(step['phase'], '')}")
        # While nobody could take its answer, a question stays in its queue.
        if link.serves(operator.ANSWER):
            for question in link.news(operator.QUESTION):
                self.question.put(question)
        elif self.question.number:
            self.question.withdraw()
        for service, button in self.buttons.items():
            button.setEnabled(link.serves(service))
        self._show_status()
        self.plot.update()

    def _collect_replies(self) -> None:
        waiting, self._waiting = self._waiting, []
        for name, request in waiting:
            if reply := request.reply():
                done, text = reply
                self._note(f"> {name}: {'' if done else 'refused. '}{text or 'done.'}")
            elif time.monotonic() - request.sent > REPLY_SECONDS:
                self._note(f"> {name}: no reply within {REPLY_SECONDS:g} s.")
            else:
                self._waiting.append((name, request))
        if self._stopping and (reply := self._stopping.reply()) and reply[0]:
            self._stopping, self._unconfirmed_since = None, math.inf
            self._note("> STOP: done.")

    def _show_status(self) -> None:
        alarms = [UNCONFIRMED] * (time.monotonic() - self._unconfirmed_since > STOP_SECONDS)
        if not self._link.serves(topics.STOP):
            alarms.append(
                f"No graph in ROS domain {self._link.domain}, so STOP can reach nothing. Start one "
                "with `forca up` or the launch file."
            )
        elif self.plot.stale or self._problem:
            cause = self._problem.describe() or "Nothing comes from ft_monitor."
            alarms.append(f"The force is stale. {cause}")
        if (style := ALARM if alarms else "padding: 4px;") != self.status.styleSheet():
            self.status.setStyleSheet(style)
        self.status.setText("\n".join(alarms) or f"Force: {self.plot.samples[-1][1]:.1f} N")

    def _note(self, text: str) -> None:
        """A program's own lines are indented, so that none can pass for one of the panel's."""
        self.log.appendPlainText(harmless(text[:LOG_WIDTH]).replace("\n", "\n    "))
