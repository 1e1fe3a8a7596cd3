"""Find a red bottle and a blue bin, and carry the one into the other."""

import math

import numpy as np
from forca import aimed, look_at, pick, place, survey

RED, BLUE = 0, 2


def run(robot):
    things = [thing for scene in survey(robot) for thing in scene.things]
    bottle = max((t for t in things if is_coloured(t, RED)), key=lambda t: t.size[2])
    tub = max((t for t in things if is_coloured(t, BLUE)), key=lambda t: t.size[0])

    points = coloured_points(inspect(robot, tub.position, 0.75, 1.0), BLUE, tub.position)
    low, high = np.quantile(points, (0.01, 0.99), axis=0)
    floor = np.append((low + high)[:2] / 2, np.quantile(points[:, 2], 0.2))
    heading = robot.base.rotation[:, 0]

    scene = inspect(robot, bottle.position, 0.55, 0.6)
    seen = [t for t in scene.things if is_coloured(t, RED)]
    bottle = min(seen, key=lambda t: np.linalg.norm(t.position - bottle.position))
    held = pick(robot, bottle, force=25, lift=0.25)
    robot.move_to(aimed(np.add(floor, (0, 0, 0.45)), heading, math.pi / 2))
    spot = place(robot, held, floor, above=0.2)
    return {"mass": held.mass, "placed": spot}


def is_coloured(thing, channel):
    return thing.color[channel] > 1.8 * np.delete(thing.color, channel).max()


def coloured_points(scene, channel, near):
    colors = scene.color.astype(float)
    points = scene.points[
        colors[..., channel] > 1.8 * np.delete(colors, channel, axis=2).max(axis=2)
    ]
    return points[np.linalg.norm(points - near, axis=1) < 0.4]


def inspect(robot, point, distance, pitch):
    """Look down at `point` from the side of the room's middle."""
    outwards = np.array([*point[:2], 0.0]) / np.hypot(*point[:2])
    look_at(robot, point, distance, math.cos(pitch) * outwards - (0, 0, math.sin(pitch)))
    return robot.observe()
