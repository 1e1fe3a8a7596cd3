"""Hosts, and a bad cable between them. Use them inside `isolation.isolated`, which removes them.

The cable is a relay between two tap devices: unlike netem, that works on every kernel.
"""

import fcntl
import os
import random
import select
import struct
import subprocess
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

from isolation import shell

TUNSETIFF, TAP_WITHOUT_HEADER = 0x400454CA, 0x1002


class Host:
    """With `here`, it is this process's own. Any other cannot see the homes of earlier hosts."""

    def __init__(self, folder: Path, address: str, *, here: bool = False) -> None:
        self.address, self.home = address, folder / address
        self.home.mkdir()
        self._enter: list[str] = []
        if not here:
            hidden = (other for other in folder.iterdir() if other != self.home)
            mounts = "".join(f"mount -t tmpfs own {place} && " for place in ("/dev/shm", *hidden))
            command = ["unshare", "--net", "--mount", "sh", "-c", f"{mounts}echo && exec sleep 1d"]
            holder = subprocess.Popen(command, stdout=subprocess.PIPE)
            assert holder.stdout.readline()
            self._enter = ["nsenter", f"--target={holder.pid}", "--net", "--mount"]
        self.port = os.open("/dev/net/tun", os.O_RDWR)
        device = f"cable{self.port}"
        fcntl.ioctl(
            self.port, TUNSETIFF, struct.pack("16sH22x", device.encode(), TAP_WITHOUT_HEADER)
        )
        if not here:
            shell(f"ip link set {device} netns {holder.pid}")
        steps = (
            "link set lo up",
            f"address add {address}/24 dev {device}",
            f"link set {device} up",
        )
        for step in steps:
            self.output("ip", *step.split())

    def start(self, *command: str, **pipes: Any) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [*self._enter, "env", "-C", self.home, *command], text=True, **pipes
        )

    def output(self, *command: str, check: bool = True) -> str:
        process = self.start(*command, stdout=subprocess.PIPE)
        text = process.communicate()[0]
        assert not (check and process.returncode), command
        return text


class Cable:
    def __init__(self, *ends: Host) -> None:
        self.delay, self.loss, self.cut = 0.0, 0.0, False
        self.sent, self.carried = [0, 0], [0, 0]
        """From each end: UDP packets over IPv4, and bytes of any kind."""
        self._ports = [end.port for end in ends]
        threading.Thread(target=self._relay, daemon=True).start()

    def _relay(self) -> None:
        draw, under_way = random.Random(0), deque[tuple[float, int, bytes]]()
        while True:
            wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else None
            for port in select.select(self._ports, [], [], wait)[0]:
                frame, end = os.read(port, 65536), self._ports.index(port)
                self.sent[end] += frame[12:14] == b"\x08\x00" and frame[23] == 17
                self.carried[end] += len(frame)
                if not self.cut and draw.random() >= self.loss:
                    under_way.append((time.monotonic() + self.delay, self._ports[1 - end], frame))
            while under_way and under_way[0][0] <= time.monotonic():
                os.write(*under_way.popleft()[1:])
