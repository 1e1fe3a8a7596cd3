"""Knock an object onto a band. A slide grows with the speed squared; each miss tells by how much."""

import numpy as np

FIRST_GUESS = 0.55  # metres of slide per (m/s)²
BALL_RADIUS = 0.005
RUN_UP = 0.12


def look(robot):
    """The board's height and colour, the points of the object's top, and those of the band."""
    scene = robot.observe()
    board = max(
        (p for p in scene.planes if p.normal[2] > 0.95 and p.size[0] > 0.3),
        key=lambda p: p.position[2],
    )
    height = scene.points[..., 2] - board.position[2]
    red, green, blue = np.moveaxis(scene.color.astype(float), 2, 0)
    band = scene.points[(green > 1.5 * red) & (green > 1.5 * blue) & (np.abs(height) < 0.01)]
    things = [
        t for t in scene.objects + scene.planes if 0.008 < t.position[2] - board.position[2] < 0.05
    ]
    if not things or len(band) < 200:
        return board, None, band
    thing = max(things, key=lambda t: len(t.points))
    near = np.linalg.norm(scene.points[..., :2] - thing.position[:2], axis=2) < 0.06
    points = scene.points[near & (height > 0.008) & (height < 0.06)]
    return board, points[points[:, 2] > np.percentile(points[:, 2], 90) - 0.004], band


def extent(points, direction):
    low, high = np.percentile(points @ direction, (2, 98))
    return (low + high) / 2, (high - low) / 2


def run(robot):
    board, top, band = look(robot)
    if top is None:
        raise RuntimeError("The camera does not see both the object and the band.")
    across = np.r_[
        np.linalg.svd(band[:, :2] - band[:, :2].mean(axis=0), full_matrices=False)[2][0], 0
    ]
    along = np.cross((0, 0, 1), across)
    along *= np.sign((band.mean(axis=0) - top.mean(axis=0)) @ along)
    (start, radius), (side, _) = extent(top, along), extent(top, across)
    target = extent(band, along)[0]

    # What was learnt holds for one kind of object on one kind of board.
    kind = f"{'large' if radius > 0.02 else 'small'} on {'pale' if np.ptp(board.color) < 30 else 'coloured'}"
    slides = robot.memory.get(kind, [])
    speed = min(1.0, np.sqrt((target - start) / np.median(slides[-3:] or FIRST_GUESS)))

    home = robot.pose
    run_up = max(RUN_UP, speed**2 / 12 + 0.055 * speed)
    behind = along * (start - radius - BALL_RADIUS - run_up) + across * side
    behind[2] = (top[:, 2].mean() + board.position[2]) / 2 - BALL_RADIUS
    robot.move_to(behind + np.array([0, 0, 0.06]))
    robot.move_to(behind)
    blow = robot.strike(along, speed, run_up)
    robot.move_by((0, 0, 0.08))
    robot.move_to(home)

    top = look(robot)[1]
    slid = 0.55 if top is None else extent(top, along)[0] - start  # Out of sight: off the board.
    miss = start + slid - target
    robot.note("struck", speed=blow.speed, impulse=blow.impulse, slid=slid, miss=miss)
    if slid < 0.01:
        raise RuntimeError("The strike missed the object.")
    robot.memory[kind] = [*slides, slid / speed**2]
    if abs(miss) > 0.014:
        raise RuntimeError(f"It stopped {miss * 1000:+.0f} mm from the middle of the band.")
    return {"miss": miss, "speed": speed}
