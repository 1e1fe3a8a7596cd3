"""Lift a hammer off its pegs and lay it in a basket; then carry a wrench up to a high shelf."""

import math

import numpy as np
from forca import Held, aimed, look_at, place, survey

RED, BLUE, YELLOW, CYAN = (1, 0, 0), (0, 0.2, 1), (1, 0.9, 0), (0, 0.9, 1)
UP = np.array([0.0, 0.0, 1.0])
SLANT = 0.6
"""Of the tool that holds the wrench. Any steeper, and the ceiling would keep it from the shelf."""


def run(robot):
    scenes = survey(robot, pitch=0.1)
    hammer, basket, wrench, shelves = (
        np.vstack(
            [scene.points[coloured(scene.color, hue) & (scene.depth > 0)] for scene in scenes]
        )
        for hue in (RED, BLUE, YELLOW, CYAN)
    )
    floor, along = basket_floor(robot, np.median(basket, axis=0))
    held = unhook(robot, np.median(hammer, axis=0))
    # With the tool pointing down, the hammer lies level.
    robot.move_to(aimed(floor + 0.35 * UP, along, math.pi / 2))
    place(robot, held, floor, above=0.22)

    top = np.append(np.median(shelves[:, :2], axis=0), np.quantile(shelves[:, 2], 0.995))
    spot, inwards = free_spot(robot, top)
    held = take_flat(robot, np.median(wrench, axis=0))
    robot.move_to(aimed(spot + 0.1 * UP - 0.35 * inwards, inwards, SLANT))
    return {"placed": place(robot, held, spot, above=0.08)}


def basket_floor(robot, near):
    """The middle of its floor, and its long direction."""
    scene = inspect(robot, near, 0.8, 1.1)
    points = scene.points[coloured(scene.color, BLUE) & (scene.depth > 0)]
    rim = points[points[:, 2] > np.quantile(points[:, 2], 0.99) - 0.015, :2]
    turns = np.radians(np.arange(0, 180, 2))
    sides = np.column_stack([np.cos(turns), np.sin(turns)])
    low, high = np.quantile(rim @ sides.T, (0.005, 0.995), axis=0)
    short = (high - low).argmin()
    both = [short, (short + len(turns) // 2) % len(turns)]
    middle = (low + high)[both] / 2 @ sides[both]
    height = np.median(points[np.linalg.norm(points[:, :2] - middle, axis=1) < 0.1, 2])
    return np.append(middle, height), away_from_the_middle(np.append(sides[both[1]], 0), near)


def unhook(robot, near):
    """Grip the handle close under the head, where the weight is; lift it over the pegs' ends."""
    scene = inspect(robot, near, 0.65, 0.1)
    board = next(plane for plane in scene.planes if abs(plane.normal[2]) < 0.2)
    inwards, hammer = -board.normal, largest(scene, RED)
    points = hammer.points
    handle = points[np.abs(points[:, 2] - (hammer.top - 0.09)) < 0.015]
    side = np.cross(UP, inwards)
    grip = np.median(handle, axis=0)
    grip += side * (np.quantile(handle @ side, (0.02, 0.98)).mean() - grip @ side) + 0.03 * inwards
    robot.gripper.open(0.07)
    robot.move_to(aimed(grip - 0.14 * inwards, inwards))
    robot.move_to(aimed(grip, inwards))
    width = close_on(robot, hammer)
    rise(robot, 0.028)
    robot.move_by(-0.2 * inwards)
    foot = (0.0, grip[2] - hammer.position[2], 0.0)
    return Held(robot.weigh(), width, np.array(foot), hammer.size[2] / 2)


def free_spot(robot, near):
    """Look at the shelf from above. Return the place on it that is furthest from what lies there."""
    scene = inspect(robot, near, 0.85, 0.35)
    shelf = max(
        (p for p in scene.planes if p.normal[2] > 0.9 and coloured(p.color, CYAN)),
        key=lambda plane: plane.position[2],
    )
    offsets = (scene.points[scene.depth > 0] - shelf.position) @ np.vstack([shelf.axes, UP]).T
    over = (np.abs(offsets[:, :2]) < shelf.size / 2 - 0.04).all(axis=1) & (offsets[:, 2] > 0.02)
    taken = np.append(offsets[over, 0], shelf.size[0] * np.array([-0.5, 0.5]))
    taken.sort()
    gap = np.diff(taken).argmax()
    spot = shelf.position + taken[gap : gap + 2].mean() * shelf.axes[0]
    return spot, away_from_the_middle(shelf.axes[1], spot)


def take_flat(robot, near):
    """It is too thin to aim at from a hover: feel for the bench with a finger on either side."""
    wrench = largest(inspect(robot, near, 0.55, 0.9), YELLOW)
    along = away_from_the_middle(wrench.axes[0], near)
    middle = np.append(wrench.position[:2], wrench.top)
    robot.gripper.open(0.06)
    robot.move_to(aimed(middle + 0.1 * UP, along, SLANT))
    robot.move_to(aimed(middle + 0.02 * UP, along, SLANT))
    robot.zero()
    if not robot.probe(-UP, 0.05, force=2.0).touched:
        raise RuntimeError("The fingers did not find the bench.")
    robot.move_by(0.005 * UP, max_force=10)
    width = close_on(robot, wrench)
    foot = (np.append(middle[:2], wrench.bottom) - robot.position) @ robot.pose.rotation
    rise(robot, 0.03)
    mass = robot.weigh()
    robot.move_by(0.15 * UP)
    return Held(mass, width, foot, wrench.size[0] / 2)


def close_on(robot, thing):
    grasp = robot.gripper.close(40)
    if not grasp.holding:
        raise RuntimeError("The fingers closed on nothing.")
    robot.carry(thing)
    return grasp.width


def rise(robot, by):
    """The robot is a spring: it takes up the weight before it rises."""
    height = robot.position[2] + by
    for _ in range(5):
        if (left := height - robot.position[2]) > robot.precision:
            robot.move_by(left * UP, max_force=15)


def inspect(robot, point, distance, pitch):
    """Look down at `point` from the side of the room's middle."""
    outwards = np.array([*point[:2], 0.0]) / np.hypot(*point[:2])
    look_at(robot, point, distance, math.cos(pitch) * outwards - math.sin(pitch) * UP)
    return robot.observe()


def away_from_the_middle(direction, position):
    return direction * np.sign(direction[:2] @ position[:2])


def largest(scene, hue):
    return next(thing for thing in scene.things if coloured(thing.color, hue))


def coloured(color, hue):
    """Saturated, and of this hue in any light. For one colour, or a picture."""
    channels = np.moveaxis(color, -1, 0).astype(np.float32, order="C")
    low, high = channels.min(axis=0), channels.max(axis=0)
    errors = [abs(c - low - share * (high - low)) for c, share in zip(channels, hue, strict=True)]
    return (high > 2.5 * low + 10) & (np.max(errors, axis=0) < 0.22 * (high - low))
