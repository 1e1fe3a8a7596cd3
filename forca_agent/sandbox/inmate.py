"""The sandboxed process in which one program runs."""

import sys
import types
from typing import Any

from forca_agent.sandbox.inside import Printer, describe, serve
from forca_skills.program.channel import Channel, plain
from forca_skills.program.link import Link
from forca_skills.program.names import PROVIDED
from forca_skills.program.robot import Robot


def perform(channel: Channel) -> None:
    job, link = channel.receive(), Link(channel)
    robot = Robot(link, job["memory"])
    sys.stdout = sys.stderr = printer = Printer(link)
    try:
        _install("forca", "")
        _install("library", "").__path__ = []
        for name, source in job["modules"].items():
            _install(f"library.{name}", source)
        ending = {"result": plain(_install("program", job["source"]).run(robot))}
        printer.flush()
        channel.send({"call": "done", "memory": _memory(robot), **ending})
    except BaseException as error:
        failure = describe(error)
        error.__traceback__ = None  # Frees what the program held, in case memory ran out.
        printer.flush()
        try:
            channel.send({"call": "done", "memory": _memory(robot), **failure})
        except ValueError:
            channel.send({"call": "done", **failure})


def _install(name: str, source: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(PROVIDED)
    exec(compile(source, f"<{name}>", "exec", dont_inherit=True), vars(module))
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def _memory(robot: Robot) -> Any:
    if not isinstance(robot.memory, dict):
        raise ValueError("robot.memory must stay a dictionary.")
    return plain(robot.memory)


if __name__ == "__main__":
    serve(perform)
