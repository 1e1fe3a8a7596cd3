"""robosuite's half of `benchmarks/side_by_side.py`: its UR5e wipes, with nothing of forca's.

Each line of input is an order in JSON, and is answered by a line with what it cost.
"""

import gc
import json
import sys
import time
from typing import Any

import numpy as np
import robosuite

PRESS_DEPTH = 0.01
GAIN = 20.0
"""Of an action, for each metre to go. The stock controller reads 1 as 50 mm."""


def start_episode(env: Any) -> None:
    # Collected after the reset, the old renderer would take the new one's OpenGL context with it.
    env.sim._render_context_offscreen = None
    gc.collect()
    env.reset()


def towards_dirt(env: Any) -> np.ndarray:
    """The policy reads the true state, so that it costs next to nothing."""
    marker = next(m for m in env.model.mujoco_arena.markers if m not in env.wiped_markers)
    aim = env.sim.data.get_body_xpos(marker.root_body) - (0, 0, PRESS_DEPTH)
    offset = aim - env.sim.data.site_xpos[env.robots[0].eef_site_id["right"]]
    return np.append(np.clip(GAIN * offset, -0.3, 0.3), np.zeros(3))


def wipe(env: Any, seconds: float, images: list[bool], size: list[int]) -> dict[str, float]:
    """`images` says of each whether it has depth. They are spread evenly. Resets are not timed."""
    steps = round(seconds * env.control_freq)
    due = np.linspace(0, steps - 1, len(images)).astype(int)
    wall = cpu = 0.0
    touching, done = 0, True
    for step in range(steps):
        if done:
            start_episode(env)
        began = time.monotonic(), time.process_time()
        done = env.step(towards_dirt(env))[2]
        for index in np.flatnonzero(due == step):
            env.sim.render(*size, camera_name="agentview", depth=images[index])
        wall += time.monotonic() - began[0]
        cpu += time.process_time() - began[1]
        touching += env.sim.data.ncon > 0
    return {
        "seconds": steps / env.control_freq,
        "wall": wall,
        "cpu": cpu,
        "contact": touching / steps,
    }


def main() -> None:
    env = robosuite.make("Wipe", robots="UR5e", use_camera_obs=False, seed=0)
    for line in sys.stdin:
        print(json.dumps(wipe(env, **json.loads(line))), flush=True)
    env.close()


if __name__ == "__main__":
    main()
