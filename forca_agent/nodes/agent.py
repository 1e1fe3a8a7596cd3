"""The agent as an action."""

import threading
import time
from pathlib import Path

from forca_agent.assignment import Assignment
from forca_agent.loop import carry_out
from forca_agent.nodes.remote import RemoteStage
from forca_agent.run_folder import new_run_folder
from forca_core.errors import Rejected, shutting_down
from forca_skills import topics
from forca_skills.ros.node import Goal, GraphNode, Reply
from forca_skills.settings import Settings

LINGER_SECONDS = 3.0


class AgentSettings(Settings):
    assignment: Assignment
    out: Path
    folder: Path | None


class AgentNode(GraphNode):
    def __init__(self, settings: AgentSettings) -> None:
        super().__init__("agent")
        self._settings = settings
        self._stage = RemoteStage(self, settings.cell.timeouts, self._give_up_after_shutdown)
        self._one_run = threading.Lock()
        self._until = float("inf")

    def run(self) -> None:
        if self.await_peers(self._stage.peers):
            self.serve_action(topics.RUN_TASK, self._run_task)
            self.log.info(f"ready: send goals to {topics.RUN_TASK.name}")
        super().run()
        self._until = time.monotonic() + LINGER_SECONDS

    def _give_up_after_shutdown(self) -> None:
        if time.monotonic() > self._until:
            raise shutting_down()

    def _run_task(self, goal: Goal) -> Reply:
        standing, fields = self._settings.assignment, goal.fields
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
        if not self._one_run.acquire(blocking=False):
            raise Rejected("The agent is busy with another goal. Wait for it, or cancel it.")
        try:
            settings = self._settings
            folder = settings.folder or new_run_folder(settings.out, standing.brief.name)

            def report(rollout: int, phase: str, text: str) -> None:
                goal.feedback(rollout=rollout, phase=phase, text=text)

            ending = carry_out(assignment, settings.cell, self._stage, folder, goal.cancel, report)
            return {"status": ending.status, "reason": ending.reason, "run_dir": str(folder)}
        finally:
            self._one_run.release()
