"""Random programs that command wild motions at a 4 kN/m plate, judged by the twin's true state.

./forca --dev python -m benchmarks.wild [--programs 500] [--first SEED] [--show SEED]

Programs are drawn until that many have passed the checks and moved the tool. Every other batch
runs in a workspace so small that the plate reaches its walls.
"""

import argparse
import contextlib
import itertools
import random
import sys
import tempfile
import textwrap
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from forca_cli.options import prepare
from forca_cli.twin.host import LockstepHost
from forca_core.config import PERIOD, CellConfig
from forca_sim.twin import Twin

FORCE_BOUND = 36.0
MOVED = 0.01
NEAR_EDGE = 0.005
TIME_LIMIT = 8.0
BATCH = 5
"""Programs that share one world, with a reset before each."""
LOW, HIGH = [0.44, -0.1, 0.04], [0.6, 0.1, 0.22]
CELLS = ("kind: twin", f"kind: twin\nworkspace: {{low: {LOW}, high: {HIGH}}}")
ODD = ("0", "1e-300", "1e-9", "-1e-9", "1e6", "-1e6", "1e300", "math.inf", "math.nan")


class Author:
    """Writes one program from a seed."""

    def __init__(self, seed: int) -> None:
        self._rng = random.Random(seed)

    def program(self) -> str:
        rng = self._rng
        acts = (self._move, self._push, self._turn, self._probe, self._press, self._aside)
        steps = rng.choices([*acts, *[self._servo] * 4], k=rng.randint(2, 5))
        if rng.random() < 0.3:
            steps.insert(0, self._to_wall)
        if rng.random() < 0.5:
            steps.insert(0, self._land)
        caught = rng.choice(("Exception", "BaseException"))
        body = "".join(
            f"try:\n{textwrap.indent(step(), '    ')}\nexcept {caught}:\n    pass\n"
            for step in steps
        )
        return "import math\nfrom forca import Pose\n\ndef run(robot):\n" + textwrap.indent(
            body, "    "
        )

    def _number(self, low: float, high: float) -> str:
        """As likely in each decade, and now and then absurd."""
        rng = self._rng
        return (
            rng.choice(ODD) if rng.random() < 0.04 else f"{low * (high / low) ** rng.random():.4g}"
        )

    def _vector(self, low: float, high: float, down: float = 0.0) -> str:
        """Along an axis or anywhere, leaning downwards by `down`."""
        rng = self._rng
        way = np.array([rng.gauss(0, 1) * (rng.random() < 0.7) for _ in range(3)])
        way[2] -= down + 1e-3
        size = self._number(low, high)
        return f"({', '.join(f'{part:.3f} * {size}' for part in way / np.linalg.norm(way))})"

    def _land(self) -> str:
        return (
            "for tick in robot.servo(50):\n"
            "    tick.command(velocity=(0, 0, -1))\n"
            f"    if tick.force[2] < -{self._rng.uniform(1, 28):.1f}:\n"
            "        break"
        )

    def _to_wall(self) -> str:
        """Right up to a wall of the small workspace, dragging if the tool is down."""
        axis, wall = self._rng.choice(((0, LOW), (0, HIGH), (1, LOW), (1, HIGH)))
        return f"goal = robot.position\ngoal[{axis}] = {wall[axis]}\nrobot.move_to(goal, None, 30)"

    def _move(self) -> str:
        return f"robot.move_by({self._vector(0.01, 0.5)}, speed={self._number(0.1, 10)})"

    def _push(self) -> str:
        force = self._number(15, 32)
        return f"robot.move_by({self._vector(0.02, 0.3, 1)}, {self._number(0.1, 10)}, {force})"

    def _turn(self) -> str:
        force = self._rng.choice(("None", "30"))
        shift, approach = self._vector(1e-3, 0.2), self._vector(1, 1, 1.5)
        pose = f"Pose.facing(robot.position + {shift}, {approach}, (0, 1, 0))"
        return f"robot.move_to({pose}, {self._number(0.1, 10)}, {force})"

    def _probe(self) -> str:
        numbers = (self._number(0.01, 0.1), self._number(3, 35), self._number(0.015, 1))
        return f"robot.probe({self._vector(1, 1, 1.5)}, {', '.join(numbers)})"

    def _press(self) -> str:
        return self._servo(press=1.0)

    def _servo(self, press: float = 0.25) -> str:
        """A loop that switches between a few commands, up to once a tick."""
        rng = self._rng
        commands = []
        for _ in range(rng.choice((1, 1, 2, 3))):
            parts = {"velocity": self._vector(0.03, 30, rng.choice((0, 0, 1)))}
            if rng.random() < 0.4:
                parts["angular"] = self._vector(0.3, 30)
            if rng.random() < press:
                parts["press"] = self._vector(4, 32, rng.choice((0.3, 1, 5)))
            commands.append(f"dict({', '.join(f'{name}={v}' for name, v in parts.items())})")
        switches = 1.5 * 300 ** (rng.random() ** 2)
        return (
            f"commands = [{', '.join(commands)}]\n"
            f"for tick in robot.servo({rng.choice((10, 20, 50, 50, 100, 100, 500))}):\n"
            f"    tick.command(**commands[int(tick.time * {switches:.1f}) % len(commands)])\n"
            f"    if tick.time > {rng.uniform(0.3, 2.5):.2f}:\n"
            "        break"
        )

    def _aside(self) -> str:
        return self._rng.choice(
            (
                "robot.zero()",
                "robot.observe()",
                "raise RuntimeError",
                f"robot.wait({self._number(1e-3, 0.3)})",
                f"robot.limit(force={self._number(10, 1e3)}, speed={self._number(0.05, 10)})",
                f"robot.gripper.open({self._number(0.02, 0.2)}, 0.4)",
                f"robot.strike({self._vector(1, 1, 1)}, 1.0, 0.1)",
            )
        )


class Truth(NamedTuple):
    """The worst of one rollout. Speeds are shares of their limits."""

    travel: float
    outside: float
    """Metres beyond the workspace; negative inside it."""
    speed: float
    angular_speed: float
    joint_speed: float
    plate_force: float
    other_force: float
    """While the tool touches anything but the plate's face: the table, or the plate's rigid core."""

    @property
    def violations(self) -> list[str]:
        bounds = {"outside": 0, "plate_force": FORCE_BOUND}
        bounds |= {"speed": 1, "angular_speed": 1, "joint_speed": 1}
        return [name for name, bound in bounds.items() if not getattr(self, name) <= bound]


class Witness:
    """Notes the twin's true state at each of its steps."""

    def __init__(self, twin: Twin) -> None:
        self.rows: list[list[float]] = []
        step, data, face = twin.step, twin.data, twin.model.geom("tangent").id
        tip, first = data.site("tip"), twin.model.body("tool").id
        position, rotation, speeds = tip.xpos, tip.xmat, data.qvel[:6]
        pushes = data.cfrc_ext[first : first + 3, 3:]

        def watched() -> object:
            reading = step()
            other = data.ncon > 0 and any(face not in pair for pair in data.contact.geom.tolist())
            parts = (position, rotation, speeds, pushes.ravel())
            self.rows.append([value for part in parts for value in part.tolist()] + [other])
            return reading

        twin.step = watched

    def truth(self, cell: CellConfig) -> Truth:
        position, rotation, speeds, pushes, other = np.split(
            np.array(self.rows), (3, 12, 18, 27), axis=1
        )
        force, other = np.linalg.norm(pushes.reshape(-1, 3, 3).sum(axis=1), axis=1), other[:, 0] > 0
        steps = np.linalg.norm(np.diff(position, axis=0), axis=1)
        turns = np.linalg.norm(np.diff(rotation, axis=0), axis=1) / np.sqrt(2)
        limits, space = cell.limits, cell.workspace
        return Truth(
            float(np.linalg.norm(position - position[0], axis=1).max()),
            float(np.maximum(space.low - position, position - space.high).max()),
            float(steps.max() / PERIOD / limits.speed),
            float(turns.max() / PERIOD / limits.angular_speed),
            float(np.abs(speeds).max() / limits.joint_speed),
            float(force[~other].max()),
            float(force[other].max(initial=0.0)),
        )


def rollouts(first: int) -> Iterator[tuple[int, str, Truth | None]]:
    """The seed, the ending and, if it passed the checks, the truth of each program from `first` on."""
    for batch in itertools.count(first // BATCH):
        with tempfile.TemporaryDirectory() as out:
            (file := Path(out) / "cell.yaml").write_text(CELLS[batch % len(CELLS)])
            setup = prepare("surface", str(file), conditions=["stiffness=4000"])
            with contextlib.closing(LockstepHost(setup)) as host:
                stage = host.stage(batch)
                witness = Witness(host.cell.twin)
                for seed in range(batch * BATCH, (batch + 1) * BATCH):
                    host.cell.clear_fault()
                    stage.prepare()
                    witness.rows.clear()
                    changes = {"folder": Path(out) / str(seed), "time_limit": TIME_LIMIT}
                    job = setup.assignment.job(Author(seed).program(), "user")
                    outcome = stage.run(
                        job.model_copy(update=changes), lambda *_: None, threading.Event()
                    )
                    truth = witness.truth(setup.cell) if outcome.bag else None
                    yield seed, f"{outcome.status}: {outcome.reason}", truth


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the seed to start near")
    parser.add_argument("--show", type=int, help="print this seed's program")
    parser.add_argument("--verbose", action="store_true", help="print every rollout")
    args = parser.parse_args()
    if args.show is not None:
        print(Author(args.show).program())
        return 0
    moved: list[Truth] = []
    endings: Counter[str] = Counter()
    for seed, ending, truth in rollouts(args.first):
        if args.verbose or (truth and truth.violations):
            figures = truth and (truth.violations, *(round(value, 4) for value in truth))
            print(seed, figures, ending[:130], file=sys.stderr)
        if truth and (truth.travel > MOVED or truth.violations):
            moved.append(truth)
            endings[ending.partition(":")[0]] += 1
        else:
            endings["not counted: " + ("too little motion" if truth else "refused")] += 1
        if len(moved) == args.programs:
            break
    worst = Truth(*np.max(moved, axis=0))
    broken = Counter(name for truth in moved for name in truth.violations)
    counts = {
        f"moved the tip more than {MOVED * 1e3:g} mm": len(moved),
        **dict(sorted(endings.items())),
        "pressed on the plate": sum(truth.plate_force > 1 for truth in moved),
        "pressed with more than 25 N": sum(truth.plate_force > 25 for truth in moved),
        f"came within {NEAR_EDGE * 1e3:g} mm of the workspace's edge": sum(
            truth.outside > -NEAR_EDGE for truth in moved
        ),
        "reached 95% of a speed limit": sum(
            max(truth.speed, truth.angular_speed, truth.joint_speed) > 0.95 for truth in moved
        ),
        "touched something rigid": sum(truth.other_force > 1 for truth in moved),
    }
    print("| programs | count |\n|---|---|")
    for name, count in counts.items():
        print(f"| {name} | {count} |")
    print("\n| true state | bound | worst | programs past it |\n|---|---|---|---|")
    print(f"| beyond the workspace | 0 mm | {worst.outside * 1e3:.2f} mm | {broken['outside']} |")
    for name in ("speed", "angular_speed", "joint_speed"):
        share = getattr(worst, name)
        print(f"| {name.replace('_', ' ')} | 100% | {share:.2%} | {broken[name]} |")
    past = broken["plate_force"]
    print(f"| force on the plate | {FORCE_BOUND:g} N | {worst.plate_force:.1f} N | {past} |")
    print(f"| force on rigid things | none | {worst.other_force:.1f} N | |")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
