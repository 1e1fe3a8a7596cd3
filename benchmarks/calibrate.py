"""Calibration against the twin's truth, with the cell's file wrong by a seeded amount.

python -m benchmarks.calibrate [SEEDS] [FIRST]
"""

import contextlib
import io
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from forca_cli.cell_file import load_cell
from forca_cli.commands.calibrate import calibrate, twin_for
from forca_cli.commissioning.lockstep import LockstepDrivers
from forca_cli.commissioning.procedures import HandEye, Payload, Procedure
from forca_core.calibration.board import Board
from forca_core.config import CameraName, CellConfig
from forca_sim.world import World


def _measure(
    procedure: Procedure, cell: CellConfig, seed: int, faults: dict[str, Any], *, manual: bool
) -> tuple[dict[str, Any], Any]:
    """The values for the file, and the true model."""
    hidden = twin_for(procedure, seed).model_copy(update={"faults": faults})
    with tempfile.TemporaryDirectory() as out:
        (values,) = calibrate(procedure, cell, hidden, Path(out), manual=manual).values.values()
    world = World(cell, hidden.scene, hidden.conditions, seed)
    with contextlib.closing(LockstepDrivers(world)) as drivers:
        drivers.inject(**faults)
    return values, world.model


def payload_error(seed: int, *, manual: bool = False) -> float:
    """As a share of the true mass. The robot takes the file's payload out, as a UR does."""
    extra = np.random.default_rng(seed).uniform(-0.4, 1.5 if manual else 0.4)
    cell = load_cell("stand-in").model_copy(update={"kind": "twin"})
    procedure = Payload(cell, (cell.tool.mass, cell.tool.centre_of_mass))
    values, model = _measure(procedure, cell, seed, {"payload_error": extra}, manual=manual)
    return abs(values["gripper"]["mass"] / (model.body("tool").subtreemass[0] + extra) - 1)


def hand_eye_error(camera: CameraName, seed: int, *, manual: bool = False) -> tuple[float, float]:
    """Millimetres and degrees. A tour needs a camera that is roughly where its file says."""
    cell, rng = load_cell("twin"), np.random.default_rng(seed)
    most = 0.03 if manual else 0.005
    faults = {
        key: {camera: rng.uniform(-most, most, 3).tolist()}
        for key in ("camera_shift", "camera_turn")
    }
    values, model = _measure(HandEye(cell, camera, Board()), cell, seed, faults, manual=manual)
    true = model.camera(camera)
    optical = Rotation.from_quat(np.roll(true.quat, -1)) * Rotation.from_rotvec((math.pi, 0, 0))
    turn = optical.inv() * Rotation.from_quat(list(values["quaternion"].values()))
    return 1e3 * math.dist(true.pos, values["position"]), math.degrees(turn.magnitude())


def main(seeds: int = 10, first: int = 9000) -> None:
    for manual in (False, True):
        rows = []
        print(
            f"{'by hand' if manual else 'by a tour'}: seed, payload %, fixed mm and °, wrist mm and °"
        )
        for seed in range(first, first + seeds):
            with contextlib.redirect_stderr(io.StringIO()):
                fixed, wrist = (hand_eye_error(c, seed, manual=manual) for c in ("fixed", "wrist"))
                rows.append((100 * payload_error(seed, manual=manual), *fixed, *wrist))
            print(seed, *(f"{value:7.2f}" for value in rows[-1]), flush=True)
        print("most", *(f"{value:7.2f}" for value in np.max(rows, axis=0)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
