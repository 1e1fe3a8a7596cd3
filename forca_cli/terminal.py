"""The person at the terminal."""

import contextlib
import os
import select
import sys
import termios
import threading
import time

from forca_agent.person import Answer, Question, unanswered
from forca_cli.output import say
from forca_core.errors import Halt, cancelled

POLL_SECONDS = 0.02
WORDS = {"y": True, "yes": True, "n": False, "no": False}
HOW = "Type y or n, with any comment after it, and Enter."


def at_terminal() -> bool:
    """A pipe is no person, and a job in the background must not read."""
    with contextlib.suppress(OSError, ValueError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return False


def show(question: Question) -> None:
    """Whatever was typed before the question is no answer to it."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    say(f"\n{question.details}\n\n>> {question.text}\n>> {HOW}".replace("\n\n\n", "\n"))


def typed_line() -> str | None:
    """None if no whole line comes soon. Raises EOFError once the terminal is closed."""
    if not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
        return None
    if not (data := os.read(sys.stdin.fileno(), 4000)):
        raise EOFError
    return data.decode(errors="replace").strip()


def as_answer(line: str) -> Answer | None:
    word, _, comment = line.partition(" ")
    yes = WORDS.get(word.lower().rstrip(",.:"))
    return None if yes is None else Answer(yes=yes, comment=comment.strip())


class TerminalPerson:
    """For lockstep, which has no services."""

    def __init__(self, patience: float) -> None:
        self._patience = patience

    def raise_if_stopped(self) -> None:
        """Here a stop is Ctrl-C, which cancels."""

    def ask(self, question: Question, cancel: threading.Event) -> Answer:
        if not at_terminal():
            raise Halt("stopped", "This cell asks a person, and there is no terminal to ask at.")
        show(question)
        until = time.monotonic() + self._patience
        while time.monotonic() < until:
            if cancel.is_set():
                raise cancelled()
            try:
                line = typed_line()
            except EOFError:
                raise cancelled() from None
            if line is not None:
                if answer := as_answer(line):
                    return answer
                say(HOW)
        raise unanswered(self._patience)
