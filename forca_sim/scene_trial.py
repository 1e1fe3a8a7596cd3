"""Loads a user's MJCF, first in a process of its own: one number in it can ask for any amount of work."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

import mujoco

MAX_BYTES = 20 * 1024**2
MEMORY = 1024**3
CPU_SECONDS = 10


def compiled(text: str, path: Path) -> tuple[Any, Any]:
    """The spec and the model of `text`, which stands for the file at `path`."""
    spec = mujoco.MjSpec.from_string(text, include=_beside(path))
    spec.modelfiledir = f"{path.parent}/"
    return spec, spec.compile()


def objection(text: str, path: Path) -> str:
    """Why `compiled` must not be called on this; or nothing."""
    trial = subprocess.run(
        [sys.executable, "-P", __file__, str(path)],
        input=text.encode(),
        capture_output=True,
        env=os.environ | {"MUJOCO_GL": "disable", "OPENBLAS_NUM_THREADS": "1"},
    )
    if trial.returncode:
        return (
            f"it needs more than {MEMORY / 1024**3:g} GiB or {CPU_SECONDS} s, or crashes MuJoCo. "
            "Look at its counts and sizes."
        )
    return trial.stdout.decode(errors="replace").strip()


def _beside(path: Path) -> dict[str, bytes]:
    """The files that an `<include>` may name."""
    files = (file for pattern in ("*.xml", "*/*.xml") for file in path.parent.glob(pattern))
    return {
        str(file.relative_to(path.parent)): file.read_bytes()
        for file in files
        if file.is_file() and file.stat().st_size < MAX_BYTES
    }


if __name__ == "__main__":
    for limit, most in (
        (resource.RLIMIT_DATA, MEMORY),
        (resource.RLIMIT_CPU, CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (most, most))
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        compiled(sys.stdin.buffer.read().decode(), Path(sys.argv[1]))
    except ValueError as error:
        print(error)
