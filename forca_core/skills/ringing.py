"""Ends a press that hammers on its surface."""

from collections import deque

from forca_core.errors import Halt

SWINGS = 6
WINDOW = 0.5
LEAST_SWING = 1.2
SHARE = 0.6
HARMLESS = 3.0


class Ringing:
    """Counts wide swings of the force about its target."""

    def __init__(self) -> None:
        self._side = self._peak = 0.0
        self._swings: deque[tuple[float, float]] = deque(maxlen=SWINGS)

    def watch(self, force: float, target: float, time: float) -> None:
        error = force - target
        self._peak = max(self._peak, abs(error))
        if abs(error) < max(LEAST_SWING, SHARE * target) or error * self._side > 0:
            return
        self._swings.append((time, self._peak))
        self._side, self._peak = error, 0.0
        if len(self._swings) < SWINGS:
            return
        times, peaks = zip(*self._swings, strict=True)
        span, first, last = times[-1] - times[0], sum(peaks[:2]) / 2, sum(peaks[-2:]) / 2
        if span < WINDOW and last > max(0.9 * first, HARMLESS):
            raise Halt(
                "stopped",
                f"press oscillates at {(SWINGS - 1) / span / 2:.0f} Hz by ±{last:.1f} N, and does "
                "not settle. Slide more slowly, or use a softer tool.",
                relieve=True,
            )
