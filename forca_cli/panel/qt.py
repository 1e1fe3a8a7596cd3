"""The Qt that rqt has chosen, where there is an rqt; otherwise PyQt5, which is Jazzy's choice too."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from forca_core.errors import BadInput

if not TYPE_CHECKING and find_spec("python_qt_binding"):
    from python_qt_binding import QtCore, QtGui, QtWidgets
elif find_spec("PyQt5"):
    from PyQt5 import QtCore, QtGui, QtWidgets
else:
    raise BadInput(
        "The panel needs Qt. Source a ROS 2 that has rqt, or run: pip install PyQt5==5.15.11"
    )

__all__ = ["QtCore", "QtGui", "QtWidgets"]
