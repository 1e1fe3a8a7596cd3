import contextlib
import itertools
import os
import textwrap
import threading

import pytest
from helpers import ScriptedModel
from hypothesis import settings

from forca_agent import library
from forca_cli.options import prepare
from forca_cli.twin.host import LockstepHost

settings.register_profile("forca", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("forca")

for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
    os.environ.pop(variable, None)


@pytest.fixture(autouse=True)
def own_library(tmp_path, monkeypatch):
    monkeypatch.setenv("FORCA_LIBRARY", str(tmp_path / "library"))


class Bench:
    """One lockstep twin with its real sandbox and bag writer."""

    def __init__(self, host, setup, folders):
        self.setup, self._host, self._folders = setup, host, folders
        self.stage = host.stage(setup.hidden.seed)
        self.cell = host.cell
        self.truth = None

    def run(self, source=None, *, roll_out=True, cancel=None, progress=None, reset=True, **job):
        """Reset, check and roll out `source`, or the library's program. Sets `truth`."""
        assignment = self.setup.assignment
        source = source or library.program_for(assignment.brief.name, force=assignment.force)
        folder = next(self._folders) if roll_out else None
        job = self.setup.assignment.job(textwrap.dedent(source), "user").model_copy(
            update={"folder": folder} | job
        )
        if reset:
            self.stage.prepare()
        outcome = self.stage.run(job, progress or (lambda *_: None), cancel or threading.Event())
        self.truth = self._host.truth(outcome.bag)
        return outcome


@pytest.fixture
def bench(tmp_path):
    """`bench("surface", seed=1, stiffness=1000)`; `cell` is the text of a cell's file."""
    folders = (tmp_path / f"rollout-{number}" for number in itertools.count())
    with contextlib.ExitStack() as stack:

        def make(task, *, seed=0, force=True, cell=None, **conditions):
            if cell:
                (tmp_path / "cell.yaml").write_text(f"kind: twin\n{cell}")
            setup = prepare(
                task,
                str(tmp_path / "cell.yaml") if cell else None,
                seed=seed,
                force=force,
                out=tmp_path,
                conditions=[f"{name}={value}" for name, value in conditions.items()],
            )
            host = stack.enter_context(contextlib.closing(LockstepHost(setup)))
            return Bench(host, setup, folders)

        yield make


@pytest.fixture
def model(monkeypatch):
    """`model(answers)` serves them to the real openai client, here and in child processes."""
    with contextlib.ExitStack() as stack:

        def serve(*answers):
            server = stack.enter_context(contextlib.closing(ScriptedModel(answers)))
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-for-the-test")
            return server

        yield serve
