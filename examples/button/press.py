from forca import Robot


def run(robot: Robot):
    things = robot.observe().things
    button = max(things, key=lambda thing: thing.color[0] - thing.color[1])
    robot.move_to((*button.position[:2], button.top + 0.01))
    top = robot.probe((0, 0, -1), 0.03, force=2.0).position
    for tick in robot.servo():
        if tick.force[2] < -7.0:
            break
        tick.command(velocity=(0, 0, -0.002))
    travel = top[2] - robot.position[2]
    robot.move_by((0, 0, 0.03))
    return {"travel": travel}
