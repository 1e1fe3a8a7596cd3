"""Open a drawer: aim by camera, find the handle by touch, grasp it and pull."""

import numpy as np
from forca import Pose, move_compliantly

UP = np.array([0.0, 0.0, 1.0])
STRADDLE = 0.05  # finger opening that clears the camera's error on a shiny bar
GRASP_DEPTH = 0.01  # of the tip, past the middle of the bar
PULL = 0.13


def find_handle(scene):
    """The level bar that stands off an upright face, and that face."""
    options = []
    for thing in scene.objects:
        for face in scene.planes:
            offset = thing.position - face.position
            upright = abs(face.normal[2]) < 0.2 and face.normal @ face.position < 0
            over = np.all(np.abs(face.axes @ offset) < face.size / 2 + 0.01)
            if thing.bar and thing.bar.length < 0.25 and upright and over:
                stand_off = offset @ face.normal
                if stand_off > 0.012 and abs(thing.bar.axis[2]) < 0.3:
                    options.append((not thing.shiny, -thing.bar.length, stand_off, thing, face))
    if not options:
        raise RuntimeError("The camera sees no bar in front of an upright face.")
    return min(options, key=lambda option: option[:3])[3:]


def sight_handle(robot, looks=3):
    """The handle and its face from several looks: holes in the depth can cut a shiny bar short."""
    sightings = [find_handle(scene := robot.observe()) for _ in range(looks)]
    handle, face = max(sightings, key=lambda sighting: sighting[0].bar.length)
    whole = [seen.position for seen, _ in sightings if seen.bar.length > handle.bar.length - 0.006]
    handle.position = np.mean(whole, axis=0)
    return handle, face, scene.camera


def touch(robot, direction, distance):
    contact = robot.probe(direction, distance, speed=0.01)
    if not contact.touched:
        raise RuntimeError(f"Nothing within {distance} m along {direction}.")
    return contact.position


def run(robot):
    handle, face, camera = sight_handle(robot)
    out = face.normal * (1, 1, 0) / np.linalg.norm(face.normal[:2])
    along = np.cross(UP, out)

    # The matte face is seen well, so the fingers can go almost up to it, either side of the bar.
    near_face = handle.position - out * ((handle.position - face.position) @ out - 0.01)
    robot.gripper.open(STRADDLE)
    robot.move_to(Pose.facing(near_face + 0.07 * out, -out, UP))
    robot.move_to(near_face)

    # One finger touches the bar from above, the other from below.
    low = touch(robot, -UP, STRADDLE)[2]
    high = touch(robot, UP, STRADDLE)[2]
    radius = (STRADDLE - (high - low)) / 2
    near_face[2] = (high + low) / 2
    robot.move_to(near_face)

    # The closed fingers then touch its front.
    clear = near_face + out * ((handle.position - near_face) @ out + handle.error + radius)
    robot.move_to(clear)
    robot.gripper.open(0.0)
    middle = touch(robot, -out, 0.05) - radius * out
    robot.move_by(0.004 * out)

    # The camera erred along its line of sight, so follow that line to the bar's true place.
    sight = handle.position - camera.position
    across = np.array([out, UP])
    share = np.linalg.lstsq(across @ sight[:, None], across @ (middle - handle.position))[0]
    middle += along * (along @ (handle.position + share * sight - middle))
    robot.note("handle found", at=middle, camera_error=np.linalg.norm(middle - handle.position))

    robot.gripper.open(0.03)
    robot.move_to(middle - GRASP_DEPTH * out)
    if not robot.gripper.close(force=30, speed=0.03).holding:
        raise RuntimeError("The fingers closed on nothing.")

    pull = move_compliantly(robot, out, PULL, speed=0.04)
    pulled = (robot.position - middle) @ out + GRASP_DEPTH
    robot.gripper.open(0.03)
    robot.move_by(0.03 * out)
    if pull.ended != "distance" or pulled < 0.9 * PULL:
        raise RuntimeError(f"The drawer came out by only {pulled:.3f} m: {pull}")
    return {"pulled": pulled, "handle": middle}
