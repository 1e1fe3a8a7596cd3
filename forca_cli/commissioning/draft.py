"""A cell's file on its first day, when what calibration measures is still empty."""

from collections.abc import Collection
from typing import Any, NamedTuple

from forca_cli.cell_file import cell_from, read_cell, with_defaults
from forca_cli.documents import lookup
from forca_core.config import CellConfig

CAMERA_KEYS = ("position", "quaternion", "calibration_error")
COMMANDS = {
    "payload": "forca calibrate payload",
    "tip": "forca calibrate tip",
    "camera": "forca calibrate hand-eye --camera fixed",
    "wrist_camera": "forca calibrate hand-eye --camera wrist",
}


class Draft(NamedTuple):
    """Nothing may move by a `cell` with `unmeasured` parts: the twin's values stand in for them."""

    cell: CellConfig
    unmeasured: list[str]
    """Keys of `COMMANDS`."""


def load_draft(name: str, disregarded: Collection[str] = ()) -> Draft:
    document, defaults = read_cell(name), with_defaults({})
    if str(document.get("kind")).strip().lower() != "real":
        return Draft(cell_from(document), [])
    tool = f"tools.{str(document.get('mounted')).strip().lower()}"
    parts = {
        "payload": (tool, "tools.gripper", ("mass", "centre_of_mass")),
        "tip": (tool, "tools.gripper", ("length",)),
        "camera": ("camera", "camera", CAMERA_KEYS),
        "wrist_camera": ("wrist_camera", "wrist_camera", CAMERA_KEYS),
    }
    unmeasured = []
    for part, (section, model, keys) in parts.items():
        if not isinstance(fields := document.get(section), dict):
            continue  # There is no such camera, or the reader will say what is missing.
        if empty := [key for key in keys if part in disregarded or fields.get(key) in (None, "")]:
            unmeasured.append(part)
            fields |= {key: _stand_in(key, lookup(defaults, f"{model}.{key}")) for key in empty}
    return Draft(cell_from(document), unmeasured)


def _stand_in(key: str, value: Any) -> Any:
    """A quaternion with named parts is not doubted."""
    return dict(zip("xyzw", value, strict=True)) if key == "quaternion" else value
