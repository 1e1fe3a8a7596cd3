"""From a command's options to everything that a cell needs."""

import os
from dataclasses import dataclass
from pathlib import Path

from forca_agent.loop import Assignment
from forca_cli.files import load_cell, load_task
from forca_cli.twin.hidden import Hidden
from forca_core.config import CellConfig
from forca_core.errors import BadInput
from forca_sim.tasks import scene_class

DEFAULT_MODEL = "gpt-5.4"


@dataclass(frozen=True)
class Setup:
    cell: CellConfig
    hidden: Hidden
    assignment: Assignment


def prepare(
    task: str, cell: str = "twin", *, seed: int = 0, conditions: list[str] | None = None,
    say: str | None = None, model: str | None = None, force: bool = True, out: Path = Path("runs"),
    max_rollouts: int = 20,
) -> Setup:  # fmt: skip
    loaded = load_task(task, conditions, say)
    config = load_cell(loaded.cell if cell == "twin" else cell, loaded.tool)
    scene_class(loaded.brief.name).validate(loaded.conditions)
    hidden = Hidden(scene=loaded.brief.name, conditions=loaded.conditions, seed=seed)
    assignment = Assignment(
        brief=loaded.brief,
        out=out.absolute(),
        model=_model(model),
        force=force,
        max_rollouts=max_rollouts,
    )
    return Setup(config, hidden, assignment)


def _model(name: str | None) -> str | None:
    if any(
        os.environ.get(variable, "").strip() for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL")
    ):
        return name or DEFAULT_MODEL
    if name:
        raise BadInput(
            f"--model {name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own."
        )
    return None
