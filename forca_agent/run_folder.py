"""Where a run keeps its rollouts. Nothing that is already there is ever overwritten."""

import contextlib
import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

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


@contextlib.contextmanager
def by_way_of(scratch: Path, file: Path) -> Iterator[Path]:
    """Gives `scratch`, which takes the place of `file` once it is whole.

    A kill, or a full disk, leaves the whole new file or whatever was there before.
    """
    try:
        yield scratch
        scratch.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def writing_whole(file: Path) -> Iterator[BinaryIO]:
    with by_way_of(file.with_suffix(".part"), file) as scratch, scratch.open("wb") as stream:
        yield stream


def write_whole(file: Path, content: str | bytes) -> None:
    with writing_whole(file) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def save_outcome(folder: Path, outcome: Outcome) -> None:
    write_whole(folder / OUTCOME, outcome.model_dump_json(indent=1))


def read_outcome(folder: Path) -> Outcome:
    """With the bag where it is now: the folder may have been moved, or come from another host."""
    outcome = Outcome.model_validate_json((folder / OUTCOME).read_bytes())
    return outcome.model_copy(update={"bag": folder / "bag"})


def save_truth(outcome: Outcome, seed: int, truth: dict[str, Any] | None) -> None:
    """For the user. The agent never reads it."""
    if outcome.bag and truth:
        write_whole(outcome.bag.parent / TRUTH, json.dumps({"seed": seed, **truth}, indent=1))


def saved_truth(run: Path, number: int) -> dict[str, Any] | None:
    file = rollout_folder(run, number) / TRUTH
    return json.loads(file.read_bytes()) if file.exists() else None


def saved_outcomes(run: Path) -> dict[int, Outcome]:
    return {
        int(file.parent.name.removeprefix("rollout-")): read_outcome(file.parent)
        for file in sorted(run.glob(f"rollout-[0-9][0-9][0-9]/{OUTCOME}"))
    }


def saved_diagnostics(run: Path) -> dict[Path, Outcome]:
    files = sorted(run.glob(f"rollout-*/diagnostic-*/{OUTCOME}"))
    return {file.parent: read_outcome(file.parent) for file in files}
