"""The agent as an action, and as quick services."""

import contextlib
import gc
import threading
import time
from functools import partial
from pathlib import Path

from forca_agent.assignment import Assignment, Report
from forca_agent.loop import carry_out
from forca_agent.nodes.distant import DistantStage
from forca_agent.nodes.link import Part
from forca_agent.nodes.remote import RemoteStage
from forca_agent.run_folder import new_run_folder
from forca_core.errors import STOPPED_BY_PERSON, BadInput, Rejected, shutting_down
from forca_skills import operator, topics, wire
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import Goal, GraphNode, Reply
from forca_skills.ros.plain import plain_publisher
from forca_skills.settings import Settings

LINGER_SECONDS = 3.0


class AgentSettings(Settings):
    assignment: Assignment
    out: Path
    folder: Path | None
    part: Part


class AgentNode(GraphNode):
    def __init__(self, settings: AgentSettings) -> None:
        super().__init__("agent")
        self._settings = settings
        cell, meanwhile = settings.cell, self._give_up_after_shutdown
        self._stage = (
            DistantStage(self, cell, settings.assignment.brief.name, meanwhile)
            if settings.part == "agent"
            else RemoteStage(self, cell.timeouts, meanwhile)
        )
        self._lock = threading.Lock()
        self._cancel: threading.Event | None = None
        """Of the run under way."""
        self._started: threading.Thread | None = None
        self._progress = plain_publisher(self, operator.PROGRESS)
        self.listen(topics.HALTS, self._hear_halt)
        self._until = float("inf")

    def run(self) -> None:
        if self.await_peers(self._stage.peers):
            self.serve(operator.START, self._start)
            self.serve(operator.CANCEL, self._cancel_run)
            self.serve_action(topics.RUN_TASK, self._run_task)
            self.log.info(f"ready: send goals to {topics.RUN_TASK.name}")
        super().run()
        self._until = time.monotonic() + LINGER_SECONDS
        if self._started and (cancel := self._cancel):
            cancel.set()
            self._started.join(LINGER_SECONDS + 1)

    def _give_up_after_shutdown(self) -> None:
        if time.monotonic() > self._until:
            raise shutting_down()

    def _run_task(self, goal: Goal) -> Reply:
        def report(rollout: int, phase: str, text: str) -> None:
            goal.feedback(rollout=rollout, phase=phase, text=text)

        return self._carry_out(*self._accept(goal.fields, goal.cancel), goal.cancel, report)

    def _start(self, request: Fields) -> Reply:
        assignment, folder = self._accept(request, cancel := threading.Event())
        work = partial(self._carry_out, assignment, folder, cancel, lambda *_: None)
        self._started = threading.Thread(target=work, daemon=True)
        self._started.start()
        return {"run_dir": str(folder)}

    def _accept(self, fields: Fields, cancel: threading.Event) -> tuple[Assignment, Path]:
        """Takes the agent, which `_carry_out` gives back."""
        settings = self._settings
        standing = settings.assignment
        if fields["task"].strip().lower() not in ("", standing.brief.name):
            raise Rejected(
                f"This cell is set up for {standing.brief.name!r}, not {fields['task']!r}. "
                "Start the graph with that task."
            )
        instruction = fields["instruction"].strip() or standing.brief.instruction
        changes = {
            "brief": dict(standing.brief) | {"instruction": instruction},
            "budget": dict(standing.budget)
            | {"rollouts": fields["max_rollouts"] or standing.budget.rollouts},
        }
        assignment = Assignment.model_validate(dict(standing) | changes)
        with self._lock:
            if self._cancel:
                raise Rejected("The agent is busy with another goal. Wait for it, or cancel it.")
            folder = settings.folder or new_run_folder(settings.out, standing.brief.name)
            self._cancel = cancel
        return assignment, folder

    def _carry_out(
        self, assignment: Assignment, folder: Path, cancel: threading.Event, report: Report
    ) -> Fields:
        def tell_all(rollout: int, phase: str, text: str) -> None:
            report(rollout, phase, text)
            self._progress(rollout=rollout, phase=phase, text=text, run_dir=folder)
            if phase == "write":
                gc.collect()  # The evidence's figures are megabytes each, and full of cycles.

        said = "fault: The agent failed: see its log."
        try:
            if isinstance(self._stage, DistantStage):
                self._stage.greet(cancel)
                self._stage.collect(folder)
            ending = carry_out(
                assignment, self._settings.cell, self._stage, folder, cancel, tell_all
            )
            if self._settings.folder is None:  # Else the command writes it, with the twin's truth.
                from forca_agent.report import write_report  # noqa: PLC0415  It loads slowly.

                with contextlib.suppress(BadInput):
                    write_report(folder, self._settings.cell.limits.force)
            said = f"{ending.status}: {ending.reason}"
            return {"status": ending.status, "reason": ending.reason, "run_dir": str(folder)}
        finally:
            self._cancel = None
            self._progress(phase="ended", text=said, run_dir=folder)

    def _cancel_run(self, _: Fields) -> None:
        if (cancel := self._cancel) is None:
            raise Rejected("No run is under way.")
        cancel.set()

    def _hear_halt(self, data: bytes) -> None:
        """A person's stop ends the run, also between its rollouts."""
        if wire.read_event(data).text == STOPPED_BY_PERSON and (cancel := self._cancel):
            cancel.set()
