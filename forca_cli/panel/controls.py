"""Controls that show text only as text, and that no key can press."""

from collections.abc import Callable

from forca_cli.panel.qt import QtCore, QtGui, QtWidgets


def button(text: str, act: Callable[[], None] | None = None) -> QtWidgets.QPushButton:
    """It never takes the focus, so neither Enter nor the space bar reaches it."""
    made = QtWidgets.QPushButton(text)
    made.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
    if act:
        made.clicked.connect(lambda: act())
    return made


def label(*, bold: bool = False) -> QtWidgets.QLabel:
    made = QtWidgets.QLabel()
    made.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    font = made.font()
    font.setBold(bold)
    made.setFont(font)
    return made


def page() -> QtWidgets.QPlainTextEdit:
    """Long lines wrap, so that nothing can hide beyond the right edge."""
    made = QtWidgets.QPlainTextEdit()
    made.setReadOnly(True)
    made.setFont(QtGui.QFontDatabase.systemFont(QtGui.QFontDatabase.FixedFont))
    return made


def row(*widgets: QtWidgets.QWidget) -> QtWidgets.QHBoxLayout:
    """The first takes any spare width."""
    made = QtWidgets.QHBoxLayout()
    for place, widget in enumerate(widgets):
        made.addWidget(widget, int(place == 0))
    return made
