"""From a command's options to everything that a cell needs."""

import os
from pathlib import Path
from typing import Any

from pydantic import field_validator

from forca_agent.assignment import Assignment, Budget, Feedback
from forca_agent.library.store import default_folder
from forca_agent.nodes.link import Part
from forca_cli.cell_file import load_cell, with_defaults
from forca_cli.program_file import load_program
from forca_cli.task_file import UNNAMED, Task, built_in_tasks, load_task
from forca_cli.twin.hidden import Hidden
from forca_core.config import CellConfig, Strict
from forca_core.errors import BadInput
from forca_sim.tasks import scene_class

DEFAULT_MODEL = "gpt-5.4"
SETUP_FILE = "setup.json"
USUAL_TASKS = {"arm": "drawer", "aerial": "air-pick"}


class Setup(Strict):
    """With a `folder`, the agent works in that one; else in a new one under `out` for each goal."""

    cell: CellConfig
    hidden: Hidden | None
    """None on a real cell."""
    assignment: Assignment
    fast: bool = False
    part: Part = "all"
    out: Path = Path("runs")
    folder: Path | None = None

    @field_validator("cell", mode="before")
    @classmethod
    def _from_any_release(cls, cell: Any) -> Any:
        return with_defaults(cell) if isinstance(cell, dict) else cell

    @property
    def seed(self) -> int:
        return self.hidden.seed if self.hidden else 0

    @property
    def twin(self) -> Hidden:
        """For what only the twin can do."""
        if self.hidden is None:
            raise BadInput("This needs the twin, and the cell's file says `kind: real`.")
        return self.hidden


def prepare(
    task: str | None,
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
    watch: bool = False,
    out: Path = Path("runs"),
    part: Part = "all",
) -> Setup:
    loaded = load_task(task, conditions, say)
    config = load_cell(cell or loaded.cell, loaded.tool)
    for option, used in (
        ("--fast", fast),
        ("--watch", watch),
        ("--seed", seed),
        ("--set", conditions),
    ):
        if used and config.real:
            raise BadInput(f"{option} is for the twin, and {cell} is a real cell.")
        if used and part == "agent" and option != "--seed":
            raise BadInput(f"{option} is for a twin on this host, and the cell is on another.")
    hidden = None if config.real else hide(loaded, seed).model_copy(update={"watch": watch})
    if hidden:
        require_body(hidden, config, cell)
    if watch and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise BadInput(
            "--watch needs a screen, and DISPLAY is not set. A run's report has its pictures."
        )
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
    return Setup(
        cell=config, hidden=hidden, assignment=assignment, fast=fast, out=out.absolute(), part=part
    )


def standing_task(task: str | None, cell: str | None) -> str | None:
    """A graph that waits for goals needs a scene on the twin, and none on a real cell."""
    config = load_cell(cell or "twin")
    return task or (None if config.real else USUAL_TASKS[config.body])


def require_body(hidden: Hidden, config: CellConfig, cell: str | None) -> None:
    if (body := scene_class(hidden.scene).BODY) != config.body:
        raise BadInput(f"This task needs a cell with `body: {body}`, and {cell} has {config.body}.")


def hide(task: Task, seed: int) -> Hidden:
    if task.brief.name == UNNAMED:
        raise BadInput(
            "The twin needs a task, or a task's file with an `mjcf` or a `scene`: "
            f"{', '.join(built_in_tasks())}."
        )
    if not task.tool:
        raise BadInput("The task's `tool` is empty. Name one, or leave the key out.")
    scene_class(scene := task.own or task.brief.name).validate(task.conditions)
    return Hidden(scene=scene, conditions=task.conditions, seed=seed)


def configured_model(name: str | None) -> str | None:
    if any(os.environ.get(key, "").strip() for key in ("OPENAI_API_KEY", "OPENAI_BASE_URL")):
        return name or DEFAULT_MODEL
    if name:
        raise BadInput(
            f"The model {name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own."
        )
    return None
