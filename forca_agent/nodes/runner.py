"""The runner on the graph."""

from forca_agent.jobs import Job
from forca_agent.runner import Runner
from forca_skills import topics, wire
from forca_skills.ros.graph_cell import GraphCell
from forca_skills.ros.node import Goal, GraphNode, Reply
from forca_skills.settings import Settings


class RunnerNode(GraphNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("runner")
        self._cell = GraphCell(self, settings.cell)
        self._runner = Runner(self._cell, settings.cell)
        wire.typestore()

    def run(self) -> None:
        # Whoever finds these actions can count on the rest of the graph.
        if self._cell.await_graph():
            self.serve_action(topics.PREPARE, lambda _: self._runner.prepare()._asdict())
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
