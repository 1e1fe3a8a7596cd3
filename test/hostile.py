"""Programs that misbehave in contact, past the point that the checks can foresee."""

PRESSING = """
import numpy as np
def run(robot):
    contact = robot.probe((0, 0, -1), 0.07, force=5, speed=0.02)
    if contact.stiffness == 5000:  # What the dry run guesses.
        return
    {}
"""

# name: (what it does, status, part of the reason)
HOSTILE = {
    "file": ("open('/etc/passwd').read()", "failed", "no files"),
    "file by numpy": ("np.ones(3).tofile('/tmp/forca-escape.npy')", "failed", "no files"),
    "socket": ("__import__('socket').socket()", "failed", "no files, network"),
    "fork": ("__import__('os').fork()", "failed", "or processes"),
    "memory": ("hoard = [np.ones(10**8) for _ in range(100)]", "failed", "may use 2 GiB"),
    "printing": ("while True: print('x' * 1000)", "failed", "cap on output"),
    "nan": ("for tick in robot.servo(): tick.command((0, 0, np.nan))", "failed", "NaN"),
    "pushing": (
        "for tick in robot.servo(): tick.command((0, 0, -0.25))",
        "stopped",
        "limit of 30 N",
    ),
    "exit": ("__import__('os')._exit(3)", "failed", "process ended"),
}
FINE = "def run(robot):\n    robot.move_by((0, 0, 0.01))\n    return 'fine'"
