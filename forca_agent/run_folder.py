"""Where a run keeps its rollouts. Nothing that is already there is ever overwritten."""

import itertools
import json
import time
from pathlib import Path
from typing import Any

from forca_agent.jobs import Outcome
from forca_core.errors import BadInput

OUTCOME = "outcome.json"
TRUTH = "truth.json"
REVIEW = "review.json"


def new_run_folder(parent: Path, task: str) -> Path:
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{task}"
    for count in itertools.count(1):
        folder = parent / (name if count == 1 else f"{name}-{count}")
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            if not (isinstance(error, FileExistsError) and folder.exists()):
                raise BadInput(f"A run cannot be stored in {parent}: {error.strerror}.") from None
        else:
            break
    return folder


def rollout_folder(run: Path, number: int) -> Path:
    return run / f"rollout-{number:03}"


def diagnostic_folder(rollout: Path, number: int) -> Path:
    return rollout / f"diagnostic-{number}"


def write_whole(file: Path, text: str) -> None:
    """A kill leaves either the whole file or none."""
    partial = file.with_suffix(".part")
    partial.write_text(text, encoding="utf-8")
    partial.replace(file)


def save_outcome(folder: Path, outcome: Outcome) -> None:
    write_whole(folder / OUTCOME, outcome.model_dump_json(indent=1))


def save_truth(outcome: Outcome, seed: int, truth: dict[str, Any] | None) -> None:
    """For the user. The agent never reads it."""
    if outcome.bag and truth:
        write_whole(outcome.bag.parent / TRUTH, json.dumps({"seed": seed, **truth}, indent=1))


def saved_truth(run: Path, number: int) -> dict[str, Any] | None:
    file = rollout_folder(run, number) / TRUTH
    return json.loads(file.read_bytes()) if file.exists() else None


def saved_outcomes(run: Path) -> dict[int, Outcome]:
    return {
        int(file.parent.name.removeprefix("rollout-")): Outcome.model_validate_json(
            file.read_bytes()
        )
        for file in sorted(run.glob(f"rollout-[0-9][0-9][0-9]/{OUTCOME}"))
    }


def saved_diagnostics(run: Path) -> dict[Path, Outcome]:
    files = sorted(run.glob(f"rollout-*/diagnostic-*/{OUTCOME}"))
    return {file.parent: Outcome.model_validate_json(file.read_bytes()) for file in files}
