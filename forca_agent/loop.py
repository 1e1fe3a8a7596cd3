"""Write, check, roll out, read the evidence, then revise or finish."""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, JsonValue, ValidationError

from forca_agent import library, prompts
from forca_agent.jobs import Author, Job, Outcome, Stage
from forca_agent.model.conversation import Message, ToolCall
from forca_agent.run_folder import rollout_folder, write_whole
from forca_agent.tools import ARGUMENTS, TOOLS, Finish, RunProgram
from forca_core.config import Brief, CellConfig, Strict
from forca_core.errors import (
    STOPPED_BY_PERSON,
    BadInput,
    Halt,
    Rejected,
    Status,
    cancelled,
    explain,
)
from forca_skills.program.reference import reference

if TYPE_CHECKING:
    from forca_agent.model.client import ModelClient

MAX_IDLE_TURNS = 6
"""Answers in a row that led to no rollout."""
MAX_IMAGES = 16
NO_MODEL = (
    "No model is configured (set OPENAI_API_KEY, or OPENAI_BASE_URL), so the library's program runs "
    "as it is. It does not read the instruction, and nothing revises it."
)
CUT_OFF = "Your answer was cut off or was not valid JSON, so nothing ran. Send a shorter, whole tool call."

Report = Callable[[int, str, str], None]
"""Called with the rollout's number, a phase and a line of text."""


class Assignment(Strict):
    brief: Brief
    out: Path
    model: str | None
    force: bool = True
    memory: dict[str, JsonValue] = {}
    max_rollouts: int = Field(default=20, ge=1, le=20)
    max_seconds: float = 4 * 3600.0


class Ending(Strict):
    status: Status
    reason: str


class Agent:
    """One run. Its folder is up to date after every step."""

    def __init__(
        self, assignment: Assignment, cell: CellConfig, stage: Stage, folder: Path,
        cancel: threading.Event, report: Report,
    ) -> None:  # fmt: skip
        self._assignment, self._cell, self._stage, self._folder = assignment, cell, stage, folder
        self._cancel, self._report = cancel, report
        self._deadline = time.monotonic() + assignment.max_seconds
        self._history: list[Message] = []
        self._memory = assignment.memory
        self._last: Outcome | None = None
        self._rollouts = self._idle_turns = self._tokens = 0

    def run(self) -> Ending:
        try:
            model = self._assignment.model
            ending = self._converse(model) if model else self._run_library()
        except Halt as halt:
            ending = Ending(status=halt.status, reason=halt.reason)
        except (Rejected, BadInput) as refusal:
            ending = Ending(status="refused", reason=str(refusal))
        record = self._assignment.model_dump(mode="json", exclude={"out"}) | ending.model_dump()
        record |= {"format": 1, "rollouts": self._rollouts, "tokens": self._tokens}
        write_whole(self._folder / "run.json", json.dumps(record, indent=1))
        return ending

    def _run_library(self) -> Ending:
        source = library.program_for(self._assignment.brief.name, force=self._assignment.force)
        self._tell("write", NO_MODEL)
        while True:
            known = self._memory
            outcome = self._roll_out(source, "library")
            # A program that failed, but learnt from it, gets another attempt.
            if (
                outcome.status != "failed"
                or self._memory == known
                or self._rollouts >= self._assignment.max_rollouts
            ):
                break
        return Ending(
            status=outcome.status,
            reason=outcome.reason or "The library's program ran to its end, with no model.",
        )

    def _converse(self, model: str) -> Ending:
        from forca_agent.model.client import ModelClient  # noqa: PLC0415  It takes a second to load.

        assignment, client = self._assignment, ModelClient(model)
        self._tell("look", "")
        view = self._stage.prepare()
        force = assignment.force
        self._add(
            Message(
                "system",
                prompts.render("system", cell=self._cell, force=force, api=reference(force=force)),
            )
        )
        self._add(
            Message(
                "user",
                prompts.render("task", scene=view.description, **dict(assignment)),
                [view.jpeg],
            )
        )
        problem = ""
        while self._idle_turns < MAX_IDLE_TURNS:
            self._idle_turns += 1
            self._tell("write", f"asking {model}")
            answer = self._ask(client)
            if answer.cut_off or not all(_is_json(call.arguments) for call in answer.calls):
                # Half a call in the history would get every later request refused.
                self._add(Message("user", CUT_OFF))
                problem = "its answers were cut off; raise the server's limit on output tokens"
                continue
            self._add(answer)
            if not answer.calls:
                self._add(Message("user", "Answer with a tool call: run_program or finish."))
                problem = f"it called no tool, and said: {answer.text[:300]!r}"
                continue
            result = self._obey(answer.calls[0])
            if isinstance(result, Ending):
                return result
            self._add(Message("tool", result[0], answers=answer.calls[0].id))
            for call in answer.calls[1:]:
                self._add(Message("tool", "Not run: make one call a turn.", answers=call.id))
            if pictures := result[1]:
                self._add(pictures)
            problem = result[0]
        raise Halt("failed", f"{MAX_IDLE_TURNS} answers in a row led to no rollout: {problem}")

    def _obey(self, call: ToolCall) -> Ending | tuple[str, Message | None]:
        if call.name not in ARGUMENTS:
            return f"There is no tool {call.name!r}. Use {' or '.join(ARGUMENTS)}.", None
        try:
            request = ARGUMENTS[call.name].model_validate_json(call.arguments)
        except ValidationError as error:
            return f"Bad arguments: {explain(error)}.", None
        return self._finish(request) if isinstance(request, Finish) else self._try(request)

    def _finish(self, request: Finish) -> Ending | tuple[str, None]:
        if request.success and not self._last:
            return (
                "Nothing has been rolled out, so nothing shows success. Run a program first.",
                None,
            )
        return Ending(status="completed" if request.success else "failed", reason=request.summary)

    def _try(self, request: RunProgram) -> tuple[str, Message | None]:
        from forca_agent.evidence import gather  # noqa: PLC0415  It takes a second to load.

        most = self._assignment.max_rollouts
        if self._rollouts >= most:
            raise Halt("failed", f"All {most} rollouts are spent, and the model did not finish.")
        if request.diagnosis:
            self._tell("diagnosis", request.diagnosis)
        outcome = self._roll_out(request.source, "model")
        if outcome.status == "refused":
            self._tell("refused", outcome.reason)
            return f"Refused before any motion; no rollout was spent.\n{outcome.reason}", None
        # A fault of the cell, or a person's stop, is nothing that a revision could mend.
        if (
            outcome.status == "fault"
            or STOPPED_BY_PERSON in outcome.reason
            or self._cancel.is_set()
        ):
            raise Halt(outcome.status, outcome.reason) if outcome.reason else cancelled()
        self._idle_turns = 0
        evidence = gather(outcome, force=self._assignment.force)
        head = f"Rollout {self._rollouts} of {most}" + (
            ". It was the last: call finish." if self._rollouts == most else ""
        )
        return f"{head}\n{evidence.text}", Message(
            "user", f"Pictures: {'; '.join(evidence.captions)}.", evidence.images
        )

    def _roll_out(self, source: str, author: Author) -> Outcome:
        assignment, number = self._assignment, self._rollouts + 1
        self._report(number, "reset", "")
        self._stage.prepare()
        job = Job(
            source=source, author=author, time_limit=assignment.brief.time_limit, force=assignment.force,
            memory=self._memory, folder=rollout_folder(self._folder, number),
        )  # fmt: skip
        outcome = self._stage.run(
            job, lambda phase, text: self._report(number, phase, text), self._cancel
        )
        if outcome.bag:
            self._rollouts, self._last, self._memory = number, outcome, outcome.memory
            self._report(number, "recorded", str(job.folder))
        return outcome

    def _ask(self, client: "ModelClient") -> Message:
        """The request runs aside, so that a cancel need not wait for a slow model."""
        answer: Future[Message] = Future()

        def request() -> None:
            try:
                answer.set_result(client.ask(list(self._history), TOOLS))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=request, daemon=True).start()
        while not answer.done():
            if self._cancel.wait(0.02):
                raise cancelled()
            if time.monotonic() > self._deadline:
                raise Halt(
                    "failed", f"The run's {self._assignment.max_seconds / 3600:g} hours are spent."
                )
        self._tokens += answer.result().tokens
        return answer.result()

    def _add(self, message: Message) -> None:
        entry = {
            "role": message.role,
            "text": message.text,
            "calls": [call._asdict() for call in message.calls],
        }
        with (self._folder / "transcript.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(entry), file=file)
        self._history.append(message)
        # Many at once and seldom, so that the server's cache of the prefix mostly holds.
        if sum(len(earlier.images) for earlier in self._history) > MAX_IMAGES:
            for earlier in [m for m in self._history if m.images][1:-2]:
                earlier.images, earlier.text = [], "(These pictures are no longer shown.)"

    def _tell(self, phase: str, text: str) -> None:
        self._report(self._rollouts + 1, phase, text)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return False
    return True
