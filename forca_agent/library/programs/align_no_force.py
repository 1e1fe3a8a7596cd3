"""Push boxes to where the camera says that the rack is: the baseline for `--no-force`."""

import numpy as np
from library.align import FINGER, stand_behind, step_back, survey

FURTHER = 0.0025  # than the camera says: midway between a gap and an overload


def run(robot):
    axes, front, boxes = survey(robot)
    into, over = axes[1], np.vstack(boxes)[:, 2].max() + 0.03
    for box in boxes:
        home = front - stand_behind(robot, axes, box, over) - FINGER + FURTHER
        robot.move_by((home - robot.position @ into) * into, speed=0.02, max_force=30)
        step_back(robot, into, over)
    return {"boxes": len(boxes)}
