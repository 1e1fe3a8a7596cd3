"""Keeps a graph apart from every other, and on this machine unless its cell says `open`."""

import os
import random
import socket
from collections.abc import MutableMapping
from pathlib import Path
from typing import NamedTuple, Self

from forca_agent.nodes.link import Part
from forca_cli.graph.shared_memory import sweep
from forca_core.config import CellConfig
from forca_core.errors import BadInput
from forca_skills import topics
from forca_skills.settings import REMAPPINGS_VARIABLE
from forca_skills.share import share

PRIVATE_DOMAINS = range(40, 101)
"""Above 101, DDS's ports fall among the kernel's ephemeral ones."""
GRIPPER_PORTS = 21_000
PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
OVERRIDING = (
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)


def named_domain() -> str:
    return os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"


def checked_domain() -> str:
    if not ((number := named_domain()).isdecimal() and int(number) <= 232):
        raise BadInput(f"ROS_DOMAIN_ID must be a number from 0 to 232, not {number!r}.")
    return number


class Visited(NamedTuple):
    """A domain that something else holds."""

    number: str


class Domain:
    """A DDS domain that no other forca uses, for as long as this object lives."""

    def __init__(self, *, private: bool, holder: str = "forca") -> None:
        """A graph for others to join takes ROS_DOMAIN_ID, where they will look for it."""
        wanted = named_domain() if private else checked_domain()
        others = [number for number in PRIVATE_DOMAINS if str(number) != wanted]
        # The kernel frees an abstract socket's name however the process ends.
        self._lock = socket.socket(socket.AF_UNIX)
        for number in random.sample(others, len(others)) if private else [int(wanted)]:
            try:
                self._lock.bind(f"\0{holder}-domain-{number}")
            except OSError:
                continue
            self.number, self.gripper_port = number, GRIPPER_PORTS + number
            sweep()
            return
        self.release()
        taken = "every private DDS domain" if private else f"DDS domain {wanted}"
        raise BadInput(
            f"Another {holder} already uses {taken}. Stop it, or set another ROS_DOMAIN_ID."
        )

    @classmethod
    def joinable(cls, part: Part) -> Self:
        """One machine may run both parts of a graph."""
        return cls(private=False, holder="agent" if part == "agent" else "forca")

    def release(self) -> None:
        self._lock.close()


def join(
    environment: MutableMapping[str, str],
    cell: CellConfig,
    domain: Domain | Visited,
    *,
    images: bool = False,
) -> None:
    """Change `environment` so that a process with it joins this graph, and no other."""
    environment["ROS_DOMAIN_ID"] = str(domain.number)
    rules = (f"{usual}:={own}" for usual, own in topics.remappings(cell).items())
    environment[REMAPPINGS_VARIABLE] = " ".join(rules)
    profile = share() / "config" / "dds" / f"{cell.network}{'-images' * images}.xml"
    if cell.network != "loopback":
        # A lab that has set up its own network keeps that.
        given = environment.get(PROFILE) or environment.get("FASTDDS_DEFAULT_PROFILES_FILE")
        if not given or Path(given).parent == profile.parent:
            environment[PROFILE] = str(profile)
        return
    # ROS's own LOCALHOST range still binds 0.0.0.0, and only Fast DDS reads the profile.
    environment["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
    environment[PROFILE] = str(profile)
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    for name in OVERRIDING:
        environment.pop(name, None)
