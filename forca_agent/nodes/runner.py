"""The runner on the graph."""

import gc
import threading
from pathlib import Path

from forca_agent.doctor.preflight import preflight, require_permit
from forca_agent.jobs import Job, Outcome
from forca_agent.nodes import link
from forca_agent.nodes.desk import Desk
from forca_agent.nodes.outpost import Outpost
from forca_agent.person import Question
from forca_agent.run_folder import save_outcome
from forca_agent.runner import Runner
from forca_core.errors import Halt, Rejected
from forca_skills import operator, topics, wire
from forca_skills.ros.graph_cell import GraphCell
from forca_skills.ros.listener import GraphListener
from forca_skills.ros.messages import Fields, attempt
from forca_skills.ros.node import Goal, GraphNode, Reply
from forca_skills.ros.plain import plain_publisher
from forca_skills.settings import Settings

REFUSAL_SECONDS = 0.3
STORE = "remote"


class RunnerSettings(Settings):
    part: link.Part
    task: str
    out: Path


class RunnerNode(GraphNode):
    def __init__(self, settings: RunnerSettings) -> None:
        super().__init__("runner")
        self._cell = GraphCell(self, settings.cell)
        self._runner = Runner(self._cell, settings.cell, Desk(self, settings.cell.timeouts))
        self._progress = plain_publisher(self, operator.PROGRESS)
        plain_publisher(self, operator.FORCE_LIMIT)(data=settings.cell.limits.force)
        self._config = settings.cell
        if settings.cell.real:
            self._runner.preflight = self._preflight
        self._outpost: Outpost | None = None
        if settings.part == "cell":
            greeting = link.Greeting(
                task=settings.task, cell=link.comparable(settings.cell), store=settings.out / STORE
            )
            patience = settings.cell.timeouts.link
            self._outpost = Outpost(self, greeting, patience, self._cell.interrupt)
        wire.typestore()

    def run(self) -> None:
        # Whoever finds these actions can count on the rest of the graph.
        if self._cell.await_graph():
            self.serve(operator.RETREAT, self._retreat)
            for action, work in (
                (operator.ASK, self._ask),
                (topics.PREPARE, self._prepare),
                (topics.RUN_PROGRAM, self._run_program),
            ):
                self.serve_action(action, self._outpost.attended(work) if self._outpost else work)
            self._runner.spares.restock()
            if self._outpost:
                self.log.info("ready for an agent on another host")
        super().run()

    def _prepare(self, goal: Goal) -> Reply:
        gc.collect()  # The last rollout's images hang in its tracebacks. Now, nothing moves.
        return self._runner.prepare(goal.cancel)._asdict()

    def _run_program(self, goal: Goal) -> Reply:
        job, outpost = Job.model_validate_json(goal.fields["job"]), self._outpost
        if outpost and job.folder:
            job = job.model_copy(update={"folder": outpost.greeting.place(job.folder)})
        try:
            if self._config.real and job.folder:
                require_permit(self._config, job.folder)
            outcome = self._runner.run(
                job, lambda phase, text: goal.feedback(phase=phase, text=text), goal.cancel
            )
        except Halt as halt:
            outcome = Outcome(status=halt.status, reason=halt.reason, author=job.author)
        if outpost and outpost.cut_off(goal) and outcome.status == "stopped":
            # That is not the program's doing, so it costs no rollout.
            outcome = outcome.model_copy(update={"status": "fault", "reason": outpost.lost})
            if outcome.bag:
                save_outcome(outcome.bag.parent, outcome)
        return {
            "status": outcome.status,
            "reason": outcome.reason,
            "outcome": outcome.model_dump_json(),
        }

    def _preflight(self) -> None:
        listener = GraphListener(self, self._config, self._config.timeouts.camera)
        for finding in preflight(self._config, listener):
            self.log.warning(finding.text)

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
