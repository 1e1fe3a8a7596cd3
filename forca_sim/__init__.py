"""The MuJoCo twin: each robot with its gripper and cameras, and for each task a scene with its scorer."""

import os

# MuJoCo reads this on import. Its own default needs a screen.
os.environ.setdefault("MUJOCO_GL", "egl")
