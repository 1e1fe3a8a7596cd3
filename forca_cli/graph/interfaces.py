"""Finds `forca_msgs`: in a sourced workspace, or else in a cache that is filled on first use."""

import ctypes
import fcntl
import hashlib
import os
import sys
import threading
from pathlib import Path

import numpy as np

from forca_cli.graph.interface_build import (
    SITE_PACKAGES,
    STAND_INS,
    build,
    origin_of,
    require_tools,
    source_of,
)
from forca_core.errors import BadInput


def activate(cancel: threading.Event | None = None) -> None:
    """Make the messages importable here, and in every process started from here."""
    if not origin_of("rclpy"):
        raise BadInput(
            "ROS 2 is missing. Source ROS 2 Jazzy, or install forca with its dependencies."
        )
    # Two builds, so that a change to our own messages leaves the others as they are.
    for group in (STAND_INS, ("forca_msgs",)):
        if missing := [name for name in group if not _installed(name)]:
            _use(_built(missing, cancel or threading.Event()))


def _use(prefix: Path) -> None:
    for variable, folder in (
        ("AMENT_PREFIX_PATH", prefix),
        ("LD_LIBRARY_PATH", prefix / "lib"),
        ("PYTHONPATH", prefix / SITE_PACKAGES),
    ):
        os.environ[variable] = os.pathsep.join(
            filter(None, (str(folder), os.environ.get(variable)))
        )
    sys.path.insert(0, str(prefix / SITE_PACKAGES))
    # This process has already read LD_LIBRARY_PATH, but ROS also finds a library that is loaded.
    for library in sorted((prefix / "lib").glob("lib*.so")):
        ctypes.CDLL(str(library))


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "forca"


def _installed(package: str) -> bool:
    origin = origin_of(package)
    return origin is not None and not Path(origin).is_relative_to(_cache())


def _built(packages: list[str], cancel: threading.Event) -> Path:
    digest = hashlib.sha256(
        repr((packages, sys.version, np.__version__, origin_of("rclpy"))).encode()
    )
    for file in sorted(file for package in packages for file in source_of(package).rglob("*.*")):
        digest.update(file.name.encode() + file.read_bytes())
    prefix = _cache() / f"msgs-{digest.hexdigest()[:16]}"
    if (prefix / "built").exists():
        return prefix
    require_tools()
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "built").exists():
            print(
                f"Building {', '.join(packages)}. This happens once, and takes a minute.",
                file=sys.stderr,
            )
            for package in packages:
                build(package, prefix, cancel)
            (prefix / "built").touch()
    return prefix
