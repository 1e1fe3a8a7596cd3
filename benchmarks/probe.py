"""How well a default probe finds the plate and its stiffness.

Run from the repository's root: `python -m benchmarks.probe`.
"""

import numpy as np

from benchmarks.rig import DOWN, Plate
from forca_core.goals import Probe

STIFFNESSES = (1e3, 2e3, 5e3, 10e3, 20e3, 50e3)
SEEDS = range(1000, 1050)
GOALS = (0.0003, 0.3, 12.0)
DEFAULT = Probe(direction=DOWN, distance=0.07, force=3.0)


def probe(plate: Plate, stiffness: float) -> tuple[float, float, float]:
    """The error in height, the relative error in stiffness, and the true peak force."""
    touch = plate.perform(DEFAULT)
    peak = np.linalg.norm(plate.forces, axis=1).max()
    return abs(touch.position[2] - plate.height), abs(touch.stiffness / stiffness - 1), peak


def main() -> bool:
    print("| kN/m | height error, mm (worst) | stiffness error (worst) | peak, N (worst) | met |")
    print("|---|---|---|---|---|")
    missed = 0
    for stiffness in STIFFNESSES:
        rows = np.array([probe(Plate(seed, stiffness=stiffness), stiffness) for seed in SEEDS])
        mean, worst, met = rows.mean(axis=0), rows.max(axis=0), (rows < GOALS).all(axis=1).sum()
        missed += len(rows) - met
        print(
            f"| {stiffness / 1e3:g} | {mean[0] * 1e3:.3f} ({worst[0] * 1e3:.3f}) "
            f"| {mean[1]:.0%} ({worst[1]:.0%}) | {mean[2]:.1f} ({worst[2]:.1f}) "
            f"| {met}/{len(rows)} |",
            flush=True,
        )
    return not missed


if __name__ == "__main__":
    raise SystemExit(0 if main() else 1)
