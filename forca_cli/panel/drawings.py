"""The force against its limit, and a planned path from above and from the side."""

import collections
import time
from collections.abc import Sequence

import numpy as np

from forca_cli.panel.qt import QtCore, QtGui, QtWidgets

RED, BLUE, GREEN, GREY = "#c62828", "#1e78d2", "#2e8b40", "#888888"
WINDOW_SECONDS = 20.0
STALE_SECONDS = 0.5
MARGIN = 22
SMALLEST_SPAN = 0.05
"""Metres. A path of a millimetre must not look as long as one across the table."""


def _pen(colour: str, width: float = 1.0) -> QtGui.QPen:
    return QtGui.QPen(QtGui.QColor(colour), width)


class ForcePlot(QtWidgets.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(100)
        self.limit: float | None = None
        self.samples: collections.deque[tuple[float, float]] = collections.deque()
        """When, on the monotonic clock, and how many newtons."""

    def add(self, newtons: float) -> None:
        self.samples.append((now := time.monotonic(), newtons))
        while self.samples[0][0] < now - WINDOW_SECONDS:
            self.samples.popleft()

    @property
    def stale(self) -> bool:
        return not self.samples or time.monotonic() - self.samples[-1][0] > STALE_SECONDS

    def paintEvent(self, _: object) -> None:
        now, width, floor = time.monotonic(), self.width(), self.height() - 4
        top = 1.2 * max([self.limit or 10.0, *(newtons for _, newtons in self.samples)])
        trace, last = QtGui.QPainterPath(), -np.inf
        for when, newtons in self.samples:
            draw = trace.lineTo if when - last < STALE_SECONDS else trace.moveTo  # A gap stays one.
            draw(width * (1 - (now - when) / WINDOW_SECONDS), floor * (1 - newtons / top))
            last = when
        with QtGui.QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(_pen(GREY))
            painter.drawLine(0, floor, width, floor)
            corner = QtCore.Qt.AlignmentFlag.AlignRight
            painter.drawText(0, 0, width - 4, floor, corner, f"the last {WINDOW_SECONDS:g} s")
            if self.limit:
                level = round(floor * (1 - self.limit / top))
                painter.setPen(_pen(RED))
                painter.drawLine(0, level, width, level)
                painter.drawText(4, level - 3, f"the cell's limit, {self.limit:g} N")
            painter.setRenderHint(QtGui.QPainter.Antialiasing)
            painter.setPen(_pen(GREY if self.stale else BLUE, 1.5))
            painter.drawPath(trace)


class PathView(QtWidgets.QWidget):
    """Both views have one scale."""

    VIEWS = (("from above: x right, y up", 1), ("from the side: x right, z up", 2))

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(250, 200)
        self.points = np.empty((0, 3))

    def show_path(self, coordinates: Sequence[float]) -> None:
        self.points = np.reshape(coordinates, (-1, 3))
        self.setVisible(len(self.points) > 0)
        self.update()

    def paintEvent(self, _: object) -> None:
        if not len(self.points):
            return
        width, height = self.width(), self.height() // 2
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        room = np.array([width, height, height]) - 3 * MARGIN
        scale = (room / np.maximum(high - low, SMALLEST_SPAN)).min()
        centred = (self.points - (low + high) / 2) * scale
        with QtGui.QPainter(self) as painter:
            painter.setRenderHint(QtGui.QPainter.Antialiasing)
            for title, up in self.VIEWS:
                painter.fillRect(0, 0, width, height - 2, self.palette().base())
                painter.setPen(_pen(GREY))
                painter.drawText(4, 15, title)
                extent = (
                    f"{'xyz'[axis]} {low[axis]:z.2f} to {high[axis]:z.2f}" for axis in (0, up)
                )
                painter.drawText(4, height - 7, ", ".join(extent) + " m")
                line = [QtCore.QPointF(width / 2 + p[0], height / 2 - p[up]) for p in centred]
                painter.setPen(_pen(BLUE, 2))
                painter.drawPolyline(QtGui.QPolygonF(line))
                painter.setPen(_pen(GREEN, 2))
                painter.drawEllipse(line[0], 4, 4)
                painter.drawText(line[0] + QtCore.QPointF(6, -5), "start")
                painter.translate(0, height)
