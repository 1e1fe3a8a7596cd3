"""`forca calibrate`: measures what a cell's file must state, and prints those lines."""

import contextlib
import json
from argparse import Namespace
from pathlib import Path

import yaml
from PIL import Image

from forca_agent.run_folder import new_run_folder, rollout_folder
from forca_cli.cell_file import require_arm
from forca_cli.commands.common import cancel_on_signals
from forca_cli.commissioning import by_hand, tour
from forca_cli.commissioning.draft import Draft, load_draft
from forca_cli.commissioning.drivers import open_drivers
from forca_cli.commissioning.lockstep import LockstepDrivers
from forca_cli.commissioning.procedures import HandEye, Payload, Procedure, Result, Tip
from forca_cli.hosts import open_host
from forca_cli.options import prepare
from forca_cli.output import harmless, say
from forca_cli.twin.hidden import Hidden
from forca_core import vec
from forca_core.calibration.board import Board
from forca_core.config import CellConfig
from forca_core.doctor.cameras import KEYS
from forca_core.errors import BadInput
from forca_sim.world import World


def main(args: Namespace) -> int:
    usual = Board()
    board = Board(square=args.square, marker=args.square * usual.marker / usual.square)
    if args.what == "board":
        return _print_board(board, args.pdf)
    require_arm(args.cell, "calibrate")
    # By hand, a camera's pose is not used, and so may be as wrong as it likes.
    disregarded = list(KEYS.values()) if args.by_hand or args.what == "tip" else []
    draft = load_draft(args.cell, disregarded)
    cell, procedure = draft.cell, _procedure(args, draft, board)
    if cell.real and args.seed:
        raise BadInput(f"--seed is for the twin, and {args.cell} is a real cell.")
    manual = args.by_hand or args.what == "tip"
    if draft.unmeasured and not manual:
        say(f"forca moves nothing while the file has no {' or '.join(draft.unmeasured)} values.")
    hidden = None if cell.real else twin_for(procedure, args.seed)
    result = calibrate(procedure, cell, hidden, args.out, manual=manual or bool(draft.unmeasured))
    if args.json:
        print(
            json.dumps({"poses": len(procedure.flanges), **result.figures, "cell": result.values})
        )
        return 0
    remarks = [f"from {len(procedure.flanges)} poses", *result.remarks, "For the cell's file:"]
    lines = yaml.safe_dump(result.values, sort_keys=False, default_flow_style=None, width=200)
    print(harmless("".join(f"# {remark}\n" for remark in remarks) + lines), end="")
    return 0


def twin_for(procedure: Procedure, seed: int) -> Hidden:
    place = "gripper" if "fixed" in procedure.cameras else "table"
    return Hidden(scene="board", conditions={"place": place}, seed=seed)


def calibrate(
    procedure: Procedure, cell: CellConfig, hidden: Hidden | None, out: Path, *, manual: bool
) -> Result:
    if manual and hidden:
        world = World(cell, hidden.scene, hidden.conditions, hidden.seed)
        with contextlib.closing(LockstepDrivers(world)) as drivers:
            drivers.inject(**hidden.faults)
            return by_hand.ask_twin(procedure, drivers)
    if manual:
        with open_drivers(cell) as visit:
            return by_hand.ask_person(procedure, cell, visit.listener, input)
    changes = {"cell": tour.slowed(cell, procedure), "hidden": hidden, "fast": bool(hidden)}
    setup = prepare("drawer", out=out).model_copy(update=changes)
    folder, cancel = new_run_folder(setup.out, "calibrate"), cancel_on_signals()
    try:
        with open_host(setup, cancel) as host:
            tour.tour(procedure, host.stage(setup.seed), rollout_folder(folder, 1), cancel)
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()  # Only if nothing was rolled out.
    return procedure.solve()


def _procedure(args: Namespace, draft: Draft, board: Board) -> Procedure:
    cell = draft.cell
    if args.what == "tip":
        return Tip(cell)
    if args.what == "hand-eye":
        return HandEye(cell, args.camera, board)
    if cell.sensor.includes_weight:
        if args.pendant:
            raise BadInput("--pendant is for a cell with `sensor.includes_weight: false`.")
        return Payload(cell, None)
    if args.pendant:
        if args.pendant[0] < 0 or max(map(abs, args.pendant[1:])) >= 1:
            raise BadInput("--pendant takes kilograms, and then a centre in metres.")
        return Payload(cell, (args.pendant[0], vec.vec(args.pendant[1:])))
    if "payload" in draft.unmeasured:
        raise BadInput(
            "The robot takes the pendant's payload out of the wrench, so forca must know it. "
            "Give it as --pendant KG X Y Z, in metres, or as the tool in the cell's file."
        )
    return Payload(cell, (cell.tool.mass, cell.tool.centre_of_mass))


def _print_board(board: Board, file: Path) -> int:
    pixels, dpi = board.picture()
    try:
        with file.open("xb") as pdf:
            Image.fromarray(pixels).convert("1").save(pdf, "PDF", resolution=dpi)
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}. Give another --pdf.") from None
    say(
        f"Print {file} at 100%, and glue it to something flat and stiff. {board.rows} squares must "
        f"measure {board.rows * board.square * 1e3:g} mm; if not, give one square's side as --square."
    )
    return 0
