"""The stiffness of what the tool presses, told apart from that thing's own shape and motion."""

import functools
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.pose import Array

ARM_STIFFNESS = 75e3
STIFFNESS_RANGE = (200.0, 200e3)
BIN_TICKS = 4
LEAVING, SHORT, LONG = 5, 16, 48
"""Bins in the fits to a loss of contact, to ringing and to a wiggle."""
RINGING_FORCE = 0.4
STICKING_FORCE = 1.2
"""At rest, sticking and slipping can shake the force this much, whatever the value."""
CLEAN_FORCE = 0.28
"""A fit that leaves more than this unexplained was disturbed by the surface's shape."""
DOUBT = 3.0
"""Standard errors. The residuals are not independent, so this is less strict than it looks."""
HARD = 40e3
"""Above this the arm gives as much as the surface: a high value costs little, a low one rings."""
SOFT = 4e3
WIGGLE_RATES = (26.0, 52.0)
"""In rad/s. The fast one stands out from texture, but on `SOFT` things inertia hides the spring."""
STRAY_MASS = 0.35
"""How much inertia may be left in the force. It makes a wiggled spring look softer."""
WIGGLE_FORCE = 0.9
WIGGLE_DEPTH = 0.0007
WIGGLE_TICKS = 600
REST_TICKS = 150
SHAKING_FORCE = 0.5
STUCK = (1.5, 7.0)
"""How many times stiffer a slope is while the tool sticks to it than while it slides."""
CAUTION = 1.1
"""Too high a value only slows the loop, so err on that side."""


class Fit(NamedTuple):
    """Force on depth, less a polynomial in time. The last two are RMS values."""

    slope: float
    error: float
    force: float
    unexplained: float


class Stiffness:
    """Fits force to depth over the last moments.

    Too low a value makes the loop ring, which feeds the fit, so the value may rise at any time. A
    loop that follows bumps well looks like a soft spring, so it falls only during a wiggle.
    """

    def __init__(self, value: float) -> None:
        self.value = self._sliding_value = vec.clip(value, *STIFFNESS_RANGE)
        self._bins: deque[tuple[float, float]] = deque(maxlen=LONG)
        self._depth = self._force = 0.0
        self._count = self._ticks = 0
        self._unsure = True
        self.shaking = False
        """The tool rests, and yet the force swings: it sticks and slips on a slope."""
        self._phase, self._rest = 0.0, REST_TICKS

    def doubt(self) -> None:
        """The force has been off for a while. A rough surface does that too, so ask ever less."""
        if not self._unsure and self._ticks > self._rest:
            self._rest *= 3
            self._be_unsure(True)

    def wiggle(self, force: float) -> float:
        """What to add to the depth now, while pressing with `force`."""
        phase = self._phase + self._rate * PERIOD
        if not self._unsure and (self._phase == 0.0 or phase // math.pi > self._phase // math.pi):
            phase = 0.0
        self._phase = phase
        size = min(WIGGLE_FORCE, force / 3) * (1 / self.value + 0.5 / ARM_STIFFNESS)
        return -min(size, WIGGLE_DEPTH) * math.sin(phase)

    def lose(self) -> None:
        """Contact is gone. If a small retreat did that, the surface is harder than was thought."""
        if len(self._bins) >= LEAVING:
            fit = _fit(np.array(self._bins)[-LEAVING:], 0)
            if fit.slope - DOUBT * fit.error > 1.5 * self.value:
                self.value = self._sliding_value = min(fit.slope, STIFFNESS_RANGE[1])
                self._be_unsure(True)
        self._forget()

    def feel(self, depth: float, force: float, *, sliding: bool) -> None:
        if sliding:
            if self.value > STUCK[0] * self._sliding_value:
                self.value = CAUTION * self._sliding_value
                self._forget()
            self._sliding_value = self.value
        self._ticks += 1
        self._count += 1
        self._depth += depth / BIN_TICKS
        self._force += force / BIN_TICKS
        if self._count % BIN_TICKS:
            return
        self._bins.append((self._depth, self._force))
        self._depth = self._force = 0.0
        if len(self._bins) >= SHORT and self._count % (2 * BIN_TICKS) == 0:
            self.value = vec.clip(self._refit(np.array(self._bins), sliding), *STIFFNESS_RANGE)
            if sliding:
                self._sliding_value = self.value

    @property
    def _rate(self) -> float:
        return WIGGLE_RATES[self.value > SOFT]

    def _forget(self) -> None:
        self._bins.clear()
        self.shaking = False
        self._depth, self._force, self._count = 0.0, 0.0, 0

    def _be_unsure(self, unsure: bool) -> None:
        self._unsure, self._ticks = unsure, 0

    def _refit(self, bins: Array, sliding: bool) -> float:
        fit = _fit(bins[-SHORT:], 2)
        self.shaking = fit.force > SHAKING_FORCE and not sliding and not self._unsure
        ringing = fit.force > (RINGING_FORCE if sliding else STICKING_FORCE)
        if ringing and fit.slope - 2 * DOUBT * fit.error > 1.2 * self.value:
            self._be_unsure(True)
            return fit.slope
        if self.shaking and self.value < STUCK[1] * self._sliding_value:
            return 1.1 * self.value
        if self._unsure and self._ticks > WIGGLE_TICKS:
            self._be_unsure(False)
        bins = bins[-1 - self._ticks // BIN_TICKS :]
        return self._wiggled(bins) if self._unsure and len(bins) > 0.6 * LONG else self.value

    def _wiggled(self, bins: Array) -> float:
        cycles = len(bins) * BIN_TICKS * PERIOD * self._rate / math.tau
        fit, margin = _fit(bins, round(0.8 + 1.2 * cycles)), STRAY_MASS * self._rate**2
        if fit.unexplained > max(CLEAN_FORCE, fit.force / 3):
            return self.value
        if fit.slope > 2.5 * DOUBT * fit.error:
            found = CAUTION * fit.slope + margin
            if found > HARD:
                found = max(found, self.value)
            if len(bins) == LONG and abs(found - self.value) < 0.2 * self.value:
                self._be_unsure(False)
            return (self.value + found) / 2
        if fit.force > CLEAN_FORCE:
            return self.value
        # The force hardly answers, so the spring is no stiffer than this.
        most = max(fit.slope, 0.0) + DOUBT * fit.error + margin
        return vec.clip(most, 0.8 * self.value, self.value)


def fit_hinge(samples: Array, depth: float, force: float, steps: int) -> float:
    """The stiffness of the spring through this point that best fits rows of depth and force."""
    depths, forces = samples.T
    candidates = np.geomspace(*STIFFNESS_RANGE, steps)
    predicted = np.maximum(force - np.outer(candidates, depth - depths), 0.0)
    return float(candidates[((predicted - forces) ** 2).sum(axis=1).argmin()])


def _fit(bins: Array, degree: int) -> Fit:
    rest = _detrender(len(bins), degree).dot(bins)
    (xx, xf), (_, ff) = rest.T.dot(rest).tolist()
    xx += 1e-12
    unexplained = math.sqrt(max(ff - xf * xf / xx, 0.0) / (len(bins) - degree - 2))
    return Fit(xf / xx, unexplained / math.sqrt(xx), math.sqrt(ff / len(bins)), unexplained)


@functools.cache
def _detrender(size: int, degree: int) -> Array:
    trends = np.vander(np.linspace(-1, 1, size), degree + 1)
    return np.eye(size) - trends @ np.linalg.pinv(trends)
