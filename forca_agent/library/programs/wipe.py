"""Wipe a vase: find the marks by colour, follow the surface over them by touch, and look again."""

import numpy as np
from forca import Pose, follow
from scipy import ndimage

PRESS = 5.5
RUN_UP = 0.015  # so that the ends of a mark are rubbed for as long as its middle
HOVER = 0.03  # clears the camera's error, and a vase that moves
PACE = 0.008  # m/s that the guard leaves while the tool turns
SECONDS = 86
FRAGILE = 15


def normal_at(scene, point):
    near = scene.points[np.linalg.norm(scene.points - point, axis=2) < 0.025]
    normal = np.linalg.svd(near - near.mean(axis=0), full_matrices=False)[2][2]
    return normal * np.sign(normal[2])


def lines_through(scene, points):
    """Straight lines that pass near all the points, with a run-up at both ends."""
    middle = np.median(points, axis=0)
    normal = normal_at(scene, points[np.linalg.norm(points - middle, axis=1).argmin()])
    flat = (points - middle) - np.outer((points - middle) @ normal, normal)
    axes = np.linalg.svd(flat, full_matrices=False)[2]
    along, across = axes[:2] @ flat.T
    if across.std() > 0.006 and len(points) > 40:  # marks that run into each other
        first = along < np.median(along)
        return lines_through(scene, points[first]) + lines_through(scene, points[~first])
    return [middle + np.outer((along.min() - RUN_UP, along.max() + RUN_UP), axes[0])]


def find_marks(scene):
    red, green, blue = np.moveaxis(scene.color.astype(float), -1, 0)
    inked = (red > 1.25 * green) & (blue > 0.85 * green)
    # The glaze leaves holes in the depth, so take in each mark's surroundings too.
    labels, count = ndimage.label(ndimage.binary_dilation(inked))
    lines = []
    for label in range(1, count + 1):
        points = scene.points[(labels == label) & (scene.depth > 0)]
        if len(points) >= 3:
            near = np.linalg.norm(points - np.median(points, axis=0), axis=1) < 0.08
            lines += lines_through(scene, points[near])
    return lines


def join(lines, start):
    """One path through all the lines, always going on to the nearest end."""
    path = [start]
    while lines:
        gaps = np.linalg.norm(np.array(lines) - path[-1], axis=2)
        line, end = np.unravel_index(gaps.argmin(), gaps.shape)
        path += list(lines.pop(line)[[end, 1 - end]])
    return np.array(path[1:])


def run(robot):
    robot.limit(force=FRAGILE)
    home, passes = robot.pose, 0
    while lines := find_marks(scene := robot.observe()):
        path = join(lines, min(np.vstack(lines), key=lambda point: point[0]))
        length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        if robot.time + length / PACE + 10 > SECONDS:
            raise RuntimeError(f"Marks remain after {passes} passes, with no time for another.")
        normal = normal_at(scene, path[0])
        above = Pose.facing(path[0] + HOVER * normal, -normal, home.rotation[:, 0])
        robot.move_to(above.moved((0, 0, 0.04)))
        robot.move_to(above)
        follow(robot, path, force=PRESS, lift=HOVER)
        robot.move_by((0, 0, 0.04))
        robot.move_to(home)  # out of the camera's way
        passes += 1
    return {"passes": passes}
