"""The calls that sense, move and touch, over a plate. Large: further, faster, or more points."""

import numpy as np
from forca import (
    Impact,
    find_opening,
    fit_bar,
    fit_edge,
    fit_plane,
    follow,
    insert_compliantly,
    locate_contact,
    move_compliantly,
    move_until,
    probe_points,
    push_home,
)
from library.stopwatch import Stopwatch

X, UP = np.array([1.0, 0, 0]), np.array([0, 0, 1.0])
STATES = ("time", "position", "pose", "force", "torque", "thrust", "base", "precision")


def run(robot):
    timed, large = Stopwatch(robot), robot.memory["large"]
    far, words = (0.08, 200) if large else (0.005, 1)
    for name in (*STATES, "wrist_camera"):
        timed(name, lambda name=name: getattr(robot, name), 20)
    timed("gripper.width, .holding", lambda: robot.gripper.width, 20)
    timed("note", lambda: robot.note("word " * words, values=list(range(words))), 20)
    timed("print", lambda: print("word " * words), 20)
    timed("score", lambda: robot.score(1.0), 20)
    timed("wait", lambda: robot.wait(1.0 if large else 0.01))
    timed("zero", robot.zero)
    home = robot.pose
    timed("move_by", lambda: robot.move_by(far * UP))
    timed("strike", lambda: robot.strike(UP, 0.5 if large else 0.08, far))
    timed("move_to", lambda: robot.move_to(home))
    timed("limit", lambda: robot.limit(force=25))
    robot.probe(-UP, 0.06)
    robot.move_by((0.02 if large else 0.002) * UP, max_force=20)
    timed("probe", lambda: robot.probe(-UP, 0.06))
    loop = robot.servo(rate=500 if large else 100)
    timed("servo, to the first tick", lambda: next(loop))
    timed("servo, a tick with press", lambda: next(loop).command(press=-5 * UP), 100)
    loop.close()
    if robot.memory["skills"]:
        contact_skills(robot, timed, far / 2, 3000 if large else 9)
    return timed.times


def contact_skills(robot, timed, far, count):
    timed("locate_contact", lambda: locate_contact(robot))
    timed("find_opening", lambda: find_opening(robot, -UP, far / 4, far / 8))
    timed("follow", lambda: follow(robot, [robot.position, robot.position + far * X], lift=0.01))
    starts = robot.position + np.outer(np.linspace(0, far, 6 if count > 9 else 1), X)
    timed("probe_points", lambda: probe_points(robot, starts, -UP, 0.03))
    timed("move_until", lambda: move_until(robot, Impact(), UP, far))
    timed("move_compliantly", lambda: move_compliantly(robot, UP, far))
    timed("insert_compliantly", lambda: insert_compliantly(robot, -UP, far))
    timed("push_home", lambda: push_home(robot, -X, far))
    u, v = np.random.default_rng(0).uniform(0, 0.1, (2, count))
    face, side = np.column_stack([u, v, 0 * u]), np.column_stack([u, 0 * u, -v])
    bar = np.column_stack([u, 0.01 * np.cos(50 * v), 0.01 * np.sin(50 * v)])
    timed("fit_plane", lambda: fit_plane(face))
    timed("fit_edge", lambda: fit_edge(face, side))
    timed("fit_bar", lambda: fit_bar(bar))
