"""Holds a running program to its caps on silence and on output."""

import json
import time
from typing import Any

from forca_agent.sandbox.process import Sandbox
from forca_agent.sandbox.requests import AnyRequest, Done, Text, Wait, WithGoal
from forca_core.cell import Body
from forca_core.config import Timeouts
from forca_core.errors import Halt
from forca_core.skills.servo import went_silent

MAX_OUTPUT = 1024**2
MAX_NOTES = 5000
POLL_SECONDS = 0.02


class CapBroken(Halt):
    def __init__(self, reason: str) -> None:
        super().__init__("failed", reason, relieve=True)


class Patience:
    """Time in which the machine would not run the program is not held against it."""

    def __init__(self, body: Body, sandbox: Sandbox, timeouts: Timeouts) -> None:
        self._body, self._sandbox, self._timeouts = body, sandbox, timeouts
        self.renew()

    @property
    def waited(self) -> float:
        return time.monotonic() - self._answered

    def renew(self) -> None:
        self._answered = time.monotonic()
        self._starved: float | None = None

    def next_request(self, *, in_loop: bool) -> AnyRequest:
        timeouts = self._timeouts
        while True:
            self._body.raise_if_halted()
            request = self._sandbox.receive(POLL_SECONDS)
            silent = self.waited
            if silent > POLL_SECONDS and self._starved is None:
                self._starved = self._sandbox.starved()
            elif self._starved is not None and not isinstance(request, WithGoal | Wait | Done):
                silent -= self._sandbox.starved() - self._starved
                if in_loop and silent > timeouts.tick:
                    raise went_silent(timeouts.tick)
                if silent > timeouts.thinking:
                    raise CapBroken(
                        f"The program ran for {timeouts.thinking:g} s without a call to the robot. "
                        "Make every loop end."
                    )
            if request is not None:
                return request


class Speech:
    """What a program prints, notes and scores, on its way to the timeline."""

    def __init__(self, body: Body) -> None:
        self._body, self._printed = body, list[str]()
        self._output = self._notes = 0
        self.score: float | None = None

    def hear(self, request: Text, line: int) -> None:
        text = f"{request.text} {as_fields(request.values)}" if request.values else request.text
        self._output += len(text) + 1
        self._notes += request.call != "print"
        if self._output > MAX_OUTPUT or self._notes > MAX_NOTES:
            raise CapBroken(
                f"The program passed its cap on output: {MAX_OUTPUT // 1024} KiB of text, and "
                f"{MAX_NOTES} notes. Print less, above all inside loops."
            )
        if request.call == "score":
            score = request.values.get("value")
            self.score = score if isinstance(score, float) and abs(score) < 1e100 else None
            self._body.log("score", f"{self.score}", line)
        elif request.call == "note":
            self._body.log("note", text, line)
        else:
            self._printed.append(text)

    def flush(self, line: int) -> None:
        if self._printed:
            self._body.log("print", "".join(self._printed), line)
            self._printed.clear()


def as_fields(values: dict[str, Any]) -> str:
    return " ".join(f"{name}={_short(value)}" for name, value in values.items())


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{round(value, 4) + 0.0:.6g}" if abs(value) > 0.01 else f"{value:.2g}"
    if isinstance(value, list | tuple):
        return "(" + ", ".join(map(_short, value)) + ")"
    return json.dumps(value, ensure_ascii=False)
