"""This machine: its disk, its sandbox, and its way to the model."""

import os
import queue
import shutil
import threading
from pathlib import Path

from forca_agent.model.conversation import Message, Tool
from forca_agent.sandbox.process import Sandbox
from forca_core.doctor.findings import Finding, fail, ok, skip, warn
from forca_core.errors import BadInput, Halt

GB = 1e9
LEAST, AMPLE = 0.2 * GB, 2 * GB
MODEL_SECONDS = 45.0


def check_disk(out: Path) -> Finding:
    folder = next(
        path for path in (out.absolute(), *out.absolute().parents) if os.path.exists(path)
    )
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        return fail("disk", f"Runs cannot be stored in {folder}. Give another --out.")
    if (free := shutil.disk_usage(folder).free) >= AMPLE:
        return ok("disk", f"{free / GB:.0f} GB free in {folder}")
    return (fail if free < LEAST else warn)(
        "disk",
        f"Only {free / GB:.1f} GB is free in {folder}. Remove old runs, or give another --out.",
    )


def check_sandbox() -> Finding:
    try:
        with Sandbox() as sandbox:
            sandbox.wait_until_confined(cpu_seconds=10)
    except Halt as halt:
        return fail("sandbox", halt.reason)
    return ok("sandbox", "the kernel confines programs")


def check_model(name: str | None) -> Finding:
    """Asks for one tool call, as a run would."""
    if name is None:
        return skip("model", "none is set, so only your own programs and the library's can run")
    answers: queue.SimpleQueue[Finding] = queue.SimpleQueue()
    # A run's own patience with a model is a quarter of an hour.
    threading.Thread(target=lambda: answers.put(_ask(name)), daemon=True).start()
    try:
        return answers.get(timeout=MODEL_SECONDS)
    except queue.Empty:
        return warn("model", f"{name} gave no answer in {MODEL_SECONDS:g} s. Check its server.")


def _ask(name: str) -> Finding:
    from forca_agent.model.client import ModelClient  # noqa: PLC0415  It loads slowly.

    tool = Tool("ready", "Say that you are ready.", {"type": "object", "properties": {}})
    try:
        answer = ModelClient(name).ask([Message("user", "Call the tool `ready`.")], [tool])
    except (BadInput, Halt) as error:
        return fail("model", str(error))
    if not answer.calls:
        return warn("model", f"{name} answers, and calls no tool. Choose a --model that can.")
    return ok("model", f"{name} answers, and calls tools")
