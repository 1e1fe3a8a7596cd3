"""Push cartons flush with a rack: in short strokes, each at the end that sticks out further.

Two spread fingers square a carton only if its centre of mass lies between them. Where it does not,
the heavy end lags, and so gets the next stroke. Nothing can be pulled back: no stroke goes too deep.
"""

import math

import numpy as np
from forca import aimed, look_at, survey

UP = np.array([0.0, 0.0, 1.0])
FINGER = 0.059  # from the tip to each spread finger
INSET = 0.02  # of the outer finger from the carton's end
HEIGHT = 0.05  # of the push above the shelf: low, so that nothing tips
BACK = 0.35  # the camera has no depth nearer
BELOW = 0.1  # from higher up, the carton hides the shelf's edge
STROKE, STROKES = 0.04, 8
FLUSH, DEEPEST = 0.006, 0.012
SQUARE, SQUARE_ENOUGH = math.radians(2), math.radians(3.5)


def run(robot):
    scenes = survey(robot)
    rack, cartons = (np.vstack(each) for each in zip(*map(rack_and_cartons, scenes), strict=True))
    if min(len(rack), len(cartons)) < 200:
        raise RuntimeError("The camera saw no blue rack with yellow cartons.")
    middle = np.median(cartons, axis=0)
    into = np.append(np.linalg.eigh(np.cov(rack[:, :2].T))[1][:, 0], 0)
    into *= np.sign(into @ (middle - robot.base.position))
    look_at(robot, np.quantile(cartons, (0.02, 0.98), axis=0).mean(axis=0), 1.3, into)
    robot.gripper.open()

    edge, axes, cartons = look(robot, into)
    shelf = np.quantile(np.vstack(cartons)[:, 2], 0.01)
    spots = [edge + (0, carton[:, 1].mean(), shelf + HEIGHT) @ axes for carton in cartons]
    return {"left": [align(robot, spot, axes[0]) for spot in spots]}


def align(robot, spot, into):
    """Push the carton at `spot` on the shelf's edge. Returns how far out and askew it stays."""
    side = 1
    for stroke in range(STROKES + 1):
        robot.move_to(aimed(spot - BACK * into - BELOW * UP, into))
        edge, axes, cartons = look(robot, into)
        into, left, _ = axes
        carton = min(cartons, key=lambda points: abs(points[:, 1].mean() - (spot - edge) @ left))
        line, ends = front(carton[np.abs(carton[:, 2] - spot[2]) < HEIGHT])
        out, askew = -line(ends.mean()), -math.atan(line.coef[1])
        robot.note("carton", out=out, askew=math.degrees(askew))
        square = abs(askew) < SQUARE
        done = out < FLUSH and abs(askew) < SQUARE_ENOUGH
        if done or out < 0.002 - DEEPEST or stroke == STROKES:
            break
        side = side if square else np.sign(askew)
        outer = ends.mean() + side * (np.ptp(ends) / 2 - INSET)
        # Dragging the end outwards turns even a carton whose mass is right behind the finger.
        slant = 0.0 if square else np.clip(4 * askew, -0.6, 0.6)
        wanted = out if square else max(out, 0) + abs(askew) * np.ptp(ends) / 2
        reach = min(wanted, STROKE, out + DEEPEST)
        touch = edge + (line(outer), outer - side * FINGER, spot[2]) @ axes
        robot.move_to(aimed(touch - 0.025 * into, into))
        push(robot, into, slant * left, touch @ into, reach)
        robot.move_by(-0.05 * into, max_force=15)
    return {"out": out, "askew": askew}


def push(robot, into, aside, start, reach):
    """The robot is a spring and lags behind its command, so stop by where the tip really is."""
    for tick in robot.servo(rate=50):
        depth = tick.position @ into - start
        if depth >= reach or tick.force @ into > 15 or tick.time > 8:
            break
        tick.command(velocity=0.03 * (into + aside * (depth > 0)))


def look(robot, into):
    """A point on the floor under the rack's front, its axes (in, left, up), and cartons in those."""
    rack, cartons = rack_and_cartons(robot.observe())
    rough = np.array([into, np.cross(UP, into), UP])
    line, ends = front(rack @ rough.T)
    edge = (line(ends.mean()), ends.mean(), 0) @ rough
    into = (1, -line.coef[1], 0) @ rough / math.hypot(1, line.coef[1])
    axes = np.array([into, np.cross(UP, into), UP])
    cartons = (cartons - edge) @ axes.T
    cartons = cartons[cartons[:, 0] < 0.06]
    cartons = cartons[cartons[:, 1].argsort()]
    pieces = np.split(cartons, 1 + np.flatnonzero(np.diff(cartons[:, 1]) > 0.02))
    return edge, axes, [piece for piece in pieces if len(piece) > 200]


def front(points):
    """The near side of some points, as x for each y, and the y of its two ends."""
    x, y, _ = points.T
    strips = np.round(y / 0.02)
    middles = np.unique(strips)
    nearest = np.array([np.quantile(x[strips == strip], 0.1) for strip in middles])
    slope = np.median((nearest[4:] - nearest[:-4]) / (middles[4:] - middles[:-4])) / 0.02
    line = np.polynomial.Polynomial((np.median(nearest - slope * 0.02 * middles), slope))
    for within in (0.02, 0.01, 0.006):
        on = np.abs(x - line(y)) < within
        line = np.polynomial.Polynomial.fit(y[on], x[on], 1).convert()
    return line, np.quantile(y[on], (0.005, 0.995))


def rack_and_cartons(scene):
    red, green, blue = scene.color[::2, ::2].astype(float).transpose(2, 0, 1)
    points = scene.points[::2, ::2]
    seen = np.isfinite(points[..., 0])
    yellow = (green > 2.5 * blue) & (green > 0.75 * red)
    return points[seen & (blue > 2 * green)], points[seen & yellow]
