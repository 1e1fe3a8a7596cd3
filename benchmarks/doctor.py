"""Whether the doctor names seeded set-up mistakes, and leaves healthy cells alone.

python -m benchmarks.doctor graph           a real cell's file on the twin's stand-ins
python -m benchmarks.doctor healthy [N]     N seeds of each task, in lockstep
"""

import collections
import contextlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from forca_cli.cell_file import load_cell
from forca_cli.commissioning.checkup import check_cell
from forca_cli.commissioning.draft import Draft
from forca_cli.commissioning.drivers import open_drivers
from forca_cli.commissioning.lockstep import LockstepDrivers
from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import plan_stand_ins
from forca_cli.graph.supervisor import Supervisor
from forca_cli.options import prepare
from forca_cli.task_file import built_in_tasks
from forca_cli.twin.hidden import INJECT, Hidden
from forca_core import vec
from forca_core.config import CellConfig
from forca_core.doctor.examination import examine
from forca_core.doctor.findings import Finding
from forca_core.doctor.push import CHECK
from forca_sim.world import World
from forca_skills import topics

DOMAIN, PORT, FIRST_SEED = 33, 21433, 8000


class Mistake(NamedTuple):
    """It is named if `check` is not sound, and its text matches `words`."""

    check: str
    words: str
    faults: dict[str, Any] = {}
    file: dict[str, dict[str, Any]] = {}

    def named(self, findings: list[Finding]) -> bool:
        return any(
            not f.sound and f.check == self.check and re.search(self.words, f.text)
            for f in findings
        )

    def cell(self, cell: CellConfig) -> CellConfig:
        parts = {key: getattr(cell, key).model_copy(update=v) for key, v in self.file.items()}
        return cell.model_copy(update=parts)


def inverse(key: str) -> dict[str, dict[str, Any]]:
    camera = getattr(load_cell("twin"), key)
    R = vec.transpose(vec.from_quaternion(camera.quaternion))
    position = vec.rotate(R, vec.scale(camera.position, -1))
    return {key: {"position": position, "quaternion": vec.to_quaternion(R)}}


MEASURED = {
    "wrench sign": Mistake("push test", "wrong sign", {"wrench_sign": -1}),
    "false wrench label": Mistake(
        "push test", "base's axes", {"wrench_axes": "base", "wrench_label": "tool0"}
    ),
    "unknown wrench label": Mistake("wrench", "labelled 'ft'", {"wrench_label": "ft"}),
    "noisy wrench": Mistake("noise", "vibration", {"wrench_noise": 1.5}),
    "drifting wrench": Mistake("drift", "warm up", {"wrench_drift": 6.0}),
    "payload 1.5 kg off": Mistake("bias", "payload", {"payload_error": 1.5}),
    "weight not declared": Mistake(
        "bias", "includes_weight", file={"sensor": {"includes_weight": True}}
    ),
    "frozen wrench": Mistake("wrench", "frozen", {"frozen": ["wrench"]}),
    "NaN joints": Mistake("joints", "NaN", {"not_finite": ["joints"]}),
    "joints at 125 Hz": Mistake("joints", "125 Hz", {"rates": {"joints": 125}}),
    "silent wrench": Mistake("wrench", "no message arrives", {"silent": ["wrench"]}),
    "pendant TCP": Mistake("kinematics", "TCP offset", {"tcp_offset": [0, 0, 0.15]}),
    "no factory calibration": Mistake("kinematics", "ur_calibration", {"calibration_error": 0.002}),
    "speed slider": Mistake("speed", "30%", {"speed_slider": 0.3}),
    "protective stop": Mistake("robot", "protective stop", {"stop": "protective"}),
    "program stopped": Mistake("robot", "Press Play", {"program_running": False}),
    "controller inactive": Mistake("robot", "not active", {"controller": "inactive"}),
    "fixed camera inverted": Mistake("fixed calibration", "inverse", file=inverse("camera")),
    "fixed camera knocked by 4°": Mistake(
        "fixed calibration", "hand-eye", {"camera_turn": {"fixed": [0.07, 0, 0]}}
    ),
    "fixed camera slid by 8 cm": Mistake(
        "fixed calibration", "hand-eye", {"camera_shift": {"fixed": [0.08, 0, 0]}}
    ),
    "wrist camera inverted": Mistake("wrist calibration", "inverse", file=inverse("wrist_camera")),
}
DELIVERED = {
    "other arm model": Mistake("description", "another arm", {"described_as": "ur10e"}),
    "arm's clock": Mistake("clock", "ahead", {"clock_offset": 5}),
    "camera's clock": Mistake("fixed camera", "ahead", {"camera_clock_offset": 2}),
    "no aligned depth": Mistake("fixed camera", "align_depth", {"unaligned": ["fixed"]}),
    "frozen camera": Mistake("fixed camera", "no new one", {"frozen": ["fixed"]}),
    "status not latched": Mistake("robot", "QoS", {"best_effort": ["status"]}),
    "gripper unplugged": Mistake("gripper", "does not answer", {"gripper": "unplugged"}),
    "gripper not homed": Mistake("gripper", "homed", {"gripper": "unhomed"}),
    "gripper in fast stop": Mistake("gripper", "fast stop", {"gripper": "fast_stop"}),
}


@contextlib.contextmanager
def stand_ins(cell: CellConfig, faults: dict[str, Any]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        state = stack.enter_context(tempfile.TemporaryDirectory())
        variables = {"ROS_DOMAIN_ID": str(DOMAIN), "XDG_STATE_HOME": state}
        stack.enter_context(mock.patch.dict(os.environ, variables))
        interfaces.activate()
        stack.callback((held := Domain(private=False, holder="stand-in")).release)
        hidden = Hidden(
            scene="board", conditions={"place": "table"}, seed=FIRST_SEED, faults=faults
        )
        stack.enter_context(Supervisor(plan_stand_ins(cell, hidden, held)))
        yield


def graph() -> None:
    cell = load_cell("stand-in")
    cell = cell.model_copy(update={"gripper": cell.gripper.model_copy(update={"port": PORT})})
    mistakes = MEASURED | DELIVERED
    # A publisher keeps its QoS, so each of these has stand-ins of its own.
    qos = {name: mistake for name, mistake in mistakes.items() if "best_effort" in mistake.faults}
    best_effort = {"best_effort": ["joints", "wrench", "fixed"]}
    sessions = [
        ({}, {"healthy": Mistake("", "")} | {n: m for n, m in mistakes.items() if n not in qos}),
        (best_effort, {"healthy, best effort": Mistake("", "", best_effort)}),
        *((mistake.faults, {name: mistake}) for name, mistake in qos.items()),
    ]
    named = 0
    for faults, cases in sessions:
        with stand_ins(cell, faults), open_drivers(cell) as visit:
            inject, zero = visit.node.service(INJECT), visit.node.service(topics.ZERO_SENSOR)
            visit.node.await_peers([inject, zero])
            for name, mistake in cases.items():
                inject.start({"faults": json.dumps(faults), "heal": True}).result(30)
                zero.start().result(30)
                inject.start({"faults": json.dumps(mistake.faults)}).result(30)
                visit.listener.listen(1.0, cell.cameras if not mistake.check else ())
                push = mistake.check in ("", "push test")
                findings = list(check_cell(Draft(mistake.cell(cell), []), visit, push=push))
                raised = [f.check for f in findings if not f.sound and (push or f.check != CHECK)]
                named += (hit := mistake.named(findings))
                verdict = "named" if hit else "MISSED" if mistake.check else "-"
                print(f"{name:28}{verdict:8}{', '.join(raised)}", flush=True)
    print(f"{named} of {len(mistakes)} named")


def healthy(seeds: int) -> None:
    """Each at its start pose, and then raised and turned at random."""
    tally: collections.Counter[tuple[str, str]] = collections.Counter()
    for task in built_in_tasks():
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            setup, rng = prepare(task, seed=seed), np.random.default_rng(seed)
            cell, hidden = setup.cell, setup.twin
            world = World(cell, hidden.scene, hidden.conditions, seed)
            with contextlib.closing(LockstepDrivers(world)) as drivers:
                for seconds in (5.0, 0.5):
                    samples = drivers.listen(seconds, cell.cameras)
                    for finding in examine(cell, samples):
                        if finding.check != "description":  # Lockstep has none.
                            tally[finding.check, finding.level] += 1
                            if not finding.sound:
                                print(task, seed, seconds, finding, flush=True)
                    tip, R = cell.chain.frames(samples.angles)[-1]
                    shift = vec.vec(rng.uniform((-0.05, -0.1, 0.1), (0.0, 0.1, 0.15)))
                    turn = vec.from_rotvec(vec.vec(rng.uniform(-0.25, 0.25, 3)))
                    if seconds > 1:
                        drivers.place((vec.add(tip, shift), vec.compose(turn, R)))
    for (check, level), count in sorted(tally.items()):
        print(f"{check:20}{level:6}{count}")


if __name__ == "__main__":
    graph() if sys.argv[1:] == ["graph"] else healthy(int(sys.argv[2]) if sys.argv[2:] else 10)
