"""Open a latched door by camera alone: the baseline for `--no-force`."""

import numpy as np
from forca import Pose
from library.door import find_lever
from scipy.spatial.transform import Rotation

UP = np.array([0.0, 0.0, 1.0])
LOOKS = 3
FROM_END = 0.03
GRASP_DEPTH = 0.018  # deep enough that an error in depth cannot make the fingers miss
GRIP = 13  # N on each finger: past twice this the fingers give way, and the guard allows 30
PRESS = np.radians(40)  # a usual lever: the end stop cannot be seen
SWING = np.radians(36)
STEPS = 12


def swing(robot, centre, axis, angle):
    """Carry the tool round an axis."""
    start = robot.pose
    for share in np.linspace(0, 1, STEPS + 1)[1:]:
        turn = Rotation.from_rotvec(share * angle * axis)
        facing = turn * Rotation.from_quat(start.quaternion)
        pose = Pose(centre + turn.apply(start.position - centre), facing.as_quat())
        robot.move_to(pose, speed=0.02, max_force=30)


def run(robot):
    sightings = [find_lever(robot) for _ in range(LOOKS)]
    middle = np.mean([lever.position for lever, _ in sightings], axis=0)
    length = np.mean([lever.bar.length for lever, _ in sightings])
    face = sightings[0][1]
    out = face.normal * (1, 1, 0) / np.linalg.norm(face.normal[:2])
    along = np.cross(UP, out)
    along *= np.sign(along @ (face.position - middle))  # a lever points to the hinge
    spindle = middle - (length - sightings[0][0].bar.diameter) / 2 * along
    hinge = face.position + along * np.percentile((face.points - face.position) @ along, 99.5)

    grasp = middle + (length / 2 - FROM_END) * along - GRASP_DEPTH * out
    robot.gripper.open(0.055)
    robot.move_to(Pose.facing(grasp + 0.07 * out, -out, UP))
    robot.move_to(grasp)
    robot.gripper.close(force=GRIP, speed=0.03)
    swing(robot, spindle, np.cross(UP, along), PRESS)
    swing(robot, hinge, np.cross(out, along), SWING)

    held = robot.gripper.holding
    robot.gripper.open(0.055, speed=0.02)
    robot.move_by(-0.05 * robot.pose.rotation[:, 2], speed=0.02, max_force=30)
    return {"held": held}
