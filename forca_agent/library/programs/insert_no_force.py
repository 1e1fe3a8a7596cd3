"""Insert a peg by camera alone: the baseline for `--no-force`."""

from library.insert import DEPTH, UP, carry_over, reach_for, sight

GRIP = 6  # N on each finger: the peg slips before the guard stops, and may yet topple in


def run(robot):
    peg, hole = sight(robot)
    reach_for(robot, peg)
    robot.gripper.close(force=GRIP, speed=0.02)
    robot.move_by(0.02 * UP, speed=0.01, max_force=30)
    carry_over(robot, hole)
    robot.move_by(-(0.01 + DEPTH) * UP, speed=0.005, max_force=30)
    robot.gripper.open(0.04)
    robot.move_by(0.07 * UP, max_force=30)
