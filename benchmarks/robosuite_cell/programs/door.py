"""Door: grasp the brass lever, press it to its stop, and pull."""

import numpy as np
from forca import Pose, move_compliantly

UP = np.array([0.0, 0.0, 1.0])
SLANT = np.radians(45)  # any squarer to this door, and the wrist folds the gripper into the forearm
FROM_END = 0.03
GRASP_DEPTH = 0.018  # of the tip, past the middle of the bar
BAR_DEPTH = 0.03
GIVE = 0.0004  # m/s for each newton
OPEN = 0.15  # m round the hinge: the fingers flex, so the angle felt is a third too large


def find_lever(scene):
    """The point to grasp, the door's normal, and the direction of the lever's free end."""
    face = next(plane for plane in scene.planes if abs(plane.normal[2]) < 0.2)
    out = face.normal * (1, 1, 0) / np.linalg.norm(face.normal[:2])
    red, _, blue = np.moveaxis(scene.color.astype(float), -1, 0)
    stand_off = (scene.points - face.position) @ out
    before_the_door = (stand_off > 0.05) & (stand_off < 0.15) & (scene.points[..., 2] > 0.1)
    brass = scene.points[(red > 2 * blue) & before_the_door]
    along = np.cross(UP, out)
    along *= np.sign(along @ (face.position - brass.mean(axis=0)))  # a lever points to the hinge
    end = np.quantile(brass @ along, 0.998)
    bar = brass[brass @ along > end - 2 * FROM_END]
    front, top_and_bottom = np.quantile(bar @ out, 0.98), np.quantile(bar[:, 2], (0.01, 0.99))
    grasp = (end - FROM_END) * along + (front - BAR_DEPTH / 2) * out + top_and_bottom.mean() * UP
    return grasp, out, along


def grip(robot):
    """These fingers push forward as they tighten, so tighten in steps, and give way after each."""
    for force in (2.5, 12, 21, 30):
        if not robot.gripper.close(force).holding:
            raise RuntimeError("The fingers closed on nothing.")
        for tick in robot.servo():
            tick.command(velocity=-GIVE * tick.force)
            if np.linalg.norm(tick.force) < 2 or tick.time > 1:
                break


def move(robot, until, *args, **options):
    travel = move_compliantly(robot, *args, **options)
    if travel.ended != until:
        raise RuntimeError(f"A move that should end by {until} did not: {travel}")
    return travel


def run(robot):
    grasp, out, along = find_lever(robot.observe())
    robot.note("lever found", grasp=grasp)
    inwards = -np.cos(SLANT) * out + np.sin(SLANT) * along
    level = Pose.facing(grasp + GRASP_DEPTH * inwards, inwards, UP)
    robot.move_to(level.moved(-0.06 * inwards))
    robot.gripper.open(0.054)
    robot.move_to(level)
    grip(robot)

    turn = move(robot, "end_stop", -UP, 0.25, max_force=28, axis=out)
    swing = move(
        robot, "distance", out, OPEN, max_force=29, hold=turn.force - 2 * turn.direction, axis=UP
    )
    return {"lever_angle": turn.angle, "door_angle": swing.angle}
