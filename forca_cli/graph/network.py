"""Keeps a graph on this machine, and apart from every other graph on it."""

import os
import random
import socket
from collections.abc import MutableMapping

from forca_core.config import CellConfig
from forca_core.errors import BadInput
from forca_skills import topics
from forca_skills.settings import REMAPPINGS_VARIABLE
from forca_skills.share import share

PRIVATE_DOMAINS = range(40, 101)
"""Above 101, DDS's ports fall among the kernel's ephemeral ones."""
GRIPPER_PORTS = 21_000
OVERRIDING = (
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)


class Domain:
    """A DDS domain that no other forca uses, for as long as this object lives."""

    def __init__(self, *, private: bool, holder: str = "forca") -> None:
        """A graph for others to join takes ROS_DOMAIN_ID, where they will look for it."""
        wanted = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
        if not private and not (wanted.isdecimal() and int(wanted) <= 232):
            raise BadInput(f"ROS_DOMAIN_ID must be a number from 0 to 232, not {wanted!r}.")
        others = [number for number in PRIVATE_DOMAINS if str(number) != wanted]
        # The kernel frees an abstract socket's name however the process ends.
        self._lock = socket.socket(socket.AF_UNIX)
        for number in random.sample(others, len(others)) if private else [int(wanted)]:
            try:
                self._lock.bind(f"\0{holder}-domain-{number}")
            except OSError:
                continue
            self.number, self.gripper_port = number, GRIPPER_PORTS + number
            return
        self.release()
        taken = "every private DDS domain" if private else f"DDS domain {wanted}"
        raise BadInput(
            f"Another {holder} already uses {taken}. Stop it, or set another ROS_DOMAIN_ID."
        )

    def release(self) -> None:
        self._lock.close()


def join(
    environment: MutableMapping[str, str], cell: CellConfig, domain: Domain, *, images: bool = False
) -> None:
    """Change `environment` so that a process with it joins this graph, and no other."""
    environment["ROS_DOMAIN_ID"] = str(domain.number)
    rules = (f"{usual}:={own}" for usual, own in topics.remappings(cell).items())
    environment[REMAPPINGS_VARIABLE] = " ".join(rules)
    if cell.network != "loopback":
        return
    profile = share() / "config" / "dds" / ("loopback-images.xml" if images else "loopback.xml")
    # ROS's own LOCALHOST range still binds 0.0.0.0, and only Fast DDS reads the profile.
    environment["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
    environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    for name in OVERRIDING:
        environment.pop(name, None)
