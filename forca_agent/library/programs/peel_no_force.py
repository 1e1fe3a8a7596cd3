"""Peel a cucumber by camera alone: the baseline for `--no-force`."""

import numpy as np
from forca import Pose
from library.peel import find_ridge

UP = np.array([0.0, 0.0, 1.0])
LOOKS = 3
SQUASH = 0.0015  # 6 N on a peeler of middling stiffness
SPEED = 0.015


def run(robot):
    ridge, (along, across, _) = find_ridge([robot.observe() for _ in range(LOOKS)])
    ridge -= SQUASH * UP
    robot.move_to(Pose.facing(ridge[0] + 0.06 * UP, -UP, across))
    robot.move_to(ridge[0], max_force=30)
    for tick in robot.servo():
        index = np.searchsorted(ridge @ along, tick.position @ along) + 2
        if index >= len(ridge):
            break
        offset = ridge[index] - tick.position
        tick.command(velocity=SPEED * offset / np.linalg.norm(offset))
    robot.move_by(0.04 * UP, max_force=30)
    robot.move_by((0, 0.12, 0.04))
    return {"length": (ridge[-1] - ridge[0]) @ along}
