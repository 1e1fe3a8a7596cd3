"""Several probes in a row."""

import numpy as np
from numpy.typing import ArrayLike

from forca_core.pose import Array, numbers
from forca_skills.program.robot import Robot

__all__ = ["probe_points"]


def probe_points(
    robot: Robot, starts: ArrayLike, direction: ArrayLike, distance: float, force: float = 3.0
) -> Array:
    """Probe from each of `starts` (n, 3) and go back to it; the way between them must be clear.

    Returns the tip's positions (m, 3) for those that touched, ready for a fit.
    """
    touched = []
    for start in [numbers(start, "each start") for start in np.atleast_2d(starts)]:
        robot.move_to(start)
        if (contact := robot.probe(direction, distance, force)).touched:
            touched.append(contact.position)
        robot.move_to(start)
    return np.reshape(touched, (-1, 3))
