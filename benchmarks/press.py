"""`press` against an admittance controller that is tuned for each stiffness.

Run from the repository's root: `python -m benchmarks.press`.
"""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.stats import gmean

from benchmarks.rig import CELL, DOWN, Plate
from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Halt
from forca_core.goals import Servo, Setpoint
from forca_core.metrics import measure
from forca_core.pose import Array
from forca_core.skills.stiffness import ARM_STIFFNESS
from forca_core.state import State, Twist

FORCE = 6.0
SPEED = 0.03
STROKE = 0.10
SETTLE_SECONDS = 1.0
FORCE_LIMIT = 150.0
"""Raised for both controllers, so that a bad stroke is measured rather than cut short."""
STIFFNESSES = (1e3, 1e4, 1e5)
RELIEFS = {
    "bumps": {"bumps": 0.003},
    "texture": {"bumps": 0.003, "texture": 0.0001},
    "edge": {"edge": 0.001},
}
TUNING_SEEDS = (2, 3, 4)
"""Lags of 39, 25 and 43 ms, and each skew of the sensor."""
SEEDS = range(1000, 1010)


class Tuning(NamedTuple):
    gain: float
    """In m/s per N."""
    smoothing: float
    """The time constant of the filter on the force."""


class Admittance:
    """The baseline: velocity = gain x force error, at 500 Hz."""

    def __init__(self, tuning: Tuning) -> None:
        self._gain, self._blend = tuning.gain, PERIOD / (PERIOD + tuning.smoothing)
        self._force = self._speed = self._wanted = 0.0

    def follow(self, setpoint: Setpoint) -> None:
        self._wanted = setpoint.velocity[0]

    def step(self, state: State) -> Twist:
        self._force += self._blend * (vec.dot(state.unfiltered_force, DOWN) - self._force)
        self._speed = min(self._wanted, self._speed + CELL.limits.acceleration * PERIOD)
        sinking = self._gain * (FORCE - self._force)
        return Twist((self._speed, 0.0, 0.0), regulated=vec.scale(DOWN, sinking))


def stroke(seed: int, tuning: Tuning | None = None, **conditions: float) -> tuple[Array, Array]:
    """The true force: along the pressing direction while sliding, and its norm from the landing on.

    Without a `tuning`, `press` does the work.
    """
    plate = Plate(seed, FORCE_LIMIT, **conditions)
    if not conditions.get("sway"):
        plate.hover(0.001)
    if tuning:
        plate.controller.start(Admittance(tuning))
    else:
        plate.start(Servo(rate=500))
    skill, press = plate.controller.skill, vec.scale(DOWN, FORCE)

    def run(speed: float, seconds: float) -> None:
        setpoint = Setpoint(velocity=(speed, 0, 0), press=press)
        for _ in range(round(seconds / PERIOD)):
            skill.follow(setpoint)
            plate.tick()

    while not plate.state.in_contact:
        run(0.0, 0.02)
    run(0.0, SETTLE_SECONDS)
    start = len(plate.forces)
    run(SPEED, STROKE / SPEED)
    forces = np.array(plate.forces)
    return forces[start:] @ DOWN, np.linalg.norm(forces, axis=1)


def rms(forces: Array) -> float:
    return math.sqrt(np.mean((forces - FORCE) ** 2))


def errors(stiffness: float, seeds: Iterable[int], tuning: Tuning | None = None) -> Array:
    """RMS errors: a row for each relief, a column for each seed. A stop counts as no force."""

    def error(seed: int, relief: dict[str, float]) -> float:
        try:
            return rms(stroke(seed, tuning, stiffness=stiffness, **relief)[0])
        except Halt as halt:
            if tuning is None:
                print(f"Seed {seed}, {stiffness:g} N/m, {relief}: {halt}", file=sys.stderr)
            return FORCE

    return np.array([[error(seed, relief) for seed in seeds] for relief in RELIEFS.values()])


def tune(stiffness: float) -> Tuning:
    """The gain and filter with the least geometric mean error, which is what is compared."""

    def decode(point: Array) -> Tuning:
        softness = 1 / stiffness + 1 / ARM_STIFFNESS
        return Tuning(math.exp(point[0]) * softness, 0.01 * point[1] ** 2)

    def cost(point: Array) -> float:
        return gmean(errors(stiffness, TUNING_SEEDS, decode(point)).mean(axis=1))

    simplex = [(math.log(30), 0.3), (math.log(45), 0.3), (math.log(36), 1.0)]
    options = {"initial_simplex": simplex, "maxfev": 18, "xatol": 0.03, "fatol": 0.003}
    return decode(minimize(cost, simplex[0], method="Nelder-Mead", options=options).x)


def compare() -> bool:
    print(
        "| kN/m | relief | admittance, N | press, N | worst seeds, N | ratio | tuned gain, filter |"
    )
    print("|---|---|---|---|---|---|---|")
    ratios = []
    for stiffness in STIFFNESSES:
        tuning = tune(stiffness)
        rows = zip(RELIEFS, errors(stiffness, SEEDS, tuning), errors(stiffness, SEEDS), strict=True)
        for relief, theirs, ours in rows:
            ratios.append(ours.mean() / theirs.mean())
            print(
                f"| {stiffness / 1e3:g} | {relief} | {theirs.mean():.2f} | {ours.mean():.2f} "
                f"| {theirs.max():.2f}, {ours.max():.2f} | {ratios[-1]:.2f} "
                f"| {tuning.gain * 1e3:.3g} mm/s/N, {tuning.smoothing * 1e3:.1f} ms |",
                flush=True,
            )
    print(f"\nGeometric mean {gmean(ratios):.2f} (goal 0.5); worst {max(ratios):.2f} (goal 1.2).\n")
    return gmean(ratios) <= 0.5 and max(ratios) <= 1.2


def sway() -> None:
    print("| kN/m, sway 10 mm | RMS, N (worst) | contact loss (worst) | peak, N (worst) |")
    print("|---|---|---|---|")
    for stiffness in (1e3, 2e3, 5e3):
        rows = []
        for seed in SEEDS:
            pressing, norms = stroke(seed, stiffness=stiffness, sway=0.01)
            metrics = measure(np.arange(len(norms)) * PERIOD, norms, [(0, math.inf)])
            rows.append((rms(pressing), metrics.contact_loss, metrics.peak_force))
        mean, worst = np.mean(rows, axis=0), np.max(rows, axis=0)
        print(
            f"| {stiffness / 1e3:g} | {mean[0]:.2f} ({worst[0]:.2f}) "
            f"| {mean[1]:.1%} ({worst[1]:.1%}) | {mean[2]:.1f} ({worst[2]:.1f}) |"
        )


if __name__ == "__main__":
    met = compare()
    sway()
    raise SystemExit(0 if met else 1)
