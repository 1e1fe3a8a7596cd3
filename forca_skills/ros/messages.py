"""Requests and results as dictionaries, and errors as their `status` and `reason`."""

import array
import importlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from pydantic import ValidationError

from forca_core.errors import BadInput, Halt, Rejected, explain

Fields = dict[str, Any]
_GEOMETRY = (Point, Vector3, Quaternion)


def interface(type_name: str) -> Any:
    package, kind, name = type_name.split("/")
    return getattr(importlib.import_module(f"{package}.{kind}"), name)


def fill(message: Any, fields: Mapping[str, Any]) -> Any:
    if hasattr(message, "success") and "status" in fields:  # std_srvs/Trigger
        fields = {"success": fields["status"] == "completed", "message": fields["reason"]}
    if hasattr(message, "ok") and "status" in fields:  # SwitchController
        fields = {"ok": fields["status"] == "completed", "message": fields["reason"]}
    for name, value in fields.items():
        blank = getattr(message, name)
        if isinstance(blank, _GEOMETRY):
            blank = type(blank)(**dict(zip("xyzw", map(float, value), strict=False)))
        elif isinstance(blank, array.array):
            blank.frombytes(
                value if isinstance(value, bytes) else np.asarray(value, blank.typecode).tobytes()
            )
        elif isinstance(blank, np.ndarray):
            blank = np.array(value, blank.dtype)
        else:
            blank = type(blank)(value)
        setattr(message, name, blank)
    return message


def read(message: Any) -> Fields:
    fields = {name: getattr(message, name) for name in message.get_fields_and_field_types()}
    return {
        name: tuple(read(value).values()) if isinstance(value, _GEOMETRY) else value
        for name, value in fields.items()
    }


def attempt(work: Callable[[], Mapping[str, Any] | None]) -> Fields:
    """The fields that `work` returns, or its error."""
    try:
        return {"status": "completed", "reason": "", **(work() or {})}
    except Halt as halt:
        return {"status": halt.status, "reason": halt.reason}
    except ValidationError as error:
        return {"status": "refused", "reason": explain(error)}
    except (Rejected, BadInput) as refusal:
        return {"status": "refused", "reason": str(refusal)}


def checked(fields: Fields) -> Fields:
    """The other way round: raises the error that a reply carries."""
    if "success" in fields:
        fields = {
            "status": "completed" if fields["success"] else "fault",
            "reason": fields["message"],
        }
    status, reason = fields["status"], fields["reason"]
    if status == "refused":
        raise Rejected(reason)
    if status != "completed":
        raise Halt(status or "fault", reason or "A node failed without a reason: see its log.")
    return {name: value for name, value in fields.items() if name not in ("status", "reason")}
