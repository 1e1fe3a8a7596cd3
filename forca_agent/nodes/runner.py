"""The runner on the graph."""

import threading

from forca_agent.jobs import Job
from forca_agent.nodes.desk import Desk
from forca_agent.person import Question
from forca_agent.runner import Runner
from forca_core.errors import Rejected
from forca_skills import operator, topics, wire
from forca_skills.ros.graph_cell import GraphCell
from forca_skills.ros.messages import Fields, attempt
from forca_skills.ros.node import Goal, GraphNode, Reply
from forca_skills.ros.plain import plain_publisher
from forca_skills.settings import Settings

REFUSAL_SECONDS = 0.3


class RunnerNode(GraphNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("runner")
        self._cell = GraphCell(self, settings.cell)
        self._runner = Runner(self._cell, settings.cell, Desk(self, settings.cell.timeouts))
        self._progress = plain_publisher(self, operator.PROGRESS)
        plain_publisher(self, operator.FORCE_LIMIT)(data=settings.cell.limits.force)
        wire.typestore()

    def run(self) -> None:
        # Whoever finds these actions can count on the rest of the graph.
        if self._cell.await_graph():
            self.serve(operator.RETREAT, self._retreat)
            self.serve_action(operator.ASK, self._ask)
            self.serve_action(
                topics.PREPARE, lambda goal: self._runner.prepare(goal.cancel)._asdict()
            )
            self.serve_action(topics.RUN_PROGRAM, self._run_program)
        super().run()

    def _run_program(self, goal: Goal) -> Reply:
        job = Job.model_validate_json(goal.fields["job"])
        outcome = self._runner.run(
            job, lambda phase, text: goal.feedback(phase=phase, text=text), goal.cancel
        )
        return {
            "status": outcome.status,
            "reason": outcome.reason,
            "outcome": outcome.model_dump_json(),
        }

    def _ask(self, goal: Goal) -> Reply:
        if (question := Question(**goal.fields)).kind not in ("judge", "fault"):
            raise Rejected("Only the runner itself asks for a reset or an approval.")
        answer = self._runner.ask(question, goal.cancel)
        return {"accept": answer.yes, "comment": answer.comment}

    def _retreat(self, _: Fields) -> Reply:
        """The motion outlasts the reply, so that a caller's window stays free for its stop button."""
        ended: list[Fields] = []

        def work() -> None:
            ended.append(attempt(self._runner.retreat))
            self._progress(phase="retreat", text=ended[0]["reason"] or "The tool is clear.")

        (thread := threading.Thread(target=work, daemon=True)).start()
        thread.join(REFUSAL_SECONDS)
        return ended[0] if ended else {"reason": "Releasing, and backing away."}
