"""Open a drawer by camera alone: the baseline for `--no-force`."""

import numpy as np
from forca import Pose
from library.drawer import sight_handle

UP = np.array([0.0, 0.0, 1.0])
GRIP = 13  # N on each finger: off centre, twice this loads the arm, and the guard allows 30
PULL = 0.13


def run(robot):
    handle, face, _ = sight_handle(robot)
    middle = handle.position
    out = face.normal * (1, 1, 0) / np.linalg.norm(face.normal[:2])

    # As deep as the well-seen face allows, so that an error in depth cannot make the fingers miss.
    grasp = middle - out * ((middle - face.position) @ out - 0.01)
    robot.gripper.open(0.05)
    robot.move_to(Pose.facing(grasp + 0.07 * out, -out, UP))
    robot.move_to(grasp)
    robot.gripper.close(force=GRIP, speed=0.03)
    robot.move_by(PULL * out, speed=0.04, max_force=30)
    return {"holding": robot.gripper.holding}
