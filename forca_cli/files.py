"""Reads the files that users write: cells, tasks and programs."""

import tokenize
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import yaml
from pydantic import ValidationError

from forca_core.config import Brief, CellConfig, Strict
from forca_core.errors import BadInput, explain
from forca_skills.share import share

MAX_BYTES = 1024**2
Model = TypeVar("Model", bound=Strict)
Condition = float | tuple[float, float] | str


class TaskFile(Strict):
    scene: str
    instruction: str
    time_limit: float
    tool: str
    cell: Literal["twin", "twin-strike"] = "twin"
    conditions: dict[str, Condition]


class Task(NamedTuple):
    """`conditions` are for the twin alone."""

    brief: Brief
    tool: str
    cell: str
    conditions: dict[str, Condition]


def built_in_tasks() -> list[str]:
    return sorted(file.stem for file in (share() / "config" / "tasks").glob("*.yaml"))


def load_task(name: str, settings: list[str] | None = None, say: str | None = None) -> Task:
    """A built-in task, or a file that names one as its `scene` and changes what it likes."""
    known = built_in_tasks()
    if name.lower() in known:
        given: dict[str, Any] = {"scene": name}
    elif Path(name).is_file():
        given = _read_yaml(Path(name))
    else:
        raise BadInput(f"There is no task or file {name!r}. The tasks are: {', '.join(known)}.")
    if "cell" in given:
        raise BadInput(f"{name}: a task's file cannot choose the cell. Use --cell.")
    if (scene := str(given.get("scene", "")).lower()) not in known:
        raise BadInput(f"{name}: `scene` must be one of: {', '.join(known)}.")
    fields = _merged(
        _read_yaml(share() / "config" / "tasks" / f"{scene}.yaml"), given | {"scene": scene}
    )
    task = _validated(TaskFile, fields, name)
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
    return Task(_validated(Brief, brief, name), task.tool, task.cell, conditions)


def with_defaults(cell: dict[str, Any]) -> dict[str, Any]:
    """A cell's file says only what differs, and a stored run only what its release knew of."""
    defaults = _read_yaml(share() / "config" / "cells" / "twin.yaml")
    tools = sorted((share() / "config" / "tools").glob("*.yaml"))
    defaults["tools"] = {file.stem: _read_yaml(file) for file in tools}
    fields = _merged(defaults, cell)
    if str(cell.get("wrist_camera", "")).lower() in ("none", "false"):
        fields["wrist_camera"] = None
    return fields


def load_cell(name: str, tool: str) -> CellConfig:
    given: dict[str, Any] = {}
    if name != "twin":
        built_in = share() / "config" / "cells" / f"{name}.yaml"
        given = _read_yaml(
            built_in if name.startswith("twin") and built_in.is_file() else Path(name)
        )
        if str(given.get("kind")).lower() != "twin":
            raise BadInput(
                f"{name} does not say `kind: twin`. A real cell is refused: forca cannot yet ask a "
                "person to approve each program before it moves."
            )
    return _validated(CellConfig, with_defaults(given | {"kind": "twin", "mounted": tool}), name)


def load_program(path: Path) -> str:
    _check_size(path)
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (SyntaxError, UnicodeError) as error:
        raise BadInput(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from None


class _Loader(yaml.SafeLoader):
    """Keys in any letter case, but each only once: a second `limits:` must not undo the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping: dict[Any, Any] = {}
        for key_node, value_node in node.value:
            if (key := str(key_node.value).lower()) in mapping:
                raise yaml.MarkedYAMLError(
                    problem=f"`{key}` is given twice", problem_mark=key_node.start_mark
                )
            mapping[key] = self.construct_object(value_node, deep=True)
        return mapping


def _check_size(path: Path) -> None:
    if not path.is_file():
        raise BadInput(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES // 1024} KiB, which no such file needs.")


def _read_yaml(path: Path) -> dict[str, Any]:
    _check_size(path)
    try:
        with path.open("rb") as file:
            fields = yaml.load(file, _Loader)
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not valid YAML: {error}") from None
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply.") from None
    if not isinstance(fields, dict):
        raise BadInput(f"{path} must hold `key: value` lines.")
    return fields


def _merged(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    merged = dict(defaults)
    for key, value in given.items():
        if isinstance(default := defaults.get(key), dict) and isinstance(value, dict | None):
            merged[key] = _merged(default, value or {})
        else:
            merged[key] = value
    return merged


def _plain(value: Condition) -> Condition:
    """YAML reads `1e4` as text."""
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        return value.strip().lower()


def _validated(kind: type[Model], fields: dict[str, Any], origin: str) -> Model:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise BadInput(f"{origin}: {explain(error)}.") from None
