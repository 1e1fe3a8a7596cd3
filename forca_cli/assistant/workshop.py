"""An assistant's runs, one after another, on a cell that starts with the first of them."""

import contextlib
import threading
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from forca_agent import prompts
from forca_agent.assignment import Assignment, Ending
from forca_agent.jobs import Outcome
from forca_agent.model.conversation import Tool
from forca_agent.results import Result
from forca_agent.run import Run
from forca_agent.run_folder import OUTCOME, new_run_folder, save_truth, write_whole
from forca_agent.toolbox import Toolbox
from forca_agent.tools import as_tool, tools_for
from forca_cli.commands.common import leave_report
from forca_cli.hosts import Host, open_host
from forca_cli.options import SETUP_FILE, Setup
from forca_cli.output import Printer, say
from forca_core.errors import STOPPED_BY_PERSON, BadInput, Halt, Rejected, explain
from forca_skills import operator, topics, wire

ORIENT = "orient"
AUTHOR = "mcp-client"
"""Stands in a run's record for the name of the model, which the protocol does not tell."""


class Orient(BaseModel):
    """Call this first. It gives the API, the task and a picture of the scene.

    To begin a run, it resets the scene. During a run, it only says the same again.
    """

    instruction: str = Field(
        default="", description="What your user wants done, if that is not the task's own goal."
    )


class Workshop:
    """Use it from one lasting thread: the twin's renderer and the graph's processes belong to that."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._standing = setup.assignment.model_copy(update={"model": AUTHOR})
        self._system = prompts.system(self._standing, setup.cell)
        self.instructions = prompts.render("assistant", cell=setup.cell, system=self._system)
        self.tools: list[Tool] = [as_tool(ORIENT, Orient), *tools_for(self._standing.feedback)]
        self.phase = ""
        """Of the call under way."""
        self._resources = contextlib.ExitStack()
        self._host: Host | None = None
        self._run: Run | None = None
        self._opening: Result | None = None
        self._cancel, self._stopped = threading.Event(), threading.Event()
        self._announce: Callable[..., None] = lambda **_: None

    def call(self, name: str, arguments: str, cancel: threading.Event) -> Result:
        """Raises `Rejected` with what the assistant should hear. A cancel leaves the run open."""
        self._cancel, self.phase = cancel, name
        try:
            if self._run:
                self._run.cancel = cancel
                if self._stopped.is_set():
                    raise Halt("stopped", STOPPED_BY_PERSON)
            result = (
                self._orient(arguments, cancel) if name == ORIENT else self._use(name, arguments)
            )
        except Halt as halt:
            if cancel.is_set() and halt.status == "stopped" and not self._stopped.is_set():
                raise Rejected(halt.reason) from None
            reason = STOPPED_BY_PERSON if self._stopped.is_set() else halt.reason
            said = self._end(Ending(status=halt.status, reason=reason))
            if halt.status == "fault":
                self._drop_dead_graph()
            raise Rejected(said) from None
        except ValidationError as error:
            raise Rejected(f"Bad arguments: {explain(error)}.") from None
        except BadInput as error:
            raise Rejected(str(error)) from None
        if isinstance(result, Ending):
            return Result(self._end(result))
        if self._run:
            self._run.save()
        return result

    def close(self) -> None:
        with self._resources:
            self._end(Ending(status="stopped", reason="The assistant has left."))

    def _use(self, name: str, arguments: str) -> Result | Ending:
        if self._run is None:
            raise Rejected(f"No run is under way. Call `{ORIENT}` to begin one.")
        return Toolbox(self._run, self._setup.cell).call(name, arguments)

    def _orient(self, arguments: str, cancel: threading.Event) -> Result:
        instruction = Orient.model_validate_json(arguments).instruction.strip()
        if self._run and instruction not in ("", self._run.assignment.brief.instruction):
            if self._run.rollouts:
                raise Rejected("A run with another instruction is under way. End it with `finish`.")
            self._end(Ending(status="stopped", reason="The assistant gave another instruction."))
        run = self._run or self._begin(instruction, cancel)
        if self._opening is None:
            view = run.reset()
            text = f"{self._system}\n\n{prompts.task(run.assignment, view, run.library)}"
            self._opening = Result(text, {"the scene": view.jpeg})
        if not run.rollouts:
            return self._opening
        since = (
            f"\n\nThat was when the run began. It has had {len(run.rollouts)} rollouts since, which "
            f"`read` gives, and has {run.rollouts_left} left."
        )
        return Result(self._opening.text + since, self._opening.images)

    def _begin(self, instruction: str, cancel: threading.Event) -> Run:
        setup, brief = self._setup, self._standing.brief
        changed = {"brief": dict(brief) | {"instruction": instruction or brief.instruction}}
        assignment = Assignment.model_validate(dict(self._standing) | changed)
        self._stopped.clear()
        self._host = self._host or self._open_host(cancel)
        stage = self._host.stage(setup.seed)
        folder = new_run_folder(setup.out, brief.name)
        stored = setup.model_copy(update={"assignment": assignment})
        write_whole(
            folder / SETUP_FILE, stored.model_dump_json(indent=1, exclude={"out", "folder"})
        )
        say(f"run: {folder}")
        self._run = Run(
            assignment, stage, folder, cancel, self._report, supervised=setup.cell.supervised
        )
        return self._run

    def _open_host(self, cancel: threading.Event) -> Host:
        """On a graph, the person attends from outside: standard input is the assistant's."""
        setup = self._setup
        if setup.fast:
            return self._resources.enter_context(open_host(setup, cancel))
        from forca_cli.graph.host import graph_host  # noqa: PLC0415  Lockstep needs no ROS.

        self.phase = "starting the graph"
        graph = self._resources.enter_context(
            graph_host(setup, cancel, joinable=setup.cell.supervised)
        )
        from forca_skills.ros.plain import plain_publisher  # noqa: PLC0415  After the messages.

        self._announce = plain_publisher(graph.node, operator.PROGRESS)
        graph.node.listen(topics.HALTS, self._hear_halt)
        return graph

    def _drop_dead_graph(self) -> None:
        """The next run starts another. A live one stays, and with it any fault that it has latched."""
        if (supervisor := getattr(self._host, "supervisor", None)) and supervisor.died:
            self._host, self._announce = None, lambda **_: None
            self._resources.close()

    def _hear_halt(self, data: bytes) -> None:
        if wire.read_event(data).text == STOPPED_BY_PERSON:
            self._stopped.set()
            self._cancel.set()

    def _report(self, rollout: int, phase: str, text: str) -> None:
        assert self._run and self._host
        self.phase = phase
        self._announce(rollout=rollout, phase=phase, text=text, run_dir=self._run.folder)
        if phase == "recorded" and (file := Path(text) / OUTCOME).exists():
            outcome = Outcome.model_validate_json(file.read_bytes())
            if outcome.bag:
                save_truth(outcome, self._setup.seed, self._host.truth(outcome.bag))

    def _end(self, ending: Ending) -> str:
        run, self._run, self._opening = self._run, None, None
        if run is None:
            return ending.reason
        ending = run.close(ending)
        said = f"{ending.status}: {ending.reason}"
        self._announce(phase="ended", text=said, run_dir=run.folder)
        if run.rollouts:
            leave_report(run.folder, self._setup, Printer(as_json=True))  # On standard error.
        return f"The run is over, {said}\nIf your user wants another, call `{ORIENT}`."
