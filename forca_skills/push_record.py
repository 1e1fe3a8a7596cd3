"""Which force sensors have passed the guided push test, in the user's state folder."""

import hashlib
import json
import os
import time
from pathlib import Path

from forca_core.config import CellConfig
from forca_core.doctor.findings import Finding, fail, ok
from forca_core.doctor.push import CHECK
from forca_core.errors import BadInput


def push_status(config: CellConfig) -> Finding:
    try:
        passed = time.localtime(_file(config).stat().st_mtime)
    except OSError:
        return fail(
            CHECK,
            "This cell's force sensor has not passed the push test with these settings, so its "
            "sign and axes are unknown, and nothing may move. Run `forca doctor --push` with "
            "this cell.",
        )
    return ok(CHECK, f"passed on {time.strftime('%Y-%m-%d', passed)}")


def record_push(config: CellConfig, *, passed: bool) -> None:
    """A failure takes an earlier pass back."""
    file = _file(config)
    try:
        if passed:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(_settings(config), encoding="utf-8")
        else:
            file.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(
            f"The push test's result cannot be stored in {file.parent}: {error.strerror}. "
            "Set XDG_STATE_HOME."
        ) from None


def _settings(config: CellConfig) -> str:
    """All that says which sensor this is, and how to read it. The addresses tell cells apart."""
    sensor = {"separate", "frame", "sign", "position", "quaternion"}
    wanted = {"sensor": sensor, "arm": {"model", "address", "origins"}, "topics": {"wrench"}}
    return json.dumps(config.model_dump(include=wanted | {"gripper": {"address"}}), sort_keys=True)


def _file(config: CellConfig) -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    name = hashlib.sha256(_settings(config).encode()).hexdigest()[:24]
    return state / "forca" / "push-tests" / f"{name}.json"
