"""Insert a peg: aim by camera, feel for the hole in a spiral, and slide in giving way."""

import numpy as np
from forca import find_opening, insert_compliantly

UP = np.array([0.0, 0.0, 1.0])
DIAMETER, LENGTH, CLEARANCE = 0.016, 0.07, 0.0005  # from the instruction
GRIP = 0.033  # of the peg between the fingers
DEPTH = 0.028


def find_peg(scene):
    """The middle of the red peg's top."""
    red, green, _ = scene.color.astype(int).transpose(2, 0, 1)
    points = scene.points[(red > 3 * green + 20) & np.isfinite(scene.depth)]
    if len(points) < 30:
        raise RuntimeError("The camera sees no red peg.")
    top = np.percentile(points[:, 2], 93)
    side = points[points[:, 2] < top - 0.005].mean(axis=0)
    # The camera sees the near half, which lies on average pi/4 of a radius before the axis.
    away = (side - scene.camera.position)[:2]
    return np.append(side[:2] + away / np.linalg.norm(away) * DIAMETER * np.pi / 8, top)


def find_hole(scene):
    """The middle of the dark spot with bright metal all round it, at the metal's height."""
    brightness = scene.color.max(axis=2)
    steps = [(0, 8), (0, -8), (7, 0), (-7, 0), (6, 6), (6, -6), (-6, 6), (-6, -6)]
    around = np.min([np.roll(brightness, step, axis=(0, 1)) for step in steps], axis=0)
    cores = np.argwhere((brightness < 25) & (around > 100))
    if not len(cores):
        raise RuntimeError("The camera sees no hole in a bright block.")
    top, left = np.median(cores, axis=0).astype(int) - 9
    window = np.s_[top : top + 19, left : left + 19]
    dark = brightness[window] < 25
    row, column = np.argwhere(dark).mean(axis=0) + np.array([top, left])
    fx, fy, cx, cy = scene.intrinsics
    ray = scene.camera.rotation @ ((column - cx) / fx, (row - cy) / fy, 1)
    height = np.nanmedian(scene.points[window][~dark][:, 2])
    return scene.camera.position + ray * (height - scene.camera.position[2]) / ray[2]


def sight(robot, looks=3):
    scenes = [robot.observe() for _ in range(looks)]
    return [np.mean([find(scene) for scene in scenes], axis=0) for find in (find_peg, find_hole)]


def reach_for(robot, peg):
    robot.gripper.open(0.04)
    robot.move_to(peg + 0.03 * UP)
    robot.move_to(peg - GRIP * UP)


def carry_over(robot, hole):
    """Bring the peg's end to 10 mm above the hole."""
    above = hole + (LENGTH - GRIP + 0.01) * UP
    robot.move_to((*robot.position[:2], above[2] + 0.01))
    robot.move_to(above + 0.01 * UP)
    robot.move_to(above)


def run(robot):
    peg, hole = sight(robot)
    reach_for(robot, peg)
    # Off centre, a firm grip would load the arm against the holder: grip lightly until it is out.
    if not robot.gripper.close(force=6, speed=0.02).holding:
        raise RuntimeError("The fingers closed on nothing.")
    insert_compliantly(robot, UP, 0.02)
    robot.gripper.close(force=40)
    carry_over(robot, hole)

    top = robot.probe(-UP, 0.02, speed=0.003)
    if top.touched and find_opening(robot, -UP, 0.008, 0.7 * CLEARANCE) is None:
        raise RuntimeError("There is no hole within 8 mm of where the camera sees it.")
    surface = top.position[2] if top.touched else hole[2] + LENGTH - GRIP
    robot.note("hole found", camera_error=np.linalg.norm((robot.position - hole)[:2]))

    insertion = insert_compliantly(robot, -UP, DEPTH - (surface - robot.position[2]))
    depth = surface - robot.position[2]
    if depth < DEPTH - 0.005:
        raise RuntimeError(f"The peg stuck at a depth of {depth:.4f} m: {insertion}")
    robot.gripper.open(0.04)
    robot.move_by(0.05 * UP)
    return {"depth": depth}
