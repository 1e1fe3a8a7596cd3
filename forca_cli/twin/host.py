"""Runs commands on the lockstep twin."""

import gc
import itertools
import threading
from pathlib import Path
from typing import Any

from forca_agent.assignment import Ending, Report
from forca_agent.jobs import Stage
from forca_agent.loop import carry_out
from forca_agent.runner import Runner
from forca_cli.options import Setup
from forca_cli.terminal import TerminalPerson
from forca_cli.twin.lockstep import LockstepCell
from forca_cli.twin.window import Window
from forca_sim.world import World

COLLECT_EVERY = 10
"""Worlds. Each leaves megabytes in cycles, and at the commands' threshold no full collection comes."""
_worlds = itertools.count(1)


class LockstepHost:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._runner: Runner | None = None
        self.cell: LockstepCell | None = None
        self._window = Window(setup.cell, setup.twin) if setup.twin.watch else None

    def stage(self, seed: int) -> Stage:
        self._close_cell()
        if next(_worlds) % COLLECT_EVERY == 0:
            gc.collect()
        config, hidden = self._setup.cell, self._setup.twin
        self.cell = LockstepCell(World(config, hidden.scene, hidden.conditions, seed))
        self.cell.window = self._window
        self.cell.inject(**hidden.faults)
        self._runner = Runner(
            self.cell, config, TerminalPerson(config.timeouts.person), self._runner
        )
        return self._runner

    def run_agent(self, report: Report, cancel: threading.Event) -> Ending:
        setup = self._setup
        assert setup.folder
        stage = self.stage(setup.seed)
        return carry_out(setup.assignment, setup.cell, stage, setup.folder, cancel, report)

    def truth(self, bag: Path) -> dict[str, Any] | None:
        return self.cell.truths.get(bag) if self.cell else None

    def close(self) -> None:
        self._close_cell()
        if self._runner:
            self._runner.spares.close()
        if self._window:
            self._window.close()

    def _close_cell(self) -> None:
        if self.cell:
            self.cell.close()
        self.cell = None
