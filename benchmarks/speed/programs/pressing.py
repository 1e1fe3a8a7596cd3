"""Press, and slide in circles."""

import math


def run(robot):
    for tick in robot.servo(rate=robot.memory.get("rate", 100)):
        turn = 0.5 * tick.time
        speed = 0.03 if tick.in_contact else 0.0
        tick.command(velocity=(speed * math.cos(turn), speed * math.sin(turn), 0), press=(0, 0, -6))
        if tick.time > robot.memory.get("seconds", 60):
            break
