"""Who pushes the tool in the push test."""

import json
from typing import TYPE_CHECKING

from forca_cli.cell_checks import is_loopback
from forca_cli.output import say
from forca_cli.twin.hidden import INJECT, SNAPSHOTS, Snapshot
from forca_core import vec
from forca_core.config import CellConfig
from forca_core.doctor.push import Hand, Push
from forca_core.vec import Rot, Vec

if TYPE_CHECKING:
    from forca_skills.ros.node import GraphNode

FORCE = 10.0
TWIN_SECONDS = 30.0


def choose_hand(cell: CellConfig, node: "GraphNode", R_WF: Rot) -> Hand:
    """The twin's pass must never count for hardware, whose gripper is not on this machine."""
    twin = not cell.real or is_loopback(cell.gripper.address)
    if twin and node.node.count_publishers(SNAPSHOTS.name):
        return _twins_hand(node, R_WF)
    say("The push test: stop the pendant's program, so that nothing can move. Touch nothing yet.")
    return _tell_person


def pushed(offset: Vec, R_WF: Rot, push: Push | None) -> Vec:
    """The twin adds its `wrench_offset` at the flange, ahead of any wrong sign or frame."""
    return vec.add_scaled(offset, vec.unrotate(R_WF, push.direction), FORCE) if push else offset


def _tell_person(push: Push | None) -> None:
    say(f">> Push the tool {push.words}, with about 1 kg, and hold it." if push else ">> Let go.")


def _twins_hand(node: "GraphNode", R_WF: Rot) -> Hand:
    inject, snapshots = node.service(INJECT), node.inbox(SNAPSHOTS, raw=False)
    node.await_peers([inject])
    snapshots.wait(TWIN_SECONDS)
    message = snapshots.latest()
    offset = (
        Snapshot.model_validate_json(message.data).faults.wrench_offset if message else vec.ZERO
    )

    def hand(push: Push | None) -> None:
        if push:
            say(f"the twin pushes its tool {push.words}")
        faults = json.dumps({"wrench_offset": pushed(offset, R_WF, push)})
        inject.start({"faults": faults}).result(TWIN_SECONDS)

    return hand
