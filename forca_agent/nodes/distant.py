"""The runner on another host. Whatever it stores is copied here, so no file system need be shared."""

import math
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from forca_agent.jobs import Job, Outcome, Progress
from forca_agent.nodes import link
from forca_agent.nodes.remote import RemoteStage
from forca_agent.recording.metadata import METADATA
from forca_agent.run_folder import OUTCOME, read_outcome, save_outcome, writing_whole
from forca_core.config import CellConfig
from forca_core.errors import BadInput, Halt, cancelled
from forca_skills import wire
from forca_skills.ros.calls import Call
from forca_skills.ros.messages import Fields, checked
from forca_skills.ros.node import GraphNode

HEAL_SECONDS = 10.0
"""How long a link may stay down, once the cell has stopped for it, before the agent gives up."""
GREET_SECONDS = 1.0
FETCH_SECONDS = 60.0
WRITTEN_LAST = ("program.py", METADATA, OUTCOME)
"""Each of these vouches for the files before it."""


class DistantStage(RemoteStage):
    """Make it after the node's other clients: see `greet`."""

    def __init__(
        self, node: GraphNode, cell: CellConfig, task: str, meanwhile: Callable[[], None]
    ) -> None:
        super().__init__(node, cell.timeouts, meanwhile)
        self._cell, self._task, self._domain = cell, task, node.node.context.get_domain_id()
        self._beat, self._beats = node.publisher(link.AGENT_BEAT), node.inbox(link.CELL_BEAT)
        self._fetch, self._greet = node.service(link.FETCH), node.service(link.GREET)
        self._heard = -math.inf

    def greet(self, cancel: threading.Event) -> link.Greeting:
        """Raises unless the cell is there, and was started with our task and our cell's file.

        DDS drops a reply to a client that it has not yet discovered. It discovers them in order, so
        once the newest is answered, all will be.
        """
        deadline, call = time.monotonic() + self._cell.timeouts.link + HEAL_SECONDS, None
        while not (call and call.done.is_set()):
            if time.monotonic() > deadline:
                raise Halt(
                    "fault",
                    f"No cell answers in ROS domain {self._domain}. Its host needs `forca up --part "
                    "cell` in that ROS_DOMAIN_ID, and both need `network: open` in the cell's file.",
                )
            if self._greet.ready() and not (call and time.monotonic() - call.heard < GREET_SECONDS):
                call = self._greet.start()
            self._meanwhile()
            if cancel.wait(0.01):
                raise cancelled()
        self._heard = time.monotonic()
        theirs = link.Greeting.model_validate_json(call.fields["message"])
        ours = link.comparable(self._cell)
        if theirs.task != self._task:
            raise BadInput(f"The cell's host is set up for {theirs.task!r}, not {self._task!r}.")
        if differing := [key for key in ours if ours[key] != theirs.cell.get(key)]:
            raise BadInput(
                f"The cell's host has other settings for {', '.join(differing)}. "
                "Give both hosts the same cell's file, and the same version of forca."
            )
        return theirs

    def run(self, job: Job, progress: Progress, cancel: threading.Event) -> Outcome:
        if job.folder is None:
            return super().run(job, progress, cancel)
        folder = job.folder.resolve()
        outcome = super().run(job.model_copy(update={"folder": folder}), progress, cancel)
        self.collect(folder)
        return outcome.model_copy(update={"bag": outcome.bag and job.folder / "bag"})

    def collect(self, folder: Path) -> None:
        """Copies what is not here yet. A rollout that ended during a partition is only over there."""
        names = self._ask_for(folder := folder.resolve())["files"]
        ranks = {name: rank for rank, name in enumerate(WRITTEN_LAST)}
        for name in sorted(names, key=lambda name: ranks.get(Path(name).name, -1)):
            if not (file := Path(os.path.normpath(folder / name))).is_relative_to(folder):
                raise Halt("fault", f"The cell's host offers {name!r:.200}, outside {folder}.")
            if not file.exists():
                self._copy(file)

    def _copy(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with writing_whole(file) as copy:
            while copy.write((piece := self._ask_for(file, copy.tell()))["data"]):
                if copy.tell() >= piece["size"]:
                    break
        if file.name == OUTCOME:
            save_outcome(file.parent, read_outcome(file.parent))

    def _ask_for(self, path: Path, offset: int = 0) -> Fields:
        call = self._fetch.start({"path": path, "offset": offset})
        return checked(call.wait(FETCH_SECONDS, self._keep_in_touch))

    def _call(self, start: Callable[[], Call], cancel: threading.Event, extra: float = 0) -> Fields:
        self.greet(cancel)
        return super()._call(start, cancel, extra)

    def _keep_in_touch(self) -> None:
        super()._keep_in_touch()
        self._beat(wire.EMPTY)
        if self._beats.latest():
            self._heard = time.monotonic()
        elif (silent := time.monotonic() - self._heard) > self._cell.timeouts.link + HEAL_SECONDS:
            raise Halt(
                "fault",
                f"The cell's host has been silent for {silent:.0f} s. It stops by itself when it "
                "loses the link. Once that is back, `forca resume` goes on with a run.",
            )
