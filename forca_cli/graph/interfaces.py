"""Builds `forca_msgs` on first use, into a cache, unless a sourced workspace already has it."""

import ctypes
import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
from importlib.machinery import PathFinder
from pathlib import Path

import numpy as np

from forca_core.errors import BadInput, cancelled
from forca_skills.share import share

SYSTEM_PACKAGES = {"cmake": "cmake", "make": "make", "g++": "g++"}
STAND_INS = ("tf2_msgs", "ur_dashboard_msgs", "controller_manager_msgs")
"""PyPI lacks these. What forca needs of each is built only into the cache, and only where the real
one is absent, so it cannot shadow it."""
SITE_PACKAGES = (
    Path("lib") / f"python{sys.version_info.major}.{sys.version_info.minor}" / "site-packages"
)


def activate(cancel: threading.Event | None = None) -> None:
    """Make the messages importable here, and in every process started from here."""
    if not _origin("rclpy"):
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


def _origin(package: str) -> str | None:
    spec = PathFinder.find_spec(package)
    return spec.origin if spec else None


def _installed(package: str) -> bool:
    origin = _origin(package)
    return origin is not None and not Path(origin).is_relative_to(_cache())


def _built(packages: list[str], cancel: threading.Event) -> Path:
    digest = hashlib.sha256(
        repr((packages, sys.version, np.__version__, _origin("rclpy"))).encode()
    )
    for file in sorted(file for package in packages for file in _source(package).rglob("*.*")):
        digest.update(file.name.encode() + file.read_bytes())
    prefix = _cache() / f"msgs-{digest.hexdigest()[:16]}"
    if (prefix / "built").exists():
        return prefix
    _require_tools()
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "built").exists():
            print(
                f"Building {', '.join(packages)}. This happens once, and takes a minute.",
                file=sys.stderr,
            )
            for package in packages:
                _build(package, prefix, cancel)
            (prefix / "built").touch()
    return prefix


def _require_tools() -> None:
    missing = [package for tool, package in SYSTEM_PACKAGES.items() if not shutil.which(tool)]
    if not (Path(sysconfig.get_path("include")) / "Python.h").exists():
        missing.append("python3-dev")
    if missing:
        raise BadInput(
            f"Building the ROS messages needs more tools. Run: sudo apt-get install {' '.join(missing)}"
        )


def _build(package: str, prefix: Path, cancel: threading.Event) -> None:
    ros = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    if Path(_origin("rclpy") or "").is_relative_to(sys.prefix):
        ros.insert(0, sys.prefix)
    prefixes = os.pathsep.join(filter(None, ros))
    environment = os.environ | {"AMENT_PREFIX_PATH": prefixes, "CMAKE_PREFIX_PATH": prefixes}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        source = _source(package)
        if package in STAND_INS:
            source = _as_package(source, Path(scratch) / "source")
        options = {
            "CMAKE_INSTALL_PREFIX": prefix,
            "CMAKE_INSTALL_RPATH": "$ORIGIN",
            "CMAKE_PROJECT_INCLUDE": share() / "config" / "wheels.cmake",
            "FORCA_PYTHON_INCLUDES": f"{sysconfig.get_path('include')};{np.get_include()}",
            "FORCA_PYTHON_ONLY": not any(
                Path(folder, "share", "rclcpp").is_dir() for folder in ros
            ),
            "Python3_EXECUTABLE": sys.executable,
            "PYTHON_INSTALL_DIR": SITE_PACKAGES,
            "BUILD_TESTING": "OFF",
        }
        build = f"{scratch}/build"
        for command in (
            [
                "cmake",
                "-S",
                str(source),
                "-B",
                build,
                *(f"-D{name}={value}" for name, value in options.items()),
            ],
            [
                "cmake",
                "--build",
                build,
                "--target",
                "install",
                "--parallel",
                str(os.cpu_count() or 1),
            ],
        ):
            log = Path(scratch) / "log"
            with log.open("w") as output:
                step = subprocess.Popen(
                    command, env=environment, stdout=output, stderr=output, process_group=0
                )
            try:
                while step.poll() is None:
                    if cancel.wait(0.1):
                        raise cancelled()
            finally:
                if step.poll() is None:
                    os.killpg(step.pid, signal.SIGKILL)
                    step.wait()
            if step.returncode:
                raise BadInput(f"{package} could not be built:\n{log.read_text()[-3000:]}")


def _source(package: str) -> Path:
    return (
        share() / "config" / "interfaces" / package if package in STAND_INS else share() / package
    )


def _as_package(definitions: Path, folder: Path) -> Path:
    """With the build files of `forca_msgs`, which needs no `lifecycle_msgs` itself."""
    shutil.copytree(definitions, folder)
    for name in ("CMakeLists.txt", "package.xml"):
        text = (share() / "forca_msgs" / name).read_text().replace("forca_msgs", definitions.name)
        text = text.replace("DEPENDENCIES", "DEPENDENCIES lifecycle_msgs")
        text = text.replace("file(GLOB", "find_package(lifecycle_msgs REQUIRED)\nfile(GLOB")
        (folder / name).write_text(text)
    return folder
