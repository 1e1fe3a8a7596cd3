"""How well a grasp was aimed."""

import math
from typing import Any

import numpy as np

GRASP_DEPTH = 0.01
"""In the true grasp pose, the tip is this far beyond the middle of the bar."""
WITHIN_REACH = 0.1
SQUEEZE = 2.0


class GraspScorer:
    """Compares the tip with the true grasp pose just before the fingers close on a bar.

    A closing is an attempt if it starts near the bar, and the fingers then squeeze something or
    pass the bar's thickness. The site `grasp` lies in the bar, with y along it and x away from
    the robot.
    """

    def __init__(self, data: Any, thickness: float) -> None:
        self._tip, self._site = data.site("tip"), data.site("grasp")
        motor = data.actuator("grip")
        self._aim, self._width, self._push = motor.ctrl, motor.length, motor.force
        self._thickness = thickness
        self._last_aim = -math.inf
        self._was_closing = False
        self._pending: tuple[float, float] | None = None
        self._attempt: tuple[float, float] | None = None

    def step(self, *, undisturbed: bool) -> None:
        """The attempt that counts is the last one while the bar is `undisturbed`."""
        aim = float(self._aim[0])
        closing = aim < self._last_aim
        if closing:
            squeezing = self._push[0] < -SQUEEZE
            if not self._was_closing:
                self._pending = self._miss() if undisturbed and not squeezing else None
            if self._pending and (squeezing or self._width[0] < self._thickness):
                self._attempt = self._pending
        self._last_aim, self._was_closing = aim, closing

    def figures(self) -> dict[str, float | None]:
        error, angle = self._attempt or (None, None)
        return {"grasp_error": error, "grasp_angle": angle}

    def _miss(self) -> tuple[float, float] | None:
        axes = self._site.xmat.reshape(3, 3)
        error = math.dist(self._tip.xpos, self._site.xpos + GRASP_DEPTH * axes[:, 0])
        # The tool's x, y and z should be the site's z, y and x, up to a half turn about z.
        x, y, z = np.diag(axes[:, ::-1].T @ self._tip.xmat.reshape(3, 3))
        angle = math.acos(np.clip((abs(x - y) + z - 1) / 2, -1, 1))
        return (error, angle) if error < WITHIN_REACH else None
