"""forca's programs on robosuite's UR5e, in its own tasks, judged by its own success checks.

benchmarks/robosuite_cell/python -m benchmarks.robosuite_cell [Wipe Door Lift] [--seeds 50]

The first use sets up an environment. The runner, checks, sandbox, monitor, controller, guard, skills,
perception and bag writer are forca's own, in its lockstep cell, with its default limits. They get the
joints (the fingers' too), the wrist's wrench and one RGB-D camera.

Tasks keep their defaults: parameters, grippers, placement, the start pose's noise, Wipe's early
terminations, and a horizon of 1000 steps at 20 Hz. A seed counts if the program completes and
`_check_success` holds when it ends, or when robosuite ends the episode. All that is set:

- JOINT_POSITION, absolute, kp 3000, with a target every 2 ms. forca streams joint positions, as to
  a real UR, and this gain gives a real one's lag.
- The Robotiq's motors follow a width, with a rough force limit. forca's grip has both, and
  robosuite's action only opens or shuts.
- `agentview` at 848x480 with depth, when forca asks: its pose and lens, at the size of forca's camera.
- The twin's noise on the wrench. forca takes a sensor without any for a frozen one.

It is easier than forca's twin in that depth, the camera's pose and the joints are exact, and the
wrench has no bias or drift. The programs were written on seeds below 100.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from benchmarks.robosuite_cell.simulator import Camera, Simulator, make
from forca_agent.jobs import Job, Outcome
from forca_agent.run_folder import new_run_folder, rollout_folder, save_truth
from forca_agent.runner import Runner
from forca_cli.terminal import TerminalPerson
from forca_cli.twin.lockstep import LockstepCell

TASKS = ("Wipe", "Door", "Lift")
PROGRAMS = Path(__file__).parent / "programs"


class Trial(NamedTuple):
    seed: int
    outcome: Outcome
    truth: dict[str, Any]

    @property
    def succeeded(self) -> bool:
        return self.outcome.status == "completed" and self.truth["success"]

    def __str__(self) -> str:
        outcome = self.outcome
        return f"seed {self.seed}: {outcome.status}, {self.truth} {outcome.reason}".strip()


def trials(task: str, seeds: range, folder: Path) -> Iterator[Trial]:
    source, runner = (PROGRAMS / f"{task.lower()}.py").read_text(), None
    with contextlib.closing(make(task)) as env:
        job = Job(source=source, author="user", time_limit=env.horizon / env.control_freq)
        for number, seed in enumerate(seeds, start=1):
            simulator = Simulator(env, seed)
            config = simulator.config
            cell = LockstepCell(SimpleNamespace(config=config), simulator, Camera(env))
            runner = Runner(cell, config, TerminalPerson(config.timeouts.person), runner)
            runner.prepare()
            job = job.model_copy(update={"folder": rollout_folder(folder, number)})
            outcome = runner.run(job, lambda *_: None, threading.Event())
            truth = cell.truths.get(outcome.bag, {"success": False})
            save_truth(outcome, seed, truth)
            trial = Trial(seed, outcome, truth)
            print(task, trial, file=sys.stderr, flush=True)
            yield trial


def row(task: str, done: list[Trial]) -> str:
    seconds = [trial.outcome.duration for trial in done]
    peak = max(trial.outcome.metrics.peak_force for trial in done)
    missed = ", ".join(str(trial.seed) for trial in done if not trial.succeeded)
    return (
        f"| {task} | {sum(trial.succeeded for trial in done)}/{len(done)} "
        f"| {statistics.median(seconds):.1f}, {max(seconds):.1f} | {peak:.1f} | {missed or 'none'} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tasks", nargs="*", type=str.capitalize, default=TASKS, metavar="TASK")
    parser.add_argument("--seed", type=int, default=1000, help="the first (default: 1000)")
    parser.add_argument("--seeds", type=int, default=50, help="how many (default: 50)")
    parser.add_argument("--out", type=Path, help="keep the rollouts here, for `forca analyze`")
    args = parser.parse_args()
    if unknown := [task for task in args.tasks if task not in TASKS]:
        parser.error(f"there is no program for {unknown[0]}. Use {', '.join(TASKS)}.")
    if args.seed < 0 or args.seeds < 1:
        parser.error("--seed must be 0 or more, and --seeds 1 or more.")
    seeds, rows = range(args.seed, args.seed + args.seeds), []
    for task in args.tasks:
        with tempfile.TemporaryDirectory() as scratch:
            folder = new_run_folder(args.out or Path(scratch), task.lower())
            rows.append(row(task, list(trials(task, seeds, folder))))
    print("| robosuite's task | succeeded | seconds: median, most | peak force, N | seeds missed |")
    print("|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
