"""Where the pressed surface is, and where it will be when the arm gets there."""

import math

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD

DEPTH, SLOPE, CURVATURE, SPEED, ACCELERATION, FRICTION, MEAN = range(7)
FORCE_NOISE = 0.33
DEPTH_NOISE = 5e-6
ANGLE_NOISE = 0.02
FIRST_RISE = 10.0
"""In N/s: on hard things, a higher expected speed would make the first gains ring."""
USUAL_SLOPE = 0.2
USUAL_CURVATURE = 20.0
MAX_BEND = 0.25
"""The most that curvature may add to the slope within one prediction."""
RELIEF_LENGTH = 0.01
"""Over which a curvature is expected to last."""
SLOPE_LENGTH = 0.1
SWAY_FREQUENCY = 2.5
"""In rad/s: that of a hand."""
FRICTION_DRIFT = 0.02
"""Variance of the friction angle, per metre slid."""
GRIP_LENGTH = 0.001
"""How far the tool slides in a new direction before friction has built up."""

# The filter's widest bands in rad/s on 10 kN/m, and the powers of stiffness that they grow with.
# Wider ones ring, because some of the tool's inertia stays in the force.
SWAY_BAND, SWAY_POWER = 23.0, 0.28
RELIEF_BAND, RELIEF_POWER = 36.0, 0.2
LEAN_BAND, LEAN_POWER = 35.0, 0.18
SLOWEST_PACE = 0.02
FIRM_FORCE = 6.0

LEAST_UNREST = 0.001
MEMORY = 0.9
SURPRISE = 2.5
RISE_RATE = 25.0
FALL_RATE = 3.0


class Unrest:
    """The share of sway to expect. It grows while the corrections keep one sign, and else fades."""

    def __init__(self) -> None:
        self._share = 1.0
        self._sum = self._expected = 0.0

    def note(self, gain: float, error: float, variance: float) -> None:
        self._sum += gain * error
        self._expected += gain * gain * variance

    def step(self) -> float:
        surprise = vec.clip(self._sum**2 / (self._expected + 1e-30) - SURPRISE, 0.0, 10.0)
        growth = (RISE_RATE * surprise - FALL_RATE) * PERIOD
        self._share = vec.clip(self._share * math.exp(growth), LEAST_UNREST, 1.0)
        self._sum *= MEMORY
        self._expected *= MEMORY**2
        return self._share


class Surface:
    """A Kalman filter on the relief along the tool's path, and on the surface's own motion.

    Depths grow along the pressing direction, so a positive slope leads downhill. The force gives
    the depth. While the tool slides, the force also leans by the friction angle less the slope's,
    which shows a slope well before the depth does.
    """

    def __init__(self, depth: float, force: float, stiffness: float) -> None:
        # Each call to numpy costs more than its work, so the mean rides along as a last row.
        self._moments = np.zeros((7, 7))
        self._covariance, self._mean = self._moments[:MEAN, :MEAN], self._moments[MEAN, :MEAN]
        self._mean[:] = depth - force / stiffness, 0.0, 0.0, 0.0, 0.0, 0.3
        speed = min(0.01, FIRST_RISE / stiffness)
        deviations = [FORCE_NOISE / stiffness, USUAL_SLOPE, USUAL_CURVATURE, speed, 0.0, 0.2]
        self._covariance[:] = np.diag(np.square(deviations))
        self._unrest = Unrest()
        self._transition = np.eye(7)
        self._transition[DEPTH, SPEED] = self._transition[SPEED, ACCELERATION] = PERIOD
        self._transition[ACCELERATION, SPEED] = -(SWAY_FREQUENCY**2) * PERIOD
        self._transition[ACCELERATION, ACCELERATION] = 1 - SWAY_FREQUENCY * PERIOD
        self._row = np.zeros(7)
        self._slid, self._boldness = 0.0, 1.0
        self._tune(stiffness)

    def advance(self, pace: float, force: float) -> None:
        """One period passes, in which the tool slides at `pace` and presses with about `force`."""
        A, distance = self._transition, abs(pace) * PERIOD
        A[DEPTH, SLOPE] = A[SLOPE, CURVATURE] = pace * PERIOD
        # Or a steep slope and a fast sway, which cancel, could both grow without end.
        A[SLOPE, SLOPE] = 1 - distance / SLOPE_LENGTH
        A[CURVATURE, CURVATURE] = 1 - distance / RELIEF_LENGTH
        P = A.dot(self._moments).dot(A.T, out=self._moments)
        # A filter's band is the 2n-th root of process over measurement noise, for n integrations.
        speed = max(abs(pace), SLOWEST_PACE)
        lean = _angle_variance(max(force, FIRM_FORCE)) * speed**2 * self._lean_band**4
        jerk = min(self._relief_jerk, lean)
        P[CURVATURE, CURVATURE] += jerk * PERIOD * distance / speed**5
        self._boldness = min(1.0, self._boldness * (1 + PERIOD + distance / GRIP_LENGTH))
        unrest = min(self._unrest.step(), self._boldness)
        P[ACCELERATION, ACCELERATION] += unrest * self._sway_jerk * PERIOD**2
        P[FRICTION, FRICTION] += FRICTION_DRIFT * distance
        self._slid += pace * PERIOD

    def veer(self, cosine: float) -> None:
        """The path turns, towards where the slope is not known."""
        unknown = 1 - cosine**2
        self._rescale(SLOPE, cosine, USUAL_SLOPE**2 * unknown)
        if cosine < 0.9:
            self._rescale(CURVATURE, cosine**2, USUAL_CURVATURE**2 * unknown)
            self._slid = 0.0

    def feel(self, depth: float, force: float, drag: float) -> None:
        """The tool is at `depth`, and exerts `force` along it and `drag` along its path."""
        give = drag / self.stiffness
        self._correct(depth - force / self.stiffness, self._depth_variance, 1.0, -give, 0.0)

    def lean(self, angle: float, force: float) -> None:
        """The force, of this size, leans by `angle` from the pressing direction along the path."""
        if self._slid < GRIP_LENGTH:
            return
        # The slope stands for its own angle: a row that followed the estimate would make it drift.
        self._correct(angle, _angle_variance(force), 0.0, -1.0, 1.0)

    def miss(self, depth: float, pace: float, *, briefly: bool) -> None:
        """The tool feels nothing: expect the surface at `depth`, and soon no longer rising."""
        mean = self._mean
        fading = 0.997 if briefly or self.receding(pace) > 0 else 0.9
        mean[SLOPE] *= fading
        mean[SPEED] *= fading
        mean[CURVATURE] = mean[ACCELERATION] = 0.0
        self._covariance *= 0.98
        self._rescale(DEPTH, 0.0, self._depth_variance)
        mean[DEPTH] = depth

    def calm(self) -> None:
        """The loop shakes a tool that sticks to a slope: follow more slowly for a while."""
        if self._boldness > LEAST_UNREST:
            self._boldness *= 0.95
            self._covariance[:, SPEED : ACCELERATION + 1] *= 0.99
            self._covariance[SPEED : ACCELERATION + 1] *= 0.99

    def restiffen(self, stiffness: float, force: float) -> None:
        self._mean[DEPTH] += force / self.stiffness - force / stiffness
        before = self._depth_variance
        self._tune(stiffness)
        # Or the gains would leap, just when the loop is ringing.
        self._covariance *= min(1.0, self._depth_variance / before)

    def receding(self, pace: float) -> float:
        """How fast the surface draws away from a tool that slides at `pace`."""
        return self._mean.item(SLOPE) * pace + self._mean.item(SPEED)

    def ahead(self, distance: float, time: float) -> tuple[float, float]:
        """The depth and the slope after `distance` and `time`."""
        depth, slope, curvature, speed, acceleration, _ = self._mean.tolist()
        bend = vec.clip(curvature * distance, -MAX_BEND, MAX_BEND)
        depth += (slope + bend / 2) * distance + (speed + acceleration * time / 2) * time
        return depth, vec.clip(slope + bend, -1.0, 1.0)

    def _tune(self, stiffness: float) -> None:
        self.stiffness, scale = stiffness, stiffness / 1e4
        self._depth_variance = DEPTH_NOISE**2 + (FORCE_NOISE / stiffness) ** 2
        self._sway_jerk = self._depth_variance * (SWAY_BAND * scale**SWAY_POWER) ** 6
        self._relief_jerk = self._depth_variance * (RELIEF_BAND * scale**RELIEF_POWER) ** 6
        self._lean_band = LEAN_BAND * scale**LEAN_POWER

    def _correct(
        self, measured: float, noise: float, depth: float, slope: float, friction: float
    ) -> None:
        """What was `measured` is the sum of those three states, in these shares."""
        row = self._row
        row[DEPTH], row[SLOPE], row[FRICTION] = depth, slope, friction
        spread = self._moments.dot(row)
        of = spread.tolist()
        variance = depth * of[DEPTH] + slope * of[SLOPE] + friction * of[FRICTION] + noise
        error = measured - of[MEAN]
        spread[MEAN] = -error
        self._moments -= spread[:, None].dot(spread[None] / variance)
        self._unrest.note(of[ACCELERATION] / variance, error, variance)

    def _rescale(self, index: int, factor: float, variance: float) -> None:
        self._mean[index] *= factor
        self._covariance[index] *= factor
        self._covariance[:, index] *= factor
        self._covariance[index, index] += variance


def _angle_variance(force: float) -> float:
    return ANGLE_NOISE**2 + (FORCE_NOISE / force) ** 2
