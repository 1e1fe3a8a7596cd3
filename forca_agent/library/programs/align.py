"""Push boxes flush with a rack: on two spread fingers, so that an uneven load cannot turn them."""

import numpy as np
from forca import Pose, push_home

UP = np.array([0.0, 0.0, 1.0])
FINGER = 0.009  # half its width, along the push
HEIGHT = 0.015  # of the tip while it pushes: low, so that nothing tips
MARGIN = 0.012  # more than the camera's error


def survey(robot):
    """The rack's axes as rows (along it, into it, up), its front, and each box's points in them."""
    scene = robot.observe()
    seen = np.any([region.mask for region in scene.planes + scene.objects], axis=0)
    points, (red, _, blue) = scene.points[seen], scene.color[seen].astype(int).T
    rack, cardboard = points[blue > 2 * red], points[red > 1.5 * blue]
    if min(len(rack), len(cardboard)) < 500:
        raise RuntimeError("The camera sees no blue rack with cardboard boxes.")

    # The base's front is the straight edge, on the boxes' side, of the rack's low points.
    face = low = rack[rack[:, 2] < 0.028]
    for _ in range(4):
        into = np.append(np.linalg.eigh(np.cov(face[:, :2].T))[1][:, 0], 0)
        into *= np.sign(into @ (rack.mean(axis=0) - cardboard.mean(axis=0)))
        face = low[low @ into < np.percentile(low @ into, 10) + 0.012]
    axes = np.array([np.cross(into, UP), into, UP])

    cardboard = cardboard[np.argsort(cardboard @ axes[0])] @ axes.T
    boxes = np.split(cardboard, 1 + np.flatnonzero(np.diff(cardboard[:, 0]) > 0.008))
    return axes, np.median(face @ into), [box for box in boxes if len(box) > 300]


def measure(box):
    """The middle and the (width, depth) of the smallest rectangle round a box."""
    fits = []
    for angle in np.radians(np.arange(-44, 45)):
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        low, high = np.percentile(box[:, :2] @ turn, (1, 99), axis=0)
        fits.append((turn @ (low + high) / 2, high - low))
    return min(fits, key=lambda fit: fit[1].prod())


def stand_behind(robot, axes, box, over):
    """Lower the spread fingers behind a box, and return its depth."""
    middle, (width, depth) = measure(box)
    behind = np.array([middle[0], box[:, 1].min() - FINGER - MARGIN, HEIGHT]) @ axes
    opening = axes[0] * np.sign(axes[0] @ robot.pose.rotation[:, 0])
    robot.gripper.open(min(0.11, width - 0.03))
    robot.move_to(Pose.facing((*behind[:2], over), -UP, opening))
    robot.move_to(behind)
    return depth


def step_back(robot, into, over):
    robot.move_by(-0.01 * into)
    robot.move_by((over - HEIGHT) * UP)


def run(robot):
    axes, front, boxes = survey(robot)
    into, over = axes[1], np.vstack(boxes)[:, 2].max() + 0.03
    for box in boxes:
        home = front - stand_behind(robot, axes, box, over) - FINGER
        # The rack is stiff, so only the last stretch is slow and by touch.
        robot.move_by((home - MARGIN - robot.position @ into) * into, speed=0.03, max_force=20)
        push = push_home(robot, into, 2 * MARGIN, force=17)
        short = home - push.position @ into
        robot.note("pushed", ended=push.ended, short=short, turned=push.turned)
        step_back(robot, into, over)
        if push.ended != "stopped" or abs(short) > 0.008:
            raise RuntimeError(f"A box did not come to rest against the rack: {push}")
    return {"boxes": len(boxes)}
