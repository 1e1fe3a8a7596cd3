"""How the API reaches the runner."""

import sys
from types import FrameType
from typing import Any

from forca_skills.program.channel import Channel

FILENAME = "<program>"


class Rejected(Exception):
    """Raised when a call is turned down before anything moves. You may catch it and go on."""


class Stopped(BaseException):
    """The guard has ended the rollout. Catching this does not bring it back."""


def program_line(frame: FrameType | None) -> int:
    while frame and frame.f_code.co_filename != FILENAME:
        frame = frame.f_back
    return frame.f_lineno if frame else 0


class Link:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def tell(self, call: str, **arguments: Any) -> None:
        self._channel.send({"call": call, "line": program_line(sys._getframe()), **arguments})

    def ask(self, call: str, **arguments: Any) -> dict[str, Any]:
        self.tell(call, **arguments)
        reply = self._channel.receive()
        if "rejected" in reply:
            raise Rejected(reply["rejected"])
        if "stopped" in reply:
            raise Stopped(reply["stopped"])
        return reply
