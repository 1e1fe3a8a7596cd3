"""The terminal as the person's desk on a graph: it puts the questions, and takes their commands."""

import contextlib
import queue
import threading
from collections.abc import Iterator

from forca_agent.person import Question
from forca_cli import terminal
from forca_cli.output import say
from forca_skills import operator, topics
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode
from forca_skills.ros.plain import listen_plainly

COMMANDS = {
    "stop": topics.STOP,
    "clear": topics.CLEAR_FAULT,
    "retreat": operator.RETREAT,
    "acknowledge": topics.ACKNOWLEDGE_GRIPPER,
    "home": topics.HOME_GRIPPER,
}
HELP = (
    "Enter stops the arm. You can also type: clear (a fault), retreat (release, and back away), "
    "acknowledge or home (the gripper)."
)


class Console:
    def __init__(self, node: GraphNode, *, follow: bool) -> None:
        """With `follow`, it prints each step of any run on the graph."""
        self._services = {word: node.service(endpoint) for word, endpoint in COMMANDS.items()}
        self._answer = node.service(operator.ANSWER)
        self._questions: queue.SimpleQueue[Fields] = queue.SimpleQueue()
        self._open, self._follow = 0, follow
        listen_plainly(node, operator.QUESTION, self._questions.put)
        listen_plainly(node, operator.PROGRESS, self._tell)

    def attend(self, over: threading.Event) -> None:
        if typing := terminal.at_terminal():
            say(HELP)
        while not over.is_set():
            while not self._questions.empty():
                self._put(self._questions.get(), typing=typing)
            if not typing:
                over.wait(terminal.POLL_SECONDS)
                continue
            try:
                if (line := terminal.typed_line()) is not None:
                    self._obey(line)
            except (EOFError, OSError):
                typing = False
                say("The terminal is no longer read, so Enter does not stop the arm. Ctrl-C does.")

    def _put(self, fields: Fields, *, typing: bool) -> None:
        self._open = fields["id"]
        if self._open and typing:
            terminal.show(
                Question(kind=fields["kind"], text=fields["text"], details=fields["details"])
            )
        elif self._open:
            say(f"Question {self._open} waits on {operator.ANSWER.name}: {fields['text']}")

    def _obey(self, line: str) -> None:
        word = line.lower() or ("" if self._open else "stop")
        if self._open and (answer := terminal.as_answer(line)):
            service, fields = (
                self._answer,
                {"id": self._open, "accept": answer.yes, "comment": answer.comment},
            )
        elif word in self._services:
            service, fields = self._services[word], {}
        else:
            say(terminal.HOW if self._open else HELP)
            return
        if not service.ready():
            say(f"Nothing serves {service.name}.")
            return
        call = service.start(fields)

        def report() -> None:
            call.done.wait()
            if text := call.fields.get("reason", call.fields.get("message")):
                say(text)

        # Aside, so that a slow service never keeps a stop from being typed.
        threading.Thread(target=report, daemon=True).start()

    def _tell(self, fields: Fields) -> None:
        if self._follow or fields["phase"] == "retreat":
            say(f"[{fields['phase']}] {fields['text']:.300}")


@contextlib.contextmanager
def attending(node: GraphNode) -> Iterator[None]:
    over = threading.Event()
    thread = threading.Thread(target=Console(node, follow=False).attend, args=[over], daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
