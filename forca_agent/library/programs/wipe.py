"""Wipe a vase: find the marks by colour, follow the surface over them by touch, and look again."""

import numpy as np
from forca import Pose, follow
from scipy import ndimage

PRESS = 5.5
RUN_UP = 0.01  # so that the ends of a mark are rubbed for as long as its middle
HOVER = 0.03  # clears the camera's error, and a vase that moves
PACE = 0.009  # m/s that the guard leaves while the tool turns
SECONDS = 86


def normal_at(scene, point):
    near = scene.points[np.linalg.norm(scene.points - point, axis=2) < 0.025]
    normal = np.linalg.svd(near - near.mean(axis=0), full_matrices=False)[2][2]
    return normal * np.sign(normal[2])


def find_marks(scene):
    """The two ends of a line through each red mark, with a run-up at both."""
    red, green, blue = np.moveaxis(scene.color.astype(float), -1, 0)
    inked = (red > 1.25 * green) & (blue > 0.85 * green)
    # The glaze leaves holes in the depth, so take in each mark's surroundings too.
    labels, count = ndimage.label(ndimage.binary_dilation(inked))
    lines = []
    for label in range(1, count + 1):
        points = scene.points[(labels == label) & (scene.depth > 0)]
        if len(points) >= 3:
            middle = np.median(points, axis=0)
            normal = normal_at(scene, middle)
            offsets = points[np.linalg.norm(points - middle, axis=1) < 0.06] - middle
            flat = offsets - np.outer(offsets @ normal, normal)
            axis = np.linalg.svd(flat, full_matrices=False)[2][0]
            along = flat @ axis
            lines.append(middle + np.outer((along.min() - RUN_UP, along.max() + RUN_UP), axis))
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
