"""Messages between a program and its runner: a length, then JSON; arrays follow as raw bytes."""

import json
import math
import socket
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from forca_core.pose import Array, Pose

LENGTH = struct.Struct("<I")
MAX_MESSAGE = 256 * 1024
"""From a program to its runner."""
MAX_NESTING = 30


def _to_json(message: Any) -> bytes:
    return json.dumps(message).encode()


def pack(
    message: Mapping[str, Any],
    arrays: Mapping[str, Array] | None = None,
    to_json: Callable[[Any], bytes] = _to_json,
) -> bytes:
    """The runner has a faster `to_json` than the sandbox can afford to load."""
    if arrays:
        layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
        message = {**message, "arrays": layout}
    data = to_json(message)
    return b"".join([LENGTH.pack(len(data)), data, *(a.tobytes() for a in (arrays or {}).values())])


def plain(value: Any, depth: int = 0) -> Any:
    """`value` as JSON data: arrays become lists, NaN becomes None, and other objects their text."""
    if depth > MAX_NESTING:
        raise ValueError(f"The value is nested more than {MAX_NESTING} deep, or contains itself.")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Pose):
        value = vars(value)
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return str(value).encode(errors="replace").decode()


class Channel:
    """The program's end."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._incoming = link.makefile("rb")

    def send(self, message: Mapping[str, Any]) -> None:
        data = pack(message)
        if len(data) > MAX_MESSAGE:
            raise ValueError(
                f"{len(data)} bytes are too much for one note, or for the result with the memory: "
                f"the cap is {MAX_MESSAGE}. Keep figures, not whole traces."
            )
        self._link.sendall(data)

    def receive(self) -> dict[str, Any]:
        (length,) = LENGTH.unpack(self._incoming.read(LENGTH.size))
        message: dict[str, Any] = json.loads(self._incoming.read(length))
        for name, dtype, shape in message.pop("arrays", ()):
            message[name] = np.empty(shape, dtype)
            self._incoming.readinto(message[name])
        return message
