"""Ferry bottles and baskets across a hall in few trips, having learnt what the rotors can lift.

Every plan begins with one bottle in one basket. Lifting the bottle, and then the basket, gives two
points on the line from mass to thrust, and so the limit.
"""

import math

import numpy as np
from forca import aimed, look_at, pick, place, survey

RED, GREEN, BLUE = range(3)
UP = np.array([0.0, 0.0, 1.0])
MOST_THRUST = 0.9
USABLE = 0.95  # of the estimated limit, which is up to 13% under the true one
LIFT = 0.27  # over the other things
BESIDE = 0.075  # from a handle to a bottle: room for the fingers on either


def run(robot):
    scenes = survey(robot)
    goal, source = (np.vstack([coloured(s, channel) for s in scenes]) for channel in (GREEN, BLUE))
    there, spots = landing_spots(robot, middle(goal))
    here = outwards(middle(source))
    look(robot, middle(source), here, 1.3, 0.6)
    seen = robot.observe()
    bottles, baskets = (clusters(coloured(seen, channel)) for channel in (RED, BLUE))
    if (len(bottles), len(baskets)) != (3, 2):
        raise RuntimeError(f"The camera shows {len(bottles)} bottles and {len(baskets)} baskets.")

    room, limit = 1, None
    for basket in baskets:
        handle, along, floor = measure(robot, basket, here)
        for side in (1, -1)[: min(room, len(bottles))]:
            bottles.sort(key=lambda bottle: -np.linalg.norm(bottle - basket))
            held = lift(robot, bottles.pop(), RED, here)
            one = held.mass, thrust(robot)
            across = np.cross(along, UP)
            set_down(robot, held, (*(handle + side * BESIDE * across)[:2], floor), along)
        held = lift(robot, basket, BLUE, along)
        if limit is None:
            limit = payload_limit(one, (held.mass, thrust(robot)))
            room = 2 if held.mass + one[0] < USABLE * limit else 1
            robot.note("weighed", bottle=one[0], loaded_basket=held.mass, limit=limit)
        set_down(robot, held, spots.pop(0), there)
    for bottle in bottles:
        set_down(robot, lift(robot, bottle, RED, here), spots.pop(0), there)
    return {"limit": limit, "bottles_per_basket": room}


def payload_limit(light, heavy):
    """From two (mass, thrust). It errs low, since one bottle hangs off centre in a basket."""
    return heavy[0] + (MOST_THRUST - heavy[1]) * (heavy[0] - light[0]) / (heavy[1] - light[1])


def thrust(robot):
    robot.wait(0.5)
    readings, until = [], robot.time + 1.0
    while robot.time < until:
        readings.append(robot.thrust)
    return float(np.mean(readings))


def landing_spots(robot, table):
    """The heading towards the table, and three spots on its near half."""
    look(robot, table, outwards(table), 1.2, 0.7)
    points = coloured(robot.observe(), GREEN)
    _, axes = np.linalg.eigh(np.cov(points[:, :2].T))
    heading = np.append(axes[:, 0], 0) * np.sign(axes[:, 0] @ table[:2])
    centre = np.append(middle(points)[:2], np.median(points[:, 2]))
    across = np.cross(heading, UP)
    depth, width = (np.ptp(np.quantile(points @ axis, (0.01, 0.99))) for axis in (heading, across))
    return heading, [centre - depth / 6 * heading + k * width / 3.3 * across for k in (-1, 1, 0)]


def measure(robot, basket, heading):
    """The middle of a basket's handle, the handle's direction, and the height of the basket's floor."""
    look(robot, basket, heading, 0.6, 1.1)
    points = coloured(robot.observe(), BLUE)
    points = points[np.linalg.norm(points - basket, axis=1) < 0.24]
    bar = points[points[:, 2] > np.quantile(points[:, 2], 0.99) - 0.008]
    along = np.append(np.linalg.eigh(np.cov(bar[:, :2].T))[1][:, 1], 0)
    return middle(bar), along * np.sign(along @ heading), np.quantile(points[:, 2], 0.2)


def lift(robot, near, channel, heading):
    look(robot, near, heading, 0.6, 1.1)
    things = [t for t in robot.observe().things if is_coloured(t.color, channel)]
    things = [t for t in things if math.dist(t.position[:2], near[:2]) < 0.12]
    if not things:
        raise RuntimeError(f"What stood at {near} is no longer there.")
    return pick(robot, max(things, key=lambda t: t.size.prod()), force=40, lift=LIFT)


def set_down(robot, held, spot, heading):
    over = aimed(np.add(spot, LIFT * UP), heading, math.pi / 2)
    robot.move_to(over.moved(-over.rotation @ held.foot))
    place(robot, held, spot, above=LIFT)


def look(robot, point, heading, distance, pitch):
    look_at(robot, point, distance, math.cos(pitch) * heading - math.sin(pitch) * UP)


def is_coloured(color, channel):
    return color[..., channel] > 2.0 * np.delete(color, channel, axis=-1).max(axis=-1)


def coloured(scene, channel):
    points = scene.points[::2, ::2][is_coloured(scene.color[::2, ::2].astype(float), channel)]
    return points[np.isfinite(points[:, 0])]


def clusters(points):
    """The middles of things that stand in a row."""
    offsets = points[:, :2] @ np.linalg.eigh(np.cov(points[:, :2].T))[1][:, 1]
    order = offsets.argsort()
    pieces = np.split(points[order], 1 + np.flatnonzero(np.diff(offsets[order]) > 0.025))
    return [middle(piece) for piece in pieces if len(piece) > 40]


def middle(points):
    return np.quantile(points, (0.01, 0.99), axis=0).mean(axis=0)


def outwards(point):
    return np.append(point[:2], 0) / np.hypot(*point[:2])
