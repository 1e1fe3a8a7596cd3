"""`forca panel`: the rqt plugin's window, without rqt."""

import os
from argparse import Namespace

from forca_cli.commands.common import cancel_on_signals
from forca_cli.graph.visitor import visiting
from forca_cli.panel.qt import QtCore, QtWidgets
from forca_core.errors import BadInput


def main(args: Namespace) -> int:
    # Qt would abort, with a page about its plugins.
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise BadInput("`forca panel` needs a display. At a terminal, use `forca attend`.")
    over = cancel_on_signals()
    application = QtWidgets.QApplication(["forca"])
    with visiting(args.cell, f"panel_{os.getpid()}") as node:
        from forca_cli.panel.link import Link  # noqa: PLC0415  `visiting` has checked for ROS.
        from forca_cli.panel.widget import Panel  # noqa: PLC0415

        panel = Panel(Link(node.node))
        panel.resize(860, 760)
        panel.show()
        watch = QtCore.QTimer()
        watch.timeout.connect(lambda: application.quit() if over.is_set() else None)
        watch.start(100)
        return application.exec_()
