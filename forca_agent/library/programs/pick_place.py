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


def outline(points, along):
    """The middle of the rectangle round `points` that has a side `along`, and its two half sides."""
    axes = np.array([along[:2], (-along[1], along[0])])
    low, high = np.quantile(points[:, :2] @ axes.T, (0.003, 0.997), axis=0)
    return (low + high) / 2 @ axes, axes * (high - low)[:, None] / 2


def survey(robot, scene, color):
    """Look into an open container: the middle of its floor, its rim's height, and its long side."""
    walls = np.vstack([part.points for part in scene.things if like(part.color, color)])
    rim, along = np.quantile(walls[:, 2], 0.99), find(scene, color).axes[0]
    look_at(robot, (*outline(walls, along)[0], rim - 0.12), distance=0.4)
    inside = robot.observe("wrist")
    floors = [part for part in inside.things if like(part.color, color) and part.top < rim - 0.1]
    if not floors:
        raise RuntimeError(f"The wrist camera sees no floor of the colour {color}.")
    along = floors[0].axes[0]
    middle, sides = outline(np.vstack([walls, floors[0].points]), along)
    return np.append(middle, floors[0].top), rim, np.append(max(sides, key=np.linalg.norm), 0)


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
