"""Runs the library's programs over many seeds, in lockstep."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from forca_agent.jobs import Outcome
from forca_agent.recording.reader import read_bag
from forca_agent.run_folder import save_truth, saved_outcomes
from forca_cli.options import Setup
from forca_cli.twin.host import LockstepHost
from forca_core.pose import Array

PLOT_STRIDE = 10
Order = tuple[Setup, int, Path]
"""The arguments of `run_trial`."""


@dataclass(frozen=True)
class Trial:
    """One seed. A program that learns from its misses may take several attempts; this is the last."""

    task: str
    seed: int
    attempts: int
    outcome: Outcome
    truth: dict[str, Any]
    time: Array
    force: Array

    @property
    def succeeded(self) -> bool:
        return self.outcome.succeeded(self.truth)


def run_trial(setup: Setup, seed: int, folder: Path) -> Trial:
    task = setup.assignment.brief.name
    folder.mkdir(parents=True)
    assignment = setup.assignment.model_copy(update={"model": None})
    hidden = setup.twin.model_copy(update={"seed": seed})
    setup = setup.model_copy(update={"assignment": assignment, "hidden": hidden, "folder": folder})
    with contextlib.closing(LockstepHost(setup)) as host:
        ending = host.run_agent(lambda *_: None, threading.Event())
        outcomes, truth = list(saved_outcomes(folder).values()), None
        for outcome in outcomes:
            truth = host.truth(outcome.bag) if outcome.bag else None
            save_truth(outcome, seed, truth)
    if not outcomes or not (bag := outcomes[-1].bag):
        outcome = Outcome(status=ending.status, reason=ending.reason, author="library")
        return Trial(task, seed, 0, outcome, {}, np.zeros(0), np.zeros(0))
    recording = read_bag(bag)
    starts = np.arange(0, len(recording.time), PLOT_STRIDE)
    peaks = np.maximum.reduceat(np.linalg.norm(recording.force, axis=1), starts)
    return Trial(
        task, seed, len(outcomes), outcomes[-1], truth or {}, recording.time[starts], peaks
    )


def orders_for(setups: Iterable[Setup], seeds: range, folder: Path) -> list[Order]:
    return [
        (setup, seed, folder / setup.assignment.brief.name / f"seed-{seed}")
        for setup in setups
        for seed in seeds
    ]


def run_trials(setups: Iterable[Setup], seeds: range, folder: Path, jobs: int) -> Iterator[Trial]:
    """In order, as they finish. Under `joblib.parallel_config`, another backend does the work."""
    calls = (joblib.delayed(run_trial)(*order) for order in orders_for(setups, seeds, folder))
    trials: Iterator[Trial] = joblib.Parallel(n_jobs=jobs, return_as="generator")(calls)
    return trials
