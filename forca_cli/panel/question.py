"""The open question, and its two answers."""

from collections.abc import Callable, Mapping
from typing import Any

from forca_cli.output import harmless
from forca_cli.panel import controls
from forca_cli.panel.drawings import BLUE, GREEN, RED, PathView
from forca_cli.panel.qt import QtCore, QtGui, QtWidgets

UNARMED_MS = 1000
MAX_COMMENT = 4000
MAX_HEADLINE = 400
ANSWERS = {
    "reset": ("The scene is ready", "End the run"),
    "approve": ("Approve, and move", "Reject"),
    "judge": ("Accept the result", "Reject"),
    "fault": ("Clear, and try again", "End the run"),
}


class _Colours(QtGui.QSyntaxHighlighter):
    """Headings, and a diff's lines. The program's own lines start with their numbers."""

    def highlightBlock(self, text: str | None) -> None:
        for start, colour in (("== ", BLUE), ("+", GREEN), ("-", RED)):
            if text and text.startswith(start):
                self.setFormat(0, 2 * len(text), QtGui.QColor(colour))  # Qt counts in UTF-16.


class QuestionBox(QtWidgets.QWidget):
    """It takes no answer until a question has been in sight for longer than a double click lasts."""

    def __init__(self, answer: Callable[[int, bool, str], None]) -> None:
        super().__init__()
        self._answer, self.number, self.kind = answer, 0, ""
        self.text, self.details, self.path = controls.label(bold=True), controls.page(), PathView()
        self._colours = _Colours(self.details.document())
        self.comment = QtWidgets.QLineEdit()
        self.comment.setPlaceholderText("A comment, which the model reads")
        self.comment.setMaxLength(MAX_COMMENT)
        self.yes = controls.button("", lambda: self._send(accept=True))
        self.no = controls.button("", lambda: self._send(accept=False))
        self._arming = QtCore.QTimer(self)
        self._arming.setSingleShot(True)
        self._arming.setInterval(max(UNARMED_MS, 2 * QtWidgets.QApplication.doubleClickInterval()))
        self._arming.timeout.connect(lambda: self._allow(self.number != 0))
        layout = QtWidgets.QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.text)
        layout.addLayout(controls.row(self.details, self.path), 1)
        layout.addLayout(controls.row(self.comment, self.no, self.yes))
        self.withdraw()

    def put(self, question: Mapping[str, Any]) -> None:
        self.withdraw()
        if not question["id"]:
            return
        self.number, self.kind = question["id"], question["kind"]
        text, details = harmless(question["text"]), harmless(question["details"])
        headline = " ".join(text.split())
        if len(headline) > MAX_HEADLINE:  # It would push the buttons off the screen.
            headline, details = f"{headline[:MAX_HEADLINE]}...", f"{text}\n\n{details}"
        self.text.setText(headline)
        self.details.setPlainText(details)
        self.path.show_path(question["path"])
        self._name(*ANSWERS.get(self.kind, ("Yes", "No")))
        self.comment.setEnabled(True)
        self._arming.start()
        QtWidgets.QApplication.alert(self)

    def withdraw(self) -> None:
        self.number, self.kind = 0, ""
        self._allow(False)
        self._name("Yes", "No")
        self.text.setText("Nothing is asked.")
        self.details.clear()
        self.path.show_path([])
        self.comment.clear()
        self.comment.setEnabled(False)

    def showEvent(self, _: object) -> None:
        """A question that waited behind another tab has only now appeared."""
        self._pause()

    def _send(self, *, accept: bool) -> None:
        self._pause()  # If the answer is lost, the question stays, and can be answered again.
        self._answer(self.number, accept, self.comment.text().strip())

    def _pause(self) -> None:
        self._allow(False)
        self._arming.start()

    def _allow(self, allowed: bool) -> None:
        self.yes.setEnabled(allowed)
        self.no.setEnabled(allowed)

    def _name(self, yes: str, no: str) -> None:
        self.yes.setText(yes)
        self.no.setText(no)
