"""Reads a cell's file: the defaults, what a real cell must state, and the factory calibration."""

from pathlib import Path
from typing import Any

from forca_cli.cell_checks import implausible
from forca_cli.documents import Complaint, Document, lookup, merged, read_yaml
from forca_core.agreement import UNCALIBRATED, same_origins
from forca_core.arms import ARMS
from forca_core.config import CellConfig, Flight, Strict
from forca_core.errors import BadInput
from forca_core.kinematics import Chain, Origin
from forca_skills.share import share

CHOICES = (
    "kind", "body", "drivers", "network", "planner", "mounted", "arm.model", "sensor.sign",
    "gripper.driver",
)  # fmt: skip
QUATERNIONS = ("camera.quaternion", "wrist_camera.quaternion", "sensor.quaternion")
CAMERA_KEYS = ("parent", "child", "position", "quaternion", "calibration_error")
CALIBRATED_LINKS = ("shoulder", "upper_arm", "forearm", "wrist_1", "wrist_2", "wrist_3")
STATED = {
    "arm": (("drivers", "arm.model", "arm.kinematics", "sensor.includes_weight"), ("camera",)),
    "aerial": (tuple(f"flight.{name}" for name in Flight.model_fields), ()),
}
"""What a real cell with each body must state of it, and its cameras besides the wrist's."""


class _Placement(Strict):
    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float


class _Calibration(Strict):
    kinematics: dict[str, _Placement]


def with_defaults(cell: dict[str, Any]) -> dict[str, Any]:
    """A cell's file says only what differs, and a stored run only what its release knew of."""
    config = share() / "config"
    defaults = read_yaml(config / "cells" / "twin.yaml").fields
    tools = sorted((config / "tools").glob("*.yaml"))
    defaults["tools"] = {file.stem: read_yaml(file).fields for file in tools}
    if cell.get("body") == "aerial":
        defaults = merged(defaults, read_yaml(config / "cells" / "air.yaml").fields)
    fields = merged(defaults, cell)
    if _no_wrist_camera(cell):
        fields["wrist_camera"] = None
    return fields


def load_cell(name: str, tool: str | None = None) -> CellConfig:
    """A built-in cell, or a file. `tool` is the task's: the twin mounts it, a real cell must have."""
    return cell_from(read_cell(name), tool)


def require_arm(name: str, command: str) -> None:
    """For the commands that commission a UR arm."""
    if str(read_cell(name).get("body")).strip().lower() == "aerial":
        raise BadInput(
            f"`forca {command}` is for an arm, and {name} has `body: aerial`. Measure its tool and "
            "its camera with your own tools. `forca up` names a topic that is missing, and each "
            "reset checks the thrust against the weight: see docs/aerial.md."
        )


def read_cell(name: str) -> Document:
    built_in = {file.stem: file for file in (share() / "config" / "cells").glob("*.yaml")}
    return read_yaml(built_in.get(name, Path(name)))


def cell_from(document: Document, tool: str | None = None) -> CellConfig:
    named = _tidy(document)
    kind = document.get("kind")
    if kind not in ("twin", "real"):
        document.refuse([("kind", f"must be `twin` or `real` (got {kind!r:.60})")])
    fields = with_defaults(document.fields)
    if kind == "real":
        document.refuse(_unstated(document, fields))
    elif tool:
        fields["mounted"] = tool
    cell = document.validated(CellConfig, fields)
    if tool and tool != cell.mounted:
        document.refuse([("mounted", f"the {cell.mounted} is on, and the task needs the {tool}")])
    document.refuse(implausible(cell, named))
    return _calibrated(cell, document, Path(document.origin).parent)


def _no_wrist_camera(cell: dict[str, Any]) -> bool:
    return str(cell.get("wrist_camera", "")).lower() in ("none", "false")


def _tidy(document: Document) -> set[str]:
    """Put the fields into one spelling. Returns the quaternions whose parts were named."""
    named = set()
    for key in (*CHOICES, *QUATERNIONS):
        section, _, name = key.rpartition(".")
        holder, value = document.get(section), document.get(key)
        if key in CHOICES and isinstance(value, str):
            holder[name] = value.strip().lower()
        elif key in QUATERNIONS and isinstance(value, dict) and set(value) == set("xyzw"):
            holder[name] = [value[part] for part in "xyzw"]
            named.add(key)
    return named


def _unstated(document: Document, fields: dict[str, Any]) -> list[Complaint]:
    """The twin's value for any of these would be a guess about someone's hardware."""
    given = document.get
    keys, cameras = map(list, STATED.get(str(fields["body"]), ((), ())))
    keys += ["mounted", "workspace.low", "workspace.high"]
    if given("gripper.driver") != "own":
        keys += ["gripper.address"]
    if tool := given("mounted"):
        keys += [f"tools.{tool}.{name}" for name in ("length", "mass", "centre_of_mass")]
    if given("sensor.separate") is True:
        keys += [f"sensor.{name}" for name in ("frame", "rate", "sign", "position", "quaternion")]
        keys += ["topics.wrench"]
    if given("wrist_camera") is None:
        keys += ["wrist_camera"]
    elif lookup(fields, "wrist_camera"):
        cameras += ["wrist_camera"]
    keys += [f"{camera}.{name}" for camera in cameras for name in CAMERA_KEYS]
    if given("drivers") == "start" and "arm.model" in keys:
        keys += ["arm.address", *(f"{camera}.serial" for camera in cameras if len(cameras) > 1)]
    return [(key, "a real cell must state this") for key in keys if given(key) in (None, "")]


def _calibrated(cell: CellConfig, document: Document, folder: Path) -> CellConfig:
    if cell.arm.origins:
        document.refuse([("arm.origins", "these come from the file in `arm.kinematics`")])
    if cell.arm.kinematics.lower() == "nominal":
        return cell
    file = (folder / Path(cell.arm.kinematics).expanduser()).absolute()
    try:
        origins = read_calibration(file)
    except BadInput as error:
        document.refuse([("arm.kinematics", str(error).rstrip("."))])
        raise
    measured = Chain(0.0, ARMS[cell.arm.model], origins).origins
    fitting = [
        model
        for model, links in ARMS.items()
        if same_origins(Chain(0.0, links).origins, measured, UNCALIBRATED)
    ]
    if cell.arm.model not in fitting:
        other = f"a {fitting[0]}" if fitting else "no arm that forca knows"
        document.refuse([("arm.kinematics", f"{file} is of {other}, not of a {cell.arm.model}")])
    arm = cell.arm.model_copy(update={"kinematics": str(file), "origins": origins})
    return cell.model_copy(update={"arm": arm})


def read_calibration(file: Path) -> tuple[Origin, ...]:
    """The joints' origins, from the file that ur_calibration writes."""
    document = read_yaml(file)
    links = {name: document.get(f"kinematics.{name}") for name in CALIBRATED_LINKS}
    if None in links.values():
        raise BadInput(
            f"{file} is no calibration: it needs `kinematics`, with {', '.join(CALIBRATED_LINKS)}."
        )
    placements = document.validated(_Calibration, {"kinematics": links}).kinematics.values()
    return tuple((p.x, p.y, p.z, p.roll, p.pitch, p.yaw) for p in placements)
