"""Open a wall cabinet's two doors by their handles, and carry its bottle to a hanging basket."""

import math

import numpy as np
from forca import aimed, fit_plane, look_at, move_compliantly, pick, place, survey

UP = np.array([0.0, 0.0, 1.0])
RED, GREEN, BLUE, YELLOW = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)
SWING = math.radians(104)  # wide enough for the rotors to come between the doors' edges
PITCH = 0.4  # of the grasp on the bottle, so that the hand will pass over the basket's rim
GRASP_DEPTH = 0.015  # of the tip, past the middle of a bar


def run(robot):
    scenes = survey(robot)
    doors, basket = coloured(scenes, BLUE), coloured(scenes, GREEN)
    # The bottle will hide the basket, so that is measured first.
    floor, towards_basket = measure_basket(robot, np.median(basket, axis=0))

    inwards = -face_normal(doors, robot.position)
    look_at(robot, middle(doors) - 0.1 * UP, 0.65, inwards)
    scene = robot.observe()
    doors, bars = coloured([scene], BLUE), coloured([scene], YELLOW)
    inwards = -face_normal(doors, robot.position)
    centre, left = middle(bars), np.cross(UP, inwards)
    for side in (left, -left):
        open_door(robot, bar_middle(bars[(bars - centre) @ side > 0], inwards), inwards)
        look_at(robot, centre, 0.9, inwards)
        scene = robot.observe()  # The map learns where the door is now.

    bottle = np.median(coloured([scene], RED), axis=0)
    # Aimed from between the doors, the rotors stay clear of both.
    heading = level(bottle - (centre - 0.55 * inwards))
    approach = heading - math.tan(PITCH) * UP
    look_at(robot, bottle, 0.55, approach)
    things = [t for t in robot.observe().things if is_coloured(t.color, RED)]
    held = pick(robot, things[0], force=30, lift=0.04, approach=approach)
    robot.move_by(-0.5 * heading)

    robot.move_to(aimed(floor + 0.25 * UP - 0.3 * towards_basket, towards_basket, PITCH))
    spot = place(robot, held, floor, above=0.14)
    robot.move_by(-0.2 * towards_basket)
    return {"mass": held.mass, "placed": spot}


def open_door(robot, bar, inwards):
    robot.gripper.open(0.05)
    robot.move_to(aimed(bar - 0.08 * inwards, inwards))
    robot.zero()
    robot.move_to(bar + GRASP_DEPTH * inwards)
    if not robot.gripper.close(force=40).holding:
        raise RuntimeError("The fingers closed on nothing.")
    # The bar turns in the fingers. If the base swung as far as the door, it would meet the wall.
    travel = move_compliantly(
        robot, -inwards, 1.0, angle=SWING, speed=0.12, max_force=18, axis=UP, turning=0.7
    )
    robot.note("door pulled", ended=travel.ended, angle=travel.angle, hinge=travel.centre)
    if travel.ended not in ("angle", "end_stop"):
        raise RuntimeError(f"The door did not open: {travel}")
    robot.gripper.open(0.04)
    robot.move_by(-0.07 * robot.pose.rotation[:, 2])
    robot.move_by(-0.3 * inwards)  # past the door's edge, which the map does not have yet


def measure_basket(robot, near):
    """The middle of its floor, averaged over a swing, and the way to come at it."""
    heading = level(near - robot.base.position)
    # A loaded robot cannot look about, so the map needs the space where the base will hover.
    look_at(robot, near + 0.4 * UP, 1.4, heading)
    robot.observe()
    look_at(robot, near, 0.7, heading - 0.8 * UP)
    middles = []
    for _ in range(2):
        scene = robot.observe()
        points = coloured([scene], GREEN)
        rim = points[points[:, 2] > np.quantile(points[:, 2], 0.99) - 0.02]
        middles.append([*middle(rim)[:2], np.quantile(points[:, 2], 0.15)])
        robot.wait(0.8)  # half the period of a pendulum of about this length
    # Just above the rim there are only the wires that it hangs by: come in between them.
    above = scene.points.reshape(-1, 3) - middle(rim)
    wires = above[(np.hypot(above[:, 0], above[:, 1]) < 0.25) & (np.abs(above[:, 2] - 0.1) < 0.06)]
    across = np.linalg.eigh(np.cov(wires[:, :2].T))[1][:, 0]
    return np.mean(middles, axis=0), np.append(across * np.sign(across @ heading[:2]), 0)


def bar_middle(points, inwards):
    """The camera sees the bar's front half, and the posts behind its ends."""
    height = middle(points)[2]
    front = points[np.abs(points[:, 2] - height) < 0.03]
    radius = np.ptp(front @ np.cross(UP, inwards)) / 2
    return front.mean(axis=0) + math.pi / 4 * radius * inwards


def face_normal(points, eye):
    sample = points[:: 1 + len(points) // 300]
    return level(fit_plane(sample, noise=0.01, towards=eye - sample[0]).direction)


def is_coloured(color, channels):
    color, on = np.asarray(color, float), np.array(channels, bool)
    return color[..., on].min(axis=-1) > 1.8 * color[..., ~on].max(axis=-1)


def coloured(scenes, channels):
    points = np.vstack([scene.points[is_coloured(scene.color, channels)] for scene in scenes])
    points = points[np.isfinite(points[:, 0])]
    return points[np.linalg.norm(points - np.median(points, axis=0), axis=1) < 0.7]


def middle(points):
    return np.quantile(points, (0.01, 0.99), axis=0).mean(axis=0)


def level(vector):
    return vector * (1, 1, 0) / np.hypot(*vector[:2])
