"""The tool's tip, from poses that all hold it on one point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forca_core import vec
from forca_core.calibration import samples
from forca_core.errors import BadInput
from forca_core.pose import Pose
from forca_core.vec import Vec

MIN_POSES = 4


class TipFit(NamedTuple):
    """In metres."""

    tip: Vec
    """In the flange's frame."""
    pivot: Vec
    """In the poses' frame."""
    residual: float
    """By how much the tip misses the pivot, as a root mean square."""
    uncertainty: float
    """One standard deviation of `tip`, along its worst direction."""


def fit_tip(flanges: Sequence[Pose], *, max_residual: float = 0.002) -> TipFit:
    samples.require_count(
        len(flanges), MIN_POSES, "Touch the same point again, with the tool tilted another way."
    )
    X_WF = samples.transforms(flanges)
    R_WF, p_WF = X_WF[:, :3, :3], X_WF[:, :3, 3]
    samples.require_two_axes(R_WF)
    swings = (R_WF - R_WF.mean(axis=0)).reshape(-1, 3)
    tip, _, _, strengths = np.linalg.lstsq(swings, (p_WF.mean(axis=0) - p_WF).ravel(), rcond=None)
    touches = R_WF @ tip + p_WF
    misses = touches - (pivot := touches.mean(axis=0))
    if (residual := samples.rms(misses)) > max_residual:
        raise BadInput(
            f"The poses do not hold the tip on one point: it strays by {residual * 1000:.1f} mm, "
            f"and {max_residual * 1000:g} mm is allowed. Check that the tool and the point are "
            f"rigid, and repeat pose {samples.worst(misses)}, which is the worst."
        )
    noise = np.sqrt((misses**2).sum() / (misses.size - 6))
    return TipFit(vec.vec(tip), vec.vec(pivot), residual, float(noise / strengths[-1]))
