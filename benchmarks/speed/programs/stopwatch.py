"""For the programs here, as a library entry."""

import time


class Stopwatch:
    def __init__(self, robot):
        self._robot, self.times = robot, {}

    def __call__(self, name, call, repeats=1):
        """Notes the seconds of one call: on the wall, and the robot's."""
        robot, wall = self._robot.time, time.perf_counter()
        for _ in range(repeats):
            result = call()
        wall = time.perf_counter() - wall
        self.times[name] = (wall / repeats, (self._robot.time - robot) / repeats)
        return result
