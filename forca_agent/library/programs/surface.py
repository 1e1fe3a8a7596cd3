"""Find a plate by touch, then slide along it under a steady force."""

PRESS = 6.0
STROKE = 0.10


def run(robot):
    contact = robot.probe(direction=(0, 0, -1), distance=0.07, force=4.0)
    if not contact.touched:
        raise RuntimeError("There is no plate within 70 mm below the tool.")
    for tick in robot.servo(rate=100):
        slid = tick.position[0] - contact.position[0]
        if slid > STROKE or tick.time > 10:
            break
        tick.command(velocity=(0.03 if tick.time > 0.4 else 0, 0, 0), press=(0, 0, -PRESS))
    robot.move_by((0, 0, 0.03), max_force=20)
    return {"height": contact.position[2], "stiffness": contact.stiffness, "slid": slid}
