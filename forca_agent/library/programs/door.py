"""Open a latched door: aim by camera, find the lever by touch, press it to its stop and pull."""

import contextlib

import numpy as np
from forca import Pose, Rejected, move_compliantly

UP = np.array([0.0, 0.0, 1.0])
STRADDLE = 0.055  # finger opening that clears the camera's error on a shiny bar
FINGER_WIDTH = 0.018
FROM_END = 0.03
GRASP_DEPTH = 0.01  # of the tip, past the middle of the bar
AJAR = 0.025
SWING = np.radians(29)  # on top of AJAR


def find_lever(robot, looks=5):
    """The level bar that stands off an upright face, and that face."""
    scene, options = robot.observe(), []
    for thing in scene.objects:
        for face in scene.planes:
            offset = thing.position - face.position
            upright = abs(face.normal[2]) < 0.2 and face.normal @ face.position < 0
            over = np.all(np.abs(face.axes @ offset) < face.size / 2 + 0.01)
            if thing.bar and thing.bar.length < 0.25 and upright and over:
                stand_off = offset @ face.normal
                if stand_off > 0.02 and abs(thing.bar.axis[2]) < 0.3:
                    options.append((not thing.shiny, stand_off, thing, face))
    if options:
        return min(options, key=lambda option: option[:2])[2:]
    if looks == 1:
        raise RuntimeError("The camera sees no bar in front of an upright face.")
    return find_lever(robot, looks - 1)  # Holes in the depth can hide a shiny bar for one look.


def touch(robot, direction, distance):
    contact = robot.probe(direction, distance, speed=0.01)
    if not contact.touched:
        raise RuntimeError(f"Nothing within {distance} m along {direction}.")
    return contact.position


def feel_for_grasp(robot, lever, out, along):
    """The point in the lever to grasp. `along` points to its free end."""
    # One finger touches the lever from above and the other from below, too lightly to turn it.
    spot = lever.position - 0.025 * out
    robot.gripper.open(STRADDLE)
    robot.move_to(Pose.facing(spot + 0.07 * out, -out, UP))
    robot.move_to(spot)
    low, high = touch(robot, -UP, STRADDLE)[2], touch(robot, UP, STRADDLE)[2]
    radius = (STRADDLE - (high - low)) / 2
    spot[2] = (high + low) / 2
    robot.move_to(spot)

    # The closed fingers then touch its front, and its end.
    robot.move_by((0.025 + lever.error + radius) * out)
    robot.gripper.open(0.0)
    middle = touch(robot, -out, 0.05) - radius * out
    robot.move_by(0.004 * out)
    robot.move_by((lever.bar.length / 2 + lever.error + FINGER_WIDTH) * along)
    robot.move_by(-(0.004 + radius + GRASP_DEPTH) * out)
    end = touch(robot, -along, 0.07) - FINGER_WIDTH / 2 * along
    robot.move_by(0.004 * along)
    return middle + along * ((end - middle) @ along - FROM_END)


def grip(robot):
    if not robot.gripper.close(force=40, speed=0.03).holding:
        raise RuntimeError("The fingers closed on nothing.")


def move(robot, until, *args, **options):
    travel = move_compliantly(robot, *args, **options)
    if travel.ended != until:
        raise RuntimeError(f"A move that should end by {until} did not: {travel}")
    return travel


def run(robot):
    lever, face = find_lever(robot)
    out = face.normal * (1, 1, 0) / np.linalg.norm(face.normal[:2])
    along = np.cross(UP, out)
    along *= np.sign(along @ (face.position - lever.position))  # a lever points to the hinge
    grasp = feel_for_grasp(robot, lever, out, along)
    robot.note("lever found", grasp=grasp)

    level = Pose.facing(grasp - GRASP_DEPTH * out, -out, UP)
    robot.gripper.open(0.035)
    robot.move_to(level)
    robot.zero()
    grip(robot)

    press = move(robot, "end_stop", -UP, 0.15, speed=0.015, max_force=28, axis=out)
    # The force that found the stop keeps the lever there, until the bolt has passed the frame.
    shut = robot.position
    hold = press.force - 2 * press.direction
    move(robot, "distance", out, AJAR, max_force=29, hold=hold, axis=UP)

    # The lever rides back up under one finger. That leaves all the force for the door.
    ajar = level.moved(out * ((robot.position - shut) @ out))
    robot.move_by(-0.005 * press.direction, max_force=29)
    robot.gripper.open(0.035, speed=0.03)
    robot.move_to(ajar, max_force=29)
    grip(robot)
    swing = move(robot, "angle", out, 0.4, angle=SWING)

    robot.gripper.open(0.035)
    # A wide swing can leave the gripper so near the forearm that it cannot back away.
    with contextlib.suppress(Rejected):
        robot.move_by(-0.03 * robot.pose.rotation[:, 2])
    return {"lever_angle": press.angle, "hinge": swing.centre}
