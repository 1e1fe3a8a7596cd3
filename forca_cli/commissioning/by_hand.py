"""Collects a calibration's poses while a person jogs or freedrives the arm. forca commands nothing."""

from collections.abc import Callable

import numpy as np

from forca_cli.commissioning.lockstep import LockstepDrivers
from forca_cli.commissioning.procedures import Procedure, Result
from forca_cli.output import say
from forca_core import vec
from forca_core.config import CellConfig
from forca_core.doctor.arm import judge_tool_pose
from forca_core.doctor.cameras import judge_feed
from forca_core.doctor.findings import refuse_failures
from forca_core.doctor.samples import Listener
from forca_core.errors import BadInput, cancelled

SECONDS = 1.0
AIM = 0.0002
"""How well the twin's hand puts the tip on a point, along each axis."""
HOW = "Enter takes a pose. Type `done` to solve, `undo` to drop the last pose, or `quit`."


def ask_person(
    procedure: Procedure, cell: CellConfig, listener: Listener, typed: Callable[[], str]
) -> Result:
    """A refusal costs no pose: the person can add more."""
    first = listener.listen(SECONDS, procedure.cameras)
    findings = [judge_tool_pose(cell, first)]
    findings += [judge_feed(cell, name, shot) for name, shot in first.cameras.items()]
    refuse_failures(findings)
    say(f"{procedure.advice}\n{HOW}")
    while True:
        say(f">> Move the arm to pose {len(procedure.flanges) + 1}, let go, and press Enter.")
        try:
            match typed().strip().lower():
                case "":
                    procedure.add(listener.listen(SECONDS, procedure.cameras))
                case "undo":
                    del procedure.flanges[-1:]
                case "done":
                    return procedure.solve()
                case "quit":
                    raise cancelled()
                case _:
                    say(HOW)
        except BadInput as flaw:
            say(str(flaw))
        except EOFError:
            return procedure.solve()


def ask_twin(procedure: Procedure, drivers: LockstepDrivers) -> Result:
    world = drivers.twin.world
    tip, R_WT = world.config.chain.frames(drivers.listen(0.1).angles)[-1]
    rng = world.rng("episode", 1)
    for turn in procedure.turns:
        aimed = vec.add(tip, vec.vec(rng.normal(0, AIM, 3)))
        drivers.place((aimed, vec.compose(vec.from_rotvec(vec.vec(np.radians(turn))), R_WT)))
        try:
            procedure.add(drivers.listen(SECONDS / 2, procedure.cameras))
        except BadInput as flaw:
            say(f"One pose is left out. {flaw}")
    return procedure.solve()
