"""Lift: pick up the red cube."""

from forca import pick


def run(robot):
    things = robot.observe().things
    cube = max(things, key=lambda thing: thing.color[0] / (1 + thing.color[1:].sum()))
    held = pick(robot, cube, lift=0.06)
    return {"mass": held.mass, "width": held.width}
