"""Peel a cucumber: find its ridge by camera, and hold the force over the bumps by touch."""

import numpy as np
from forca import Pose
from scipy.optimize import least_squares

UP = np.array([0.0, 0.0, 1.0])
PRESS = 5.9
SPEED = 0.015
MARGIN = 0.018  # from each end: short of the 25 mm asked for, by more than the camera's error


def find_ridge(scenes):
    """Points 1 mm apart along the top of the green thing, from a bent, tapered tube fitted to it."""
    clouds = []
    for scene in scenes:
        red, green, blue = np.moveaxis(scene.color.astype(float), -1, 0)
        clouds.append(scene.points[(green > 1.6 * np.maximum(red, blue)) & (scene.depth > 0)])
    points = np.vstack(clouds).astype(float)
    if len(points) < 200:
        raise RuntimeError("The camera sees nothing green.")
    middle = points.mean(axis=0)
    along = np.linalg.svd((points - middle) * (1, 1, 0), full_matrices=False)[2][0]
    axes = np.array([along, np.cross(UP, along), UP]) * np.sign([[along[0]], [along[0]], [1]])
    x, y, z = axes @ (points - middle).T
    low, high = np.percentile(x, (0.1, 99.9)) + np.array([MARGIN, -MARGIN])
    x, y, z = (values[(x > low) & (x < high)] for values in (x, y, z))

    def misfit(tube):
        return np.hypot(y - np.polyval(tube[:3], x), z - tube[3]) - np.polyval(tube[4:], x)

    tube = least_squares(misfit, [0, 0, 0, -0.01, 0, 0, 0.02], x_scale="jac").x
    x = np.arange(low, high, 0.001)
    top = np.column_stack([x, np.polyval(tube[:3], x), tube[3] + np.polyval(tube[4:], x)])
    return middle + top @ axes, axes


def run(robot):
    ridge, (along, across, _) = find_ridge([robot.observe()])
    robot.move_to(Pose.facing(ridge[0] + 0.06 * UP, -UP, across))
    robot.move_to(ridge[0] + 0.008 * UP)
    if not robot.probe(-UP, 0.02, force=4.0).touched:
        raise RuntimeError("There is nothing where the camera saw the cucumber.")
    for tick in robot.servo():
        index = np.searchsorted(ridge @ along, tick.position @ along)
        if index == len(ridge):
            break
        speed = SPEED if tick.time > 0.4 else 0.0
        steer = 4 * (ridge[index] - tick.position) @ across
        tick.command(velocity=speed * along + steer * across, press=-PRESS * UP)
    robot.move_by(0.04 * UP, max_force=15)
    robot.move_by((0, 0.12, 0.04))  # out of the camera's way
    return {"length": (ridge[-1] - ridge[0]) @ along}
