"""The start and end of every node's process."""

import ctypes
import gc
import json
import os
import pkgutil
import signal
import sys
import typing

from forca_cli.graph.declaration import NODES, PARENT_VARIABLE, SETTINGS_VARIABLE
from forca_cli.signals import set_on_signals
from forca_core.errors import BadInput, Halt

PR_SET_PDEATHSIG = 1
SWITCH_SECONDS = 0.0002
"""How long another thread may keep the control loop from the interpreter."""


def main(name: str, *command: str) -> int:
    """Runs the node `name`, or becomes the driver's `command`."""
    # Until the node is up it holds nothing, so it may end at once.
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    # If whoever started the graph is killed, its nodes still wind down.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGINT)
    if int(os.environ.pop(PARENT_VARIABLE, os.getppid())) != os.getppid():
        return 0  # It was killed before that could be asked for.

    if command:
        os.execvp(command[0], command)

    declared = next(node for node in NODES if node.name == name)
    told = json.loads(os.environ.pop(SETTINGS_VARIABLE))
    gc.disable()  # Imports make many objects, and hardly any garbage.
    kind = pkgutil.resolve_name(declared.entry)
    settings = typing.get_type_hints(kind.__init__)["settings"]
    # A paced twin waits for its graph, whose idle loops would only starve the slow work.
    # An agent on a host of its own has no loop to yield to, and must keep up its heartbeat.
    if not told["cell"]["paced"] and told.get("part") != "agent":
        os.nice(declared.niceness)
    asked: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: asked.append(number))
    try:
        node = kind(settings.model_validate(told))
        set_on_signals(node.stopping)
        if asked:
            node.stopping.set()
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.freeze()
        gc.enable()
        try:
            node.run()
        finally:
            node.close()
    except (BadInput, Halt) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
