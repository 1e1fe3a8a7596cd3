"""Put the red thing into the blue bin, and the green one onto the wooden rack's shelf."""

import numpy as np
from forca import look_at, pick, place

RED, GREEN, BLUE, WOOD = (200, 30, 25), (30, 165, 50), (38, 76, 190), (158, 115, 72)


def like(colors, color, within=0.09):
    """Which of `colors` have the hue of `color`, however they are lit."""
    colors = np.asarray(colors, float)
    hues = colors / (colors.sum(axis=-1, keepdims=True) + 1)
    return np.linalg.norm(hues - np.divide(color, sum(color)), axis=-1) < within


def find(scene, color):
    """The largest thing of this colour."""
    for thing in scene.things:
        if like(thing.color, color):
            return thing
    raise RuntimeError(f"The camera sees nothing of the colour {color}.")


def survey(robot, scene, color):
    """Look into an open container: the middle of its floor, its rim's height, and its long side."""
    walls = find(scene, color)
    look_at(robot, (*walls.position[:2], walls.top - 0.12), distance=0.4)
    inside = robot.observe("wrist")
    points = inside.points[like(inside.color, color) & np.isfinite(inside.depth)]
    across = np.abs((points - walls.position) @ walls.axes[:2].T)
    middle = points[(across < walls.size[:2] / 2 - 0.05).all(axis=1)]
    if len(middle) < 200:
        raise RuntimeError(f"The wrist camera sees no floor at {walls.position}.")
    return np.array([*walls.position[:2], np.median(middle[:, 2])]), walls.top, walls.axes[0]


def run(robot):
    scene = robot.observe()
    jobs = [
        (find(scene, thing), thing, *survey(robot, scene, into))
        for thing, into in ((RED, BLUE), (GREEN, WOOD))
    ]
    report = []
    for glimpse, color, floor, rim, long_side in jobs:
        # From above, nothing hides its outline or the gaps around it.
        look_at(robot, glimpse.position)
        held = pick(robot, find(robot.observe("wrist"), color))
        landed = place(robot, held, floor, above=rim - floor[2] + 0.04, opening=long_side)
        if abs(landed[2] - floor[2]) > 0.012:
            raise RuntimeError(f"It touched down at {landed}, and not on the floor at {floor}.")
        report.append({"mass": held.mass, "landed": landed})
    return report
