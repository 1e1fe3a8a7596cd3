"""The MuJoCo twin: the three devices, and for each task a scene with its scorer."""

import os

# MuJoCo reads this on import. Its own default needs a screen.
os.environ.setdefault("MUJOCO_GL", "egl")
