"""YAML files as people write them, with the line of every key for the messages about them."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from forca_core.errors import BadInput

MAX_BYTES = 1024**2
MAX_VALUES = 20_000
PASTED = {
    r"^ *\t": "is indented with a tab. Use spaces",
    r"^[^#]*\xa0": "has a no-break space. Use a plain one",
    r"^```": "is a Markdown fence. Delete it",
}
Model = TypeVar("Model", bound=BaseModel)
Complaint = tuple[str, str]
"""A key, such as `limits.force`, and what is wrong with it."""


class Document(NamedTuple):
    origin: str
    fields: dict[str, Any]
    lines: dict[str, int]
    """By dotted key. The items of a list are numbered from 0."""

    def get(self, key: str) -> Any:
        return lookup(self.fields, key)

    def refuse(self, complaints: Iterable[Complaint]) -> None:
        """Raise, if there is anything to complain of."""
        found = sorted({self._located(key, text) for key, text in complaints})[:30]
        if found:
            raise BadInput("\n".join(text for _, text in found))

    def validated(self, kind: type[Model], fields: dict[str, Any]) -> Model:
        """`fields` are this file's, with the defaults."""
        try:
            model = kind.model_validate(fields)
        except ValidationError as error:
            self.refuse(_complaint(finding, fields) for finding in error.errors())
            raise
        plain = model.model_dump()
        self.refuse(
            (key, "must be a number, not yes, no, on or off")
            for key in self.lines
            if isinstance(self.get(key), bool) and isinstance(lookup(plain, key), float)
        )
        return model

    def _located(self, key: str, text: str) -> tuple[int, str]:
        known = key
        while known and known not in self.lines:
            known = known.rpartition(".")[0]
        line = self.lines.get(known, 0)
        where = f"{self.origin}, line {line}" if line else self.origin
        return line, ": ".join(filter(None, (where, key[:80], text))) + "."


def lookup(value: Any, key: str) -> Any:
    for part in filter(None, key.split(".")):
        if isinstance(value, Mapping):
            value = value.get(part)
        elif isinstance(value, list | tuple) and part.isdecimal() and int(part) < len(value):
            value = value[int(part)]
        else:
            return None
    return value


def check_size(path: Path) -> None:
    if not path.is_file():
        raise BadInput(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES // 1024} KiB, which no such file needs.")


def read_yaml(path: Path) -> Document:
    check_size(path)
    lines: dict[str, int] = {}
    try:
        with path.open("rb") as file:
            root = yaml.compose(file, yaml.SafeLoader)
        fields = _plain(root, "", lines) if root else None
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not valid YAML: {error}{_pasted(path)}") from None
    except (OverflowError, ValueError):
        raise BadInput(f"{path} has a \\U escape that stands for no character.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply.") from None
    if not isinstance(fields, dict):
        raise BadInput(f"{path} must hold `key: value` lines.")
    return Document(str(path), fields, lines)


def merged(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    fields = dict(defaults)
    for key, value in given.items():
        if isinstance(default := defaults.get(key), dict) and isinstance(value, dict | None):
            fields[key] = merged(default, value or {})
        else:
            fields[key] = value
    return fields


def _pasted(path: Path) -> str:
    """The first thing that is hard to see, and that YAML's own message does not name."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    hints = (
        f"\nLine {number} {text}."
        for number, line in enumerate(lines, start=1)
        for pattern, text in PASTED.items()
        if re.match(pattern, line)
    )
    return next(hints, "")


def _plain(node: yaml.Node, key: str, lines: dict[str, int]) -> Any:
    """Keys in any letter case, but each only once: a second `limits:` must not undo the first."""
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node)
    is_list = isinstance(node, yaml.SequenceNode)
    children: dict[str, Any] = {}
    for index, item in enumerate(node.value):
        label, child = (item, item) if is_list else item
        name = str(index) if is_list else str(label.value).lower()
        if name in children or len(lines) > MAX_VALUES:
            problem = f"`{name}` is given twice" if name in children else "it has too many values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=label.start_mark)
        path = f"{key}.{name}" if key else name
        lines[path] = label.start_mark.line + 1
        children[name] = _plain(child, path, lines)
    return list(children.values()) if is_list else children


def _scalar(node: yaml.ScalarNode) -> Any:
    """YAML would read 030 as 24, 1:30 as 90, and a camera's serial number as octal."""
    kind = node.tag.rpartition(":")[2]
    decimal = re.fullmatch(r"[-+]?(0|[1-9][0-9_]{0,30})", node.value)
    if kind == "timestamp" or (kind == "int" and not decimal) or ":" in node.value:
        return node.value
    try:
        return yaml.constructor.SafeConstructor().construct_object(node)
    except (ValueError, KeyError, IndexError):  # A tag that does not fit its text.
        return node.value


def _complaint(finding: ErrorDetails, fields: dict[str, Any]) -> Complaint:
    # A union's branches are named in the location too.
    parts = [str(p) for p in finding["loc"] if not re.fullmatch(r"float|str|tuple\[.*", str(p))]
    key, given = ".".join(parts), finding["input"]
    if finding["type"] == "extra_forbidden":
        siblings = [
            name for name in lookup(fields, ".".join(parts[:-1])) or () if name != parts[-1]
        ]
        close = difflib.get_close_matches(parts[-1][:80], siblings, 1)
        hint = f"Did you mean `{close[0]}`" if close else f"Use: {', '.join(siblings)}"
        return key, f"there is no such key. {hint}"
    if finding["type"] == "float_parsing":
        if re.fullmatch(r"[-+]?\d+,\d+", given):
            return key, f"write {given!r:.60} with a decimal point, and no comma"
        return key, f"must be a plain number in SI units (m, kg, s, N, rad), not {given!r:.60}"
    message = finding["msg"].removeprefix("Value error, ")
    return key, message if isinstance(given, dict) else f"{message} (got {given!r:.60})"
