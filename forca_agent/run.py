"""A run: its rollouts and its budgets, in a folder that survives a kill at any moment."""

import difflib
import fcntl
import json
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from forca_agent.assignment import Assignment, Ending, Report
from forca_agent.jobs import Author, Job, Outcome, Stage, View
from forca_agent.library.store import Library
from forca_agent.person import Answer, Question, after_fault
from forca_agent.run_folder import (
    REVIEW,
    diagnostic_folder,
    rollout_folder,
    write_whole,
)
from forca_agent.run_record import RECORD, Record, Rollout, read_record, read_rollouts
from forca_core.errors import (
    STOPPED_BY_PERSON,
    BadInput,
    Halt,
    Rejected,
    cancelled,
    system_fault,
)

MAX_DIAGNOSTICS = 3
DIAGNOSTIC_SECONDS = 60.0

Done = TypeVar("Done")


class Spent(Halt):
    def __init__(self, what: str) -> None:
        super().__init__("failed", f"The run's budget of {what} is spent.")


class Run:
    """It takes up whatever is already in `folder`."""

    def __init__(
        self,
        assignment: Assignment,
        stage: Stage,
        folder: Path,
        cancel: threading.Event,
        report: Report,
        *,
        supervised: bool = False,
    ) -> None:
        self._supervised, self._left_behind = supervised, False
        self.assignment, self.stage, self.folder = assignment, stage, folder
        self.cancel, self._report = cancel, report
        self._lock = (folder / ".lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self._lock.close()
            raise BadInput(f"Another forca is working on {folder}.") from None
        earlier = (
            read_record(folder) if (folder / RECORD).exists() else Record(assignment=assignment)
        )
        self._started, self.tokens = time.monotonic() - earlier.seconds, earlier.tokens
        self.library = Library(assignment.library, hidden=assignment.from_scratch)
        self.rollouts = read_rollouts(folder)
        self.save()

    @property
    def rollouts_left(self) -> int:
        return self.assignment.budget.rollouts - sum(not r.faulted for r in self.rollouts)

    def save(self, ending: Ending | None = None) -> None:
        seconds = round(time.monotonic() - self._started, 1)
        record = Record(
            assignment=self.assignment, seconds=seconds, tokens=self.tokens, ending=ending
        )
        write_whole(self.folder / RECORD, record.model_dump_json(indent=1))

    def close(self, ending: Ending) -> Ending:
        """Leaves the best program so far as `best.py`: the accepted one, if there is one."""
        accepted = ending.status == "completed" and self.assignment.tune is None
        try:
            if best := (self.rollouts[-1] if accepted else self.best()):
                write_whole(self.folder / "best.py", best.source)
                if ending.status != "completed":
                    so_far = f"The best program so far (rollout {best.number}) is best.py."
                    ending = ending.model_copy(update={"reason": f"{ending.reason} {so_far}"})
            self.save(ending)
        except OSError as error:
            remedy = "Put that right, and go on with `forca resume`."
            ending = Ending(status="fault", reason=f"{system_fault(error)} {remedy}")
        self._lock.close()
        return ending

    def rollout(self, number: int | None = None) -> Rollout:
        """None is the latest."""
        rollouts = self.rollouts
        if not rollouts:
            raise Rejected("Nothing has been rolled out yet. Run a program first.")
        if number is not None and not 1 <= number <= len(rollouts):
            raise Rejected(f"There are rollouts 1 to {len(rollouts)}.")
        return rollouts[-1 if number is None else number - 1]

    def best(self, among: list[Rollout] | None = None) -> Rollout | None:
        """Completed before not, then by the program's own score, then the latest."""
        return max(
            self.rollouts if among is None else among,
            key=lambda r: (r.completed, r.score is not None, r.score or 0.0, r.number),
            default=None,
        )

    def check_budget(self) -> None:
        budget = self.assignment.budget
        if self.cancel.is_set():
            raise cancelled()
        if time.monotonic() - self._started > budget.seconds:
            raise Spent(f"{budget.seconds / 3600:g} hours")

    def tell(self, phase: str, text: str = "") -> None:
        self._report(len(self.rollouts) + 1, phase, text)

    def rehearse(self, source: str) -> Outcome:
        self.check_budget()
        self.reset()
        outcome = self.stage.run(self._job(source, "model"), self.tell, self.cancel)
        if outcome.status not in ("completed", "refused"):
            raise Halt(outcome.status, outcome.reason)
        return outcome

    def _job(self, source: str, author: Author, **more: object) -> Job:
        memories = [r.outcome.memory for r in self.rollouts if r.outcome and not r.faulted] or [{}]
        return self.assignment.job(source, author).model_copy(
            update={"memory": memories[-1], **more}
        )

    def reset(self) -> View:
        self.tell("reset")
        self._left_behind = False
        return self._despite_faults(lambda: self.stage.prepare(self.cancel))

    def roll_out(self, source: str, author: Author, diagnosis: str = "") -> Outcome:
        """A refused program costs nothing. Raises `Halt` where no revision could help."""
        self.check_budget()
        if self.rollouts_left <= 0:
            raise Spent(f"{self.assignment.budget.rollouts} rollouts")
        return self._despite_faults(lambda: self._roll_out(source, author, diagnosis))

    def diagnose(self, source: str, question: str) -> tuple[int, Outcome]:
        """Runs a diagnostic from the state that the last rollout left, and gives its number."""
        self.check_budget()
        if not self._left_behind:
            raise Rejected(
                "The scene has been reset since the last rollout, or there has been "
                "none, so there is nothing to look into."
            )
        last = self.rollouts[-1]
        if (number := last.diagnostics + 1) > MAX_DIAGNOSTICS:
            raise Rejected(
                f"A rollout has {MAX_DIAGNOSTICS} diagnostics at most. Finish, or revise."
            )
        job = self._job(
            source,
            "model",
            folder=diagnostic_folder(last.folder, number),
            papers={"diagnosis.txt": question},
            diagnostic=True,
            last_view=False,
            time_limit=DIAGNOSTIC_SECONDS,
        )

        def tell(phase: str, text: str) -> None:
            self._report(last.number, phase, text)

        tell("diagnostic", question)
        outcome = self.stage.run(job, tell, self.cancel)
        tell("recorded", str(job.folder))
        if outcome.status == "fault" and self._put_right(outcome.reason):
            raise Rejected(f"The cell had a fault, which a person has put right: {outcome.reason}")
        self._raise_if_final(outcome)
        return number, outcome

    def ask_verdict(self, claim: str) -> Answer:
        """A person's verdict on the last rollout. Without one, the claim stands."""
        if not self._supervised:
            return Answer(yes=True)
        self._report(len(self.rollouts), "judge", "waiting for a person's verdict")
        text = f"Is the task done? It was: {self.assignment.brief.instruction}"
        question = Question(kind="judge", text=text, details=f"The model says:\n{claim}")
        answer = self.stage.ask(question, self.cancel)
        review = {"accepted": answer.yes, "comment": answer.comment}
        write_whole(self.rollouts[-1].folder / REVIEW, json.dumps(review, indent=1))
        return answer

    def _roll_out(self, source: str, author: Author, diagnosis: str) -> Outcome:
        number = len(self.rollouts) + 1
        self.tell("reset")
        self._left_behind = False
        self.stage.prepare(self.cancel)
        folder = rollout_folder(self.folder, number)
        before = self.rollouts[-1].source if self.rollouts else ""
        diff = difflib.unified_diff(
            before.splitlines(), source.splitlines(), "before", "after", lineterm=""
        )
        papers = {"program.diff": "\n".join(diff), "diagnosis.txt": diagnosis}
        job = self._job(source, author, folder=folder, papers=papers)
        outcome = self.stage.run(job, self.tell, self.cancel)
        if outcome.bag or (folder / "program.py").exists():
            self.rollouts.append(Rollout(number, folder, source, outcome))
            self._left_behind = True
            self.save()
            self._report(number, "recorded", str(folder))
        self._raise_if_final(outcome)
        return outcome

    def _raise_if_final(self, outcome: Outcome) -> None:
        by_person = outcome.status == "stopped" and (
            outcome.reason.endswith(STOPPED_BY_PERSON) or not outcome.bag
        )
        if outcome.status == "fault" or by_person or self.cancel.is_set():
            raise Halt(outcome.status, outcome.reason) if outcome.reason else cancelled()

    def _despite_faults(self, work: Callable[[], Done]) -> Done:
        """The model never hears of a fault that a person puts right: the same work is done again."""
        while True:
            try:
                return work()
            except Halt as halt:
                if halt.status != "fault" or not self._put_right(halt.reason):
                    raise

    def _put_right(self, reason: str) -> bool:
        if not self._supervised or self.cancel.is_set():
            return False
        self.tell("fault", reason)
        try:
            return self.stage.ask(after_fault(reason), self.cancel).yes
        except Halt:
            return False
