"""Checks programs and rolls them out on a cell."""

import contextlib
import errno
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forca_agent.checks.rehearsal import rehearse
from forca_agent.checks.rehearsed_body import RehearsedBody
from forca_agent.checks.static import static_findings
from forca_agent.jobs import Finding, Job, Outcome, Progress, View
from forca_agent.run_folder import save_outcome, write_whole
from forca_agent.sandbox.process import Sandbox
from forca_agent.session import Session
from forca_agent.view import describe
from forca_core.cell import Cell
from forca_core.config import CellConfig
from forca_core.errors import Halt, Rejected, cancelled
from forca_core.vision.observation import Observation
from forca_core.vision.surroundings import Surroundings


class Runner:
    def __init__(self, cell: Cell, config: CellConfig, earlier: "Runner | None" = None) -> None:
        """A program that has just passed with the `earlier` runner need not be checked again."""
        self._cell, self._config = cell, config
        self._in_use = threading.Lock()
        self._surroundings = Surroundings(config.workspace)
        self._passed: tuple[str, list[Finding]] | None = earlier._passed if earlier else None

    def prepare(self) -> View:
        with self._alone():
            self._cell.reset()
            self._surroundings = Surroundings(self._config.workspace)
            return describe(self._look(), self._cell.sense(), self._cell.fingers())

    def run(self, job: Job, progress: Progress, cancel: threading.Event) -> Outcome:
        report: dict[str, Any] = {"author": job.author, "memory": job.memory}
        try:
            with self._alone():
                progress("check", "")
                report["findings"] = findings = self._check(job, cancel)
                if errors := [str(finding) for finding in findings if finding.error]:
                    return Outcome(status="refused", reason="\n".join(errors), **report)
                if job.folder is not None:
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

    def _look(self) -> Observation:
        self._surroundings.add(seen := self._cell.observe())
        return seen

    def _sandbox(self, job: Job) -> Sandbox:
        return Sandbox(cpu_seconds=job.time_limit + 3 * self._config.timeouts.thinking)

    def _check(self, job: Job, cancel: threading.Event) -> list[Finding]:
        """A program that has just passed is not checked again for its next trial."""
        key = job.model_dump_json(exclude={"folder", "papers", "author"})
        if self._passed and self._passed[0] == key and not job.diagnostic:
            return self._passed[1]
        if findings := static_findings(job):
            return findings
        with self._sandbox(job) as sandbox:
            seen, surroundings = self._look(), self._surroundings.fork()
            state, fingers = self._cell.sense(), self._cell.fingers()
            body = RehearsedBody(self._config, state, fingers, seen, job.time_limit, cancel)
            sandbox.wait_until_confined()
            findings = rehearse(Session(job, self._config, body, sandbox, surroundings, seen), body)
        if cancel.is_set():
            raise cancelled()
        if not any(finding.error for finding in findings):
            self._passed = (key, findings)
        return findings

    def _roll_out(
        self,
        job: Job,
        folder: Path,
        progress: Progress,
        cancel: threading.Event,
        report: dict[str, Any],
    ) -> None:
        cell, bag = self._cell, folder / "bag"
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
        with self._sandbox(job) as sandbox:
            cell.open_bag(bag, _listing(job))
            try:
                seen = self._look()
                sandbox.wait_until_confined()
                cell.begin(job.time_limit)
                cell.log("begin", str(bag))
                session = Session(
                    job,
                    self._config,
                    cell,
                    sandbox,
                    self._surroundings,
                    seen,
                    lambda t: progress("rollout", t),
                )
                with _forwarding(cancel, cell):
                    halt = session.serve()
            except Halt as early:
                halt = early
            finally:
                halt, report["timing"] = cell.end(halt)
                if (
                    job.last_view
                    and self._config.wrist_camera
                    and not (cancel.is_set() or (halt and halt.status == "fault"))
                ):
                    with contextlib.suppress(Halt):  # The rollout stands without this picture.
                        self._surroundings.add(cell.observe("wrist"))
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


def _listing(job: Job) -> str:
    """The program, then the library entries that it imports."""
    return job.source + "".join(
        f"\n\n# library.{name}\n{source}" for name, source in job.modules.items()
    )


@contextlib.contextmanager
def _forwarding(cancel: threading.Event, cell: Cell) -> Iterator[None]:
    """Stops the cell as soon as `cancel` is set, whatever call the rollout is blocked in."""
    over = threading.Event()

    def watch() -> None:
        while not over.is_set():
            if cancel.wait(0.1) and not over.is_set():
                cell.interrupt(cancelled())
                return

    if cancel.is_set():
        raise cancelled()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()
