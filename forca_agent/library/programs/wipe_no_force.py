"""Wipe a vase by camera alone: the baseline for `--no-force`."""

import numpy as np
from forca import Pose
from library.wipe import find_marks, join

SQUASH = 0.003  # 6 N on a sponge of middling stiffness
DEEPER = 0.002  # on each further pass: marks that stay were not pressed enough
HOVER = 0.03
SPEED = 0.02
PACE = 0.008
SECONDS = 86
FRAGILE = 15


def terms(offsets):
    x, y = offsets[:, :2].T / 0.05
    return np.column_stack([x**i * y**j for i in range(5) for j in range(5 - i)])


def drape(scene, corners):
    """Close points along the path, on a smooth fit to the depth around it, and their normals."""
    along = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    steps = np.arange(0, along[-1], 0.001)
    path = np.column_stack([np.interp(steps, along, axis) for axis in corners.T])
    middle = path.mean(axis=0)
    cloud = scene.points[np.linalg.norm(scene.points - middle, axis=2) < 0.12]
    cloud = cloud[np.linalg.norm(cloud[:, None] - path[::5], axis=2).min(axis=1) < 0.02]
    fit = np.linalg.lstsq(terms(cloud - middle), cloud[:, 2])[0]
    path[:, 2], *beside = (terms(path + d - middle) @ fit for d in 1e-4 * np.eye(3)[[2, 0, 1]])
    normals = np.column_stack([*(path[:, 2] - beside), np.full(len(path), 1e-4)])
    return path, normals / np.linalg.norm(normals, axis=1, keepdims=True)


def trace(robot, path, normals):
    index = 0
    for tick in robot.servo():
        while index < len(path) and np.linalg.norm(path[index] - tick.position) < 0.003:
            index += 1
        if index == len(path):
            break
        offset = path[index] - tick.position
        turn = np.cross(normals[index], tick.pose.rotation[:, 2])
        speed = SPEED * max(0.2, 1 - np.linalg.norm(turn) / 0.18)  # lets the turning keep up
        tick.command(velocity=speed * offset / np.linalg.norm(offset), angular=2.5 * turn)


def run(robot):
    robot.limit(force=FRAGILE)
    home, passes = robot.pose, 0
    while lines := find_marks(scene := robot.observe()):
        path, normals = drape(scene, join(lines, min(np.vstack(lines), key=lambda point: point[0])))
        if robot.time + 0.001 * len(path) / PACE + 10 > SECONDS:
            raise RuntimeError(f"Marks remain after {passes} passes, with no time for another.")
        path -= (SQUASH + passes * DEEPER) * normals
        above = Pose.facing(path[0] + HOVER * normals[0], -normals[0], home.rotation[:, 0])
        robot.move_to(above.moved((0, 0, 0.04)))
        robot.move_to(above)
        robot.move_to(path[0], max_force=FRAGILE)
        trace(robot, path, normals)
        robot.move_by(HOVER * normals[-1], max_force=FRAGILE)
        robot.move_by((0, 0, 0.04))
        robot.move_to(home)
        passes += 1
    return {"passes": passes}
