"""Wipe: find the dirt by colour, follow the table over all of it, and look again."""

import numpy as np
from forca import Pose, follow

PRESS = 10.0
SPEED = 0.08
HOVER = 0.025
REACH = np.array([0.02, 0.05])  # of the pad from its middle, along world x and y, less a margin


def find_dirt(scene):
    table = scene.planes[0]
    on_table = np.abs((scene.points - table.position) @ table.normal) < 0.003
    red, _, blue = np.moveaxis(scene.color.astype(float), -1, 0)
    return scene.points[on_table & (red > 1.3 * blue)][::5]


def cover(dirt, start):
    """A path on which the pad passes over all the dirt, always going on to the nearest."""
    path = [dirt[np.linalg.norm(dirt - start, axis=1).argmax()]]
    while len(dirt := dirt[(np.abs(dirt - path[-1])[:, :2] > REACH).any(axis=1)]):
        path.append(dirt[np.linalg.norm(dirt - path[-1], axis=1).argmin()])
    return np.array(path)


def run(robot):
    home, passes = robot.pose, 0
    while len(dirt := find_dirt(robot.observe())):
        path = cover(dirt, dirt.mean(axis=0))
        robot.move_to(Pose.facing(path[0] + (0, 0, HOVER), (0, 0, -1), (0, -1, 0)))
        follow(robot, path, force=PRESS, speed=SPEED, lift=HOVER)
        robot.move_to(home)  # out of the camera's way
        passes += 1
    return {"passes": passes}
