"""The calls that look, plan and grasp. Large: among six more things."""

import numpy as np
from forca import look_at, pick, place
from library.stopwatch import Stopwatch

UP = np.array([0, 0, 1.0])


def red(scene):
    return max(scene.things, key=lambda t: t.color[0] / (np.sum(t.color) + 1))


def run(robot):
    timed = Stopwatch(robot)
    robot.wait(0.01)  # Or the rollout's own first look would answer.
    scene = timed("observe", robot.observe)
    timed("scene.points", lambda: scene.points)
    timed("scene.things", lambda: scene.things)
    thing = red(scene)
    rows, columns = np.nonzero(thing.mask)
    middle = columns[len(rows) // 2], rows[len(rows) // 2]
    timed("scene.point", lambda: scene.point(*middle))
    timed("scene.segment", lambda: scene.segment(point=middle))
    timed("clearance", lambda: robot.clearance(thing.position + 0.15 * UP))
    timed("look_at", lambda: look_at(robot, thing.position))
    thing = red(timed("observe('wrist'), as view", lambda: robot.observe("wrist")))
    grasp = timed("grasps", lambda: robot.grasps(thing))[0]
    robot.move_to(grasp.pose.moved(0.06 * UP))
    timed("gripper.open", lambda: robot.gripper.open(grasp.opening))
    robot.move_by(-0.06 * UP)
    timed("gripper.close", robot.gripper.close)
    timed("carry", lambda: robot.carry(thing))
    robot.move_by(0.005 * UP, max_force=20)
    timed("weigh", robot.weigh)
    if robot.memory["skills"]:
        robot.probe(-UP, 0.01)
        robot.gripper.open(grasp.opening)
        robot.move_by(0.06 * UP, max_force=20)
        held = timed("pick", lambda: pick(robot, thing))
        timed("place", lambda: place(robot, held, (*thing.position[:2], 0.0)))
    return timed.times
