"""Builds one package of ROS messages with CMake, for wheels and sourced installs alike."""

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


def origin_of(package: str) -> str | None:
    spec = PathFinder.find_spec(package)
    return spec.origin if spec else None


def require_tools() -> None:
    missing = [package for tool, package in SYSTEM_PACKAGES.items() if not shutil.which(tool)]
    if not (Path(sysconfig.get_path("include")) / "Python.h").exists():
        missing.append("python3-dev")
    if missing:
        raise BadInput(
            f"Building the ROS messages needs more tools. Run: sudo apt-get install {' '.join(missing)}"
        )


def build(package: str, prefix: Path, cancel: threading.Event) -> None:
    ros = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    if Path(origin_of("rclpy") or "").is_relative_to(sys.prefix):
        ros.insert(0, sys.prefix)
    prefixes = os.pathsep.join(filter(None, ros))
    environment = os.environ | {"AMENT_PREFIX_PATH": prefixes, "CMAKE_PREFIX_PATH": prefixes}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        source = source_of(package)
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
        folder, log = f"{scratch}/build", Path(scratch) / "log"
        defines = [f"-D{name}={value}" for name, value in options.items()]
        cores = str(os.cpu_count() or 1)
        for command in (
            ["cmake", "-S", str(source), "-B", folder, *defines],
            ["cmake", "--build", folder, "--target", "install", "--parallel", cores],
        ):
            if _run(command, environment, log, cancel):
                raise BadInput(f"{package} could not be built:\n{log.read_text()[-3000:]}")


def _run(
    command: list[str], environment: dict[str, str], log: Path, cancel: threading.Event
) -> int:
    """Its exit status. A cancel also ends the compilers that it has started."""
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
    return step.returncode


def source_of(package: str) -> Path:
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
