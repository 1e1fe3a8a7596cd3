"""From a command's options to everything that a cell needs."""

import os
from pathlib import Path
from typing import Any

from pydantic import field_validator

from forca_agent.assignment import Assignment, Budget, Feedback
from forca_agent.library.store import default_folder
from forca_cli.files import load_cell, load_program, load_task, with_defaults
from forca_cli.twin.hidden import Hidden
from forca_core.config import CellConfig, Strict
from forca_core.errors import BadInput
from forca_sim.tasks import scene_class

DEFAULT_MODEL = "gpt-5.4"
SETUP_FILE = "setup.json"


class Setup(Strict):
    """With a `folder`, the agent works in that one; else in a new one under `out` for each goal."""

    cell: CellConfig
    hidden: Hidden
    assignment: Assignment
    fast: bool = False
    out: Path = Path("runs")
    folder: Path | None = None

    @field_validator("cell", mode="before")
    @classmethod
    def _from_any_release(cls, cell: Any) -> Any:
        return with_defaults(cell) if isinstance(cell, dict) else cell


def prepare(
    task: str,
    cell: str | None = None,
    *,
    seed: int = 0,
    conditions: list[str] | None = None,
    say: str | None = None,
    model: str | None = None,
    force: bool = True,
    basic: bool = False,
    from_scratch: bool = False,
    feedback: Feedback = "active",
    tune: Path | None = None,
    program: Path | None = None,
    budget: Budget | None = None,
    fast: bool = False,
    out: Path = Path("runs"),
) -> Setup:
    loaded = load_task(task, conditions, say)
    config = load_cell(cell or loaded.cell, loaded.tool)
    scene_class(loaded.brief.name).validate(loaded.conditions)
    assignment = Assignment(
        brief=loaded.brief,
        model=configured_model(model),
        library=default_folder(),
        budget=budget or Budget(),
        force=force,
        basic=basic,
        from_scratch=from_scratch,
        feedback=feedback,
        tune=load_program(tune) if tune else None,
        program=load_program(program) if program else None,
    )
    if from_scratch and not assignment.model and not tune:
        raise BadInput(
            "--from-scratch needs a model to write the program: set OPENAI_API_KEY or OPENAI_BASE_URL."
        )
    hidden = Hidden(scene=loaded.brief.name, conditions=loaded.conditions, seed=seed)
    return Setup(cell=config, hidden=hidden, assignment=assignment, fast=fast, out=out.absolute())


def configured_model(name: str | None) -> str | None:
    if any(os.environ.get(key, "").strip() for key in ("OPENAI_API_KEY", "OPENAI_BASE_URL")):
        return name or DEFAULT_MODEL
    if name:
        raise BadInput(
            f"The model {name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own."
        )
    return None
