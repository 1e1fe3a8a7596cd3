"""Checks programs and rolls them out on a cell."""

import contextlib
import errno
import math
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from forca_agent.checks.rehearsal import Rehearsal, rehearse
from forca_agent.checks.rehearsed_body import RehearsedBody
from forca_agent.checks.static import static_findings
from forca_agent.jobs import Job, Outcome, Progress, View
from forca_agent.overview import Overview
from forca_agent.person import Answer, Person, Question
from forca_agent.retreat import release_and_retreat
from forca_agent.run_folder import save_outcome, write_whole
from forca_agent.sandbox.process import Sandbox
from forca_agent.sandbox.spares import Spares
from forca_agent.session import Session
from forca_agent.supervision import Supervision
from forca_agent.view import describe
from forca_core.cell import Cell
from forca_core.config import CellConfig
from forca_core.errors import Halt, Rejected, cancelled

WATCH_SECONDS = 0.015


class Runner:
    def __init__(
        self, cell: Cell, config: CellConfig, person: Person, earlier: "Runner | None" = None
    ) -> None:
        """A program that has just passed with the `earlier` runner need not be checked again."""
        self._cell, self._config = cell, config
        self._in_use = threading.Lock()
        self._overview = Overview(cell, config)
        self.spares: Spares = earlier.spares if earlier else Spares()
        self._supervision = Supervision(config, person) if config.supervised else None
        self._passed: tuple[str, Rehearsal] | None = earlier._passed if earlier else None
        self.preflight: Callable[[], None] = lambda: None
        """Runs before each rollout, and raises `Halt` if the cell is not fit for it."""

    def prepare(self, cancel: threading.Event | None = None) -> View:
        if self._supervision:
            with self._alone():
                pass  # Nobody is asked to reach into a cell whose arm is moving.
            self._supervision.await_reset(cancel or threading.Event())
        with self._alone():
            self.spares.restock()
            self._overview.outdate()
            try:
                self._cell.reset()
            except Halt:
                self._disturb()
                raise
            self._overview.start_over()
            return describe(self._overview.look(), self._cell.sense(), self._cell.fingers())

    def ask(self, question: Question, cancel: threading.Event) -> Answer:
        if self._supervision is None:
            raise Rejected("This cell has no person to ask.")
        return self._supervision.ask(question, cancel)

    def retreat(self) -> None:
        with self._alone():
            self._disturb()
            self._overview.outdate()
            release_and_retreat(self._cell, self._config)

    def run(self, job: Job, progress: Progress, cancel: threading.Event) -> Outcome:
        report: dict[str, Any] = {"author": job.author, "memory": job.memory}
        try:
            with self._alone(), contextlib.ExitStack() as afterwards:
                # Starting the next ones any sooner would delay the first motion.
                afterwards.callback(self.spares.restock)
                progress("check", "")
                rehearsal = self._check(job, cancel)
                report["findings"] = rehearsal.findings
                if errors := rehearsal.errors:
                    return Outcome(status="refused", reason="\n".join(errors), **report)
                if job.folder is not None:
                    self._await_approval(job, rehearsal, progress, cancel)
                    self.preflight()
                    self._disturb()
                    self._roll_out(job, job.folder, progress, cancel, report)
            outcome = Outcome(status="completed", **report)
        except Halt as halt:
            outcome = Outcome(status=halt.status, reason=halt.reason, **report)
        if outcome.bag:
            save_outcome(outcome.bag.parent, outcome)
        return outcome

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._in_use.acquire(blocking=False):
            raise Rejected("The cell is busy with another program. Wait for it, or cancel it.")
        try:
            yield
        finally:
            self._in_use.release()

    def _disturb(self) -> None:
        if self._supervision:
            self._supervision.disturb()

    def _await_approval(
        self, job: Job, rehearsal: Rehearsal, progress: Progress, cancel: threading.Event
    ) -> None:
        if self._supervision is None:
            return
        self._overview.outdate()
        checked_at = self._cell.sense().joints
        progress("approve", "")
        if not (answer := self._supervision.await_approval(job, rehearsal, cancel)).yes:
            raise Halt("refused", f"A person did not approve the program. {answer.comment}".strip())
        if math.dist(checked_at, self._cell.sense().joints) > self._config.kinematics.unmoved:
            self._disturb()
            raise Halt(
                "fault",
                "The arm was moved after the program was checked, so its planned path no longer holds.",
            )
        if not job.diagnostic:
            try:
                self._cell.zero()  # The sensor has drifted while the person read.
            except Rejected as refusal:
                self._disturb()
                raise Halt("fault", str(refusal)) from None

    def _confine(self, sandbox: Sandbox, job: Job) -> None:
        sandbox.wait_until_confined(job.time_limit + 3 * self._config.timeouts.thinking)

    def _check(self, job: Job, cancel: threading.Event) -> Rehearsal:
        """A program that has just passed is not checked again for its next trial."""
        key = job.model_dump_json(exclude={"folder", "papers", "author"})
        if self._passed and self._passed[0] == key and not (job.diagnostic or self._supervision):
            return self._passed[1]
        if findings := static_findings(job):
            return Rehearsal(findings, [])
        with self.spares.take() as sandbox:
            seen = self._overview.fresh() or self._overview.look()
            surroundings = self._overview.surroundings.fork()
            state, fingers = self._cell.sense(), self._cell.fingers()
            body = RehearsedBody(self._config, state, fingers, seen, job.time_limit, cancel)
            self._confine(sandbox, job)
            rehearsal = rehearse(
                Session(job, self._config, body, sandbox, surroundings, seen), body
            )
        if cancel.is_set():
            raise cancelled()
        if not rehearsal.errors:
            self._passed = (key, rehearsal)
        return rehearsal

    def _roll_out(
        self,
        job: Job,
        folder: Path,
        progress: Progress,
        cancel: threading.Event,
        report: dict[str, Any],
    ) -> None:
        cell, overview, bag = self._cell, self._overview, folder / "bag"
        began = time.monotonic()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if (folder / "program.py").exists():
                raise FileExistsError(errno.EEXIST, "it already holds a rollout")
            for name, text in (*job.papers.items(), ("program.py", job.source)):
                write_whole(folder / name, text)
        except OSError as error:
            raise Halt(
                "fault", f"The rollout cannot be stored in {folder}: {error.strerror}."
            ) from None
        halt: Halt | None = None
        session = None
        with self.spares.take() as sandbox:
            seen = overview.fresh()
            cell.open_bag(bag, job.listing, seen.frame.time if seen else None)
            try:
                seen = seen or overview.look()
                overview.outdate()
                self._confine(sandbox, job)
                cell.begin(job.time_limit)
                cell.log("begin", str(bag))
                if self._supervision:
                    self._supervision.raise_if_stopped()
                session = Session(
                    job,
                    self._config,
                    cell,
                    sandbox,
                    overview.surroundings,
                    seen,
                    lambda t: progress("rollout", t),
                )
                with _forwarding(cancel, session, cell):
                    halt = session.serve()
            except Halt as early:
                halt = early
            finally:
                halt, report["timing"] = cell.end(halt)
                if (
                    job.last_view
                    and "wrist" in self._config.cameras[1:]
                    and not (cancel.is_set() or (halt and halt.status == "fault"))
                ):
                    with contextlib.suppress(Halt):  # The rollout stands without this picture.
                        overview.surroundings.add(cell.observe("wrist"))
                line = session.line if session and halt else 0
                cell.log("end", f"{halt.status}: {halt.reason}" if halt else "completed", line)
                summary = cell.close_bag().model_dump()
            if session and not session.done:
                session.take_last_words()
        report |= {"bag": bag, "duration": summary.pop("duration"), "metrics": summary}
        report["wall"] = round(time.monotonic() - began, 3)
        if session:
            report |= {"late_ticks": session.late_ticks, "score": session.score}
            if (done := session.done) and done.memory is not None:
                report |= {"memory": done.memory, "result": None if halt else done.result}
        if halt:
            where = f"line {line}: " if line and halt.status != "fault" else ""
            raise Halt(halt.status, where + halt.reason)


@contextlib.contextmanager
def _forwarding(cancel: threading.Event, session: Session, cell: Cell) -> Iterator[None]:
    """Stops the cell on a cancel or the program's death, whatever call the rollout is blocked in."""
    over = threading.Event()

    def watch() -> None:
        while not over.is_set():
            halt = cancelled() if cancel.wait(WATCH_SECONDS) else session.abandoned()
            if halt and not over.is_set():
                cell.interrupt(halt)
                return

    if cancel.is_set():
        raise cancelled()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()
