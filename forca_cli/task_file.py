"""Reads a task: one that is built in, or a user's file."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from forca_cli.documents import Document, merged, read_yaml
from forca_core.config import Brief, Strict
from forca_core.errors import BadInput
from forca_sim.own_scene import OwnScene
from forca_skills.share import share

Condition = float | tuple[float, float] | str
UNNAMED = "task"
"""The name of a task that has no scene on the twin, and no program in the library."""
_UNNAMED_TASK = {
    "scene": UNNAMED,
    "instruction": "No instruction was given. Move nothing, and say so.",
    "time_limit": 120.0,
    "tool": None,
    "conditions": {},
}


class TaskFile(Strict):
    scene: str
    instruction: str
    time_limit: float
    tool: str | None
    cell: Literal["twin", "twin-strike", "air"] = "twin"
    conditions: dict[str, Condition]


class Task(NamedTuple):
    """`conditions` are for the twin alone."""

    brief: Brief
    tool: str | None
    cell: str
    conditions: dict[str, Condition]
    own: OwnScene | None = None


def built_in_tasks() -> list[str]:
    return sorted(file.stem for file in (share() / "config" / "tasks").glob("*.yaml"))


def load_task(name: str | None, settings: list[str] | None = None, say: str | None = None) -> Task:
    """A built-in task, or a file with its own `mjcf`, or one that changes a built-in `scene`.

    For a real cell, a file with an instruction needs no scene, and there need be no task at all.
    """
    known = built_in_tasks()
    if name is None or name.lower() in known:
        given = Document(name or "--say", {"scene": name}, {})
    elif Path(name).is_file():
        given = read_yaml(Path(name))
    else:
        raise BadInput(f"There is no task or file {name!r}. The tasks are: {', '.join(known)}.")
    if "cell" in given.fields:
        given.refuse([("cell", "a task's file cannot choose the cell. Use --cell")])
    own = None
    if "mjcf" in given.fields:
        own, given = _own_scene(given)
        # The name goes into those of folders and library entries, and must not be a built-in task's.
        scene = re.sub(r"[^a-z0-9]+", "-", Path(given.origin).stem.lower()).strip("-")[:40]
        scene = f"own-{scene}" if scene in (*known, UNNAMED) or not scene[:1].isalpha() else scene
        defaults = {"time_limit": _UNNAMED_TASK["time_limit"], "tool": "gripper", "conditions": {}}
    elif given.get("scene") is None and (name is None or given.get("instruction")):
        scene, defaults = UNNAMED, _UNNAMED_TASK
    else:
        if (scene := str(given.get("scene")).strip().lower()) not in known:
            given.refuse([("scene", f"{scene!r:.60} is not one of: {', '.join(known)}")])
        defaults = read_yaml(share() / "config" / "tasks" / f"{scene}.yaml").fields
    task = given.validated(TaskFile, merged(defaults, given.fields | {"scene": scene}))
    conditions = {key: _plain(value) for key, value in task.conditions.items()}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise BadInput(f"--set takes KEY=VALUE, not {setting!r}.")
        conditions[key.strip().lower()] = _plain(value)
    brief = {
        "name": scene,
        "instruction": task.instruction if say is None else say.strip(),
        "time_limit": task.time_limit,
    }
    tool = task.tool and task.tool.strip().lower()
    return Task(given.validated(Brief, brief), tool, task.cell, conditions, own)


def _own_scene(given: Document) -> tuple[OwnScene, Document]:
    """The scene, and the rest of the file."""
    if "scene" in given.fields:
        given.refuse([("scene", "a task has a built-in `scene` or its own `mjcf`, not both")])
    own = given.validated(
        OwnScene, {k: v for k, v in given.fields.items() if k in OwnScene.model_fields}
    )
    rest = {key: value for key, value in given.fields.items() if key not in OwnScene.model_fields}
    mjcf = (Path(given.origin).parent / own.mjcf.expanduser()).absolute()
    return own.model_copy(update={"mjcf": mjcf}), given._replace(fields=rest)


def _plain(value: Condition) -> Condition:
    """YAML reads `1e4` as text."""
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        return value.strip().lower()
