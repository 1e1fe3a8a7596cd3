"""The person, as the graph reaches them: a latched question, and a service for its answer."""

import secrets
import threading
import time

from forca_agent.person import Answer, Question, unanswered
from forca_core.config import Timeouts
from forca_core.errors import STOPPED_BY_PERSON, Halt, Rejected, cancelled
from forca_skills import operator, topics, wire
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.ros.plain import plain_publisher

CLEAR_SECONDS = 5.0


class Desk:
    def __init__(self, node: GraphNode, timeouts: Timeouts) -> None:
        self._patience = timeouts.person
        self._publish, self._clear_fault = (
            plain_publisher(node, operator.QUESTION),
            node.service(topics.CLEAR_FAULT),
        )
        self._one_question, self._lock = threading.Lock(), threading.Lock()
        self._open: tuple[int, Question] | None = None
        self._reply: Answer | Halt | None = None
        self._log = node.log
        self._publish(id=0)
        node.serve(operator.ANSWER, self._answer)
        node.serve(operator.SHOW_QUESTION, self._show)
        node.listen(topics.HALTS, self._hear_halt)

    def ask(self, question: Question, cancel: threading.Event) -> Answer:
        if not self._one_question.acquire(blocking=False):
            raise Rejected("The person has not yet answered another question.")
        # Not counted up: an id typed ahead, or left over from before a restart, must not fit.
        number, until = 1000 + secrets.randbelow(9000), time.monotonic() + self._patience
        try:
            with self._lock:
                self._open, self._reply = (number, question), None
            self._publish(id=number, **question.model_dump())
            self._log.info(f"question {number} ({question.kind}) waits on {operator.ANSWER.name}")
            while self._reply is None and time.monotonic() < until:
                if cancel.wait(0.02):
                    raise cancelled()
        finally:
            with self._lock:
                self._open, reply = None, self._reply
            self._publish(id=0)
            self._one_question.release()
        if not isinstance(reply, Answer):
            raise reply or unanswered(self._patience)
        if question.kind == "fault" and reply.yes:
            self._clear_fault.start().wait(CLEAR_SECONDS)
        return reply

    def raise_if_stopped(self) -> None:
        if isinstance(reply := self._reply, Halt):
            raise reply

    def _answer(self, request: Fields) -> None:
        with self._lock:
            if self._open is None or self._reply or request["id"] != self._open[0]:
                raise Rejected(
                    f"Question {request['id']} is not open. {operator.SHOW_QUESTION.name} "
                    "gives the one that is."
                )
            self._reply = Answer(yes=request["accept"], comment=request["comment"])

    def _show(self, _: Fields) -> Reply:
        if (asked := self._open) is None:
            return {"reason": "Nothing is asked."}
        number, question = asked
        return {"reason": f"Question {number}: {question.text}\n\n{question.details}".strip()}

    def _hear_halt(self, data: bytes) -> None:
        if wire.read_event(data).text == STOPPED_BY_PERSON:
            with self._lock:
                self._reply = Halt("stopped", STOPPED_BY_PERSON)
