"""What is drawn at the tool's tip: its force, where it was meant to go, and where it went."""

import json
import math
from collections import deque
from typing import Any

from forca_agent.recording.display.messages import Color, Shape, marker, point, rgba
from forca_core import vec
from forca_core.state import State
from forca_core.vec import Vec
from forca_skills.wire import encode

METRES_PER_NEWTON = 0.01
ARROW: Color = (1.0, 0.1, 0.1, 1.0)
PLANNED: Color = (0.1, 0.8, 0.3, 1.0)
FREE: Color = (0.2, 0.55, 1.0, 1.0)
TOUCHING: Color = (1.0, 0.6, 0.0, 1.0)
CORNERS = 400
"""The trail keeps this many, and drops the oldest: each of its messages repeats them all."""
TOLERANCE = 0.0005


def arrow(ns: int, state: State, *, visible: bool) -> bytes:
    """A push ends at the tip and a pull starts there, or the surface would hide the arrow."""
    span = vec.scale(state.force, METRES_PER_NEWTON)
    push = vec.dot(span, state.rotation[2]) / (vec.norm(span) + 1e-12)
    tail = vec.add_scaled(state.position, span, -vec.clip(0.5 + push, 0.0, 1.0))
    ends = [point(tail), point(vec.add(tail, span))]
    return encode(marker(ns, Shape.ARROW, (0.009, 0.022, 0.0), ARROW, points=ends, visible=visible))


def planned(ns: int, text: str) -> bytes:
    """`text` is a JSON list of positions."""
    points = [point(vec.vec(position)) for position in json.loads(text)]
    return encode(marker(ns, Shape.LINE_STRIP, (0.002, 0.0, 0.0), PLANNED, points=points))


class Trail:
    """A line that gains a corner only where the tip turns, touches or lets go."""

    def __init__(self) -> None:
        self._points: deque[Any] = deque(maxlen=CORNERS)
        self._colors: deque[Any] = deque(maxlen=CORNERS)
        self._corner = self._end = self._heading = vec.ZERO
        self._touching: bool | None = None
        self.grown = False
        """Since it was last drawn."""

    def add(self, position: Vec, touching: bool) -> None:
        if touching != self._touching:
            if self._points:
                self._append(position)
            self._touching = touching
            self._append(position)  # A second time, so that the colour changes at once.
            self._corner, self._heading = position, vec.ZERO
        elif math.dist(position, self._end) < TOLERANCE:
            return
        elif self._runs_on_to(position):
            self._points[-1] = point(position)
        else:
            self._append(position)
            self._corner, self._heading = self._end, vec.unit(vec.sub(position, self._end))
        self._end, self.grown = position, len(self._points) > 1

    def draw(self, ns: int) -> bytes:
        self.grown = False
        points, colors = list(self._points), list(self._colors)
        return encode(
            marker(ns, Shape.LINE_STRIP, (0.004, 0.0, 0.0), FREE, points=points, colors=colors)
        )

    def _runs_on_to(self, position: Vec) -> bool:
        onward = vec.dot(vec.sub(position, self._end), self._heading) > 0
        aside = vec.norm(vec.cross(vec.sub(position, self._corner), self._heading))
        return onward and aside < TOLERANCE

    def _append(self, position: Vec) -> None:
        self._points.append(point(position))
        self._colors.append(rgba(TOUCHING if self._touching else FREE))
