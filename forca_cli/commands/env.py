"""`forca env`: shell lines with which `ros2`, and any node of yours, find forca."""

import os
import shlex
import sys
import sysconfig
from argparse import Namespace
from pathlib import Path

import forca_cli
from forca_cli.graph import interfaces


def main(args: Namespace) -> int:
    interfaces.activate()
    own = {
        "AMENT_PREFIX_PATH": [sys.prefix],
        "PYTHONPATH": [str(Path(forca_cli.__file__).parents[1]), sysconfig.get_path("purelib")],
        "LD_LIBRARY_PATH": [],
    }
    for variable, folders in own.items():
        entries = dict.fromkeys(
            filter(None, [*os.environ.get(variable, "").split(os.pathsep), *folders])
        )
        print(f"export {variable}={shlex.quote(os.pathsep.join(entries))}")
    return 0
