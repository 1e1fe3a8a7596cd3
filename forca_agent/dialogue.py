"""Write, check, roll out, read the evidence, then revise or finish."""

import json
import threading
import time
from concurrent.futures import Future, wait

from forca_agent import prompts
from forca_agent.assignment import Ending
from forca_agent.model.client import ModelClient
from forca_agent.model.conversation import Message
from forca_agent.model.transcript import Transcript, tokens
from forca_agent.results import Result, show
from forca_agent.run import Run, Spent
from forca_agent.toolbox import Toolbox
from forca_agent.tools import tools_for
from forca_core.config import CellConfig
from forca_core.errors import Halt

MAX_IDLE_TURNS = 20
"""Answers in a row that led to no rollout."""
MAX_UNUSABLE = 4
CUT_OFF = (
    "Your answer was cut off or was not valid JSON, so nothing ran. Send a shorter, whole call."
)
GIVEN = "This program has been rolled out. Judge it, and finish or revise.\n```python\n{}\n```\n"
SAVE_SECONDS = 10.0


class Dialogue:
    def __init__(self, run: Run, cell: CellConfig, model: str) -> None:
        self._run, self._cell, self._model = run, cell, model
        self._client, self._toolbox = ModelClient(model), Toolbox(run, cell)
        self._transcript = Transcript(run.folder)

    def hold(self) -> Ending:
        run, messages = self._run, self._transcript.messages
        if not messages:
            self._open()
        elif messages[-1].calls:
            self._answer(messages[-1], self._catch_up(messages[-1]))
        idle = unusable = 0
        while idle < MAX_IDLE_TURNS:
            answer, before = self._ask(), len(run.rollouts)
            if problem := self._unusable(answer):
                if (unusable := unusable + 1) == MAX_UNUSABLE:
                    raise Halt("failed", f"{unusable} answers in a row were of no use: {problem}.")
                continue
            answer.rollouts = before
            self._transcript.add(answer)
            result = self._toolbox.call(answer.calls[0].name, answer.calls[0].arguments)
            if isinstance(result, Ending):
                return result
            self._answer(answer, result)
            idle, unusable = 0 if len(run.rollouts) > before else idle + 1, 0
        raise Halt("failed", f"{MAX_IDLE_TURNS} answers in a row led to no rollout.")

    def _open(self) -> None:
        run = self._run
        view = run.reset()
        self._transcript.add(
            Message("system", prompts.system(run.assignment, self._cell)),
            Message("user", prompts.task(run.assignment, view, run.library), [view.jpeg]),
            *self._given_program(),
        )

    def _given_program(self) -> list[Message]:
        run, source = self._run, self._run.assignment.program
        if source is None:
            return []
        if not run.rollouts and (outcome := run.roll_out(source, "user")).status == "refused":
            raise Halt("refused", outcome.reason)
        result = show(run, self._cell, run.rollouts[-1], GIVEN.format(source))
        return [Message("user", result.text + _captions(result), list(result.images.values()))]

    def _catch_up(self, call: Message) -> Result:
        """The run was killed during this call. Whatever it did is reported, and not done again."""
        if len(self._run.rollouts) > call.rollouts:
            return show(
                self._run,
                self._cell,
                self._run.rollouts[-1],
                "The run was interrupted and resumed.\n",
            )
        return Result(
            "The run was interrupted during this call, and no rollout came of it. Repeat "
            "it if you still want it."
        )

    def _unusable(self, answer: Message) -> str:
        if answer.cut_off or not all(_is_json(call.arguments) for call in answer.calls):
            # Half a call in the history would get every later request refused.
            self._transcript.add(Message("user", CUT_OFF))
            return "they were cut off; raise the server's limit on output tokens"
        if not answer.calls:
            self._transcript.add(answer, Message("user", "Answer with a tool call."))
            return f"the model called no tool, and said {answer.text[:300]!r}"
        return ""

    def _answer(self, answer: Message, result: Result) -> None:
        first, *others = answer.calls
        replies = [Message("tool", result.text, answers=first.id, digest=result.digest)]
        replies += [
            Message("tool", "Not run: make one call a turn.", answers=call.id) for call in others
        ]
        if result.images:
            replies.append(Message("user", _captions(result).strip(), list(result.images.values())))
        self._transcript.add(*replies)

    def _ask(self) -> Message:
        """The request runs aside, so that a cancel need not wait for a slow model."""
        run, request = self._run, self._transcript.request()
        size = sum(map(tokens, request))
        run.check_budget()
        if run.tokens + size > run.assignment.budget.tokens:
            raise Spent(f"{run.assignment.budget.tokens} tokens")
        run.tell("write", f"asking {self._model}")
        future: Future[Message] = Future()

        def send() -> None:
            try:
                future.set_result(self._client.ask(request, tools_for(run.assignment.feedback)))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=send, daemon=True).start()
        saved = time.monotonic()
        while not wait([future], 0.02).done:
            run.check_budget()
            if time.monotonic() - saved > SAVE_SECONDS:
                run.save()
                saved = time.monotonic()
        answer = future.result()
        answer.tokens = answer.tokens or size + tokens(answer)
        run.tokens += answer.tokens
        run.save()
        return answer


def _captions(result: Result) -> str:
    return f"\nPictures: {'; '.join(result.images)}."


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return False
    return True
