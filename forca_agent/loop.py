"""One run from start to end: by a model, by the tuner, or with the library's program."""

import threading
from pathlib import Path

from forca_agent import library
from forca_agent.assignment import Assignment, Ending, Report
from forca_agent.jobs import Stage
from forca_agent.run import Run
from forca_core.config import CellConfig
from forca_core.errors import BadInput, Halt, Rejected, system_fault

NO_MODEL = (
    "No model is configured (set OPENAI_API_KEY, or OPENAI_BASE_URL), so the library's program runs "
    "as it is. It does not read the instruction, and nothing revises it."
)


def carry_out(
    assignment: Assignment,
    cell: CellConfig,
    stage: Stage,
    folder: Path,
    cancel: threading.Event,
    report: Report,
) -> Ending:
    """Goes on from whatever `folder` already holds."""
    run = Run(assignment, stage, folder, cancel, report, supervised=cell.supervised)
    try:
        if assignment.tune is not None:
            ending = _tune(run, assignment.tune)
        elif assignment.model:
            from forca_agent.dialogue import Dialogue  # noqa: PLC0415  Its libraries load slowly.

            ending = Dialogue(run, cell, assignment.model).hold()
        else:
            ending = _run_library(run)
    except Halt as halt:
        ending = Ending(status=halt.status, reason=halt.reason)
    except OSError as error:
        ending = Ending(status="fault", reason=system_fault(error).reason)
    except (Rejected, BadInput) as refusal:
        ending = Ending(status="refused", reason=str(refusal))
    return run.close(ending)


def _tune(run: Run, source: str) -> Ending:
    from forca_agent import tuner  # noqa: PLC0415
    from forca_agent.checks.static import static_findings  # noqa: PLC0415

    if findings := static_findings(run.assignment.job(source, "tuner")):
        raise Rejected("\n".join(map(str, findings)))
    best = run.best(tuner.tune(run, source, run.rollouts_left, None))
    if not (best and best.completed):
        return Ending(status="failed", reason="No rollout completed, whatever the numbers.")
    found = f"{tuner.values(best.source)} scored {best.score:.4g} in rollout {best.number}"
    return Ending(status="completed", reason=f"Of the tuner's tries, {found}. It is in best.py.")


def _run_library(run: Run) -> Ending:
    own = run.assignment.program
    source = own or library.program_for(run.assignment.brief.name, force=run.assignment.force)
    run.tell("write", NO_MODEL)
    known: object = {}
    while True:
        outcome = run.roll_out(source, "user" if own else "library")
        # A program that failed, but learnt from it, gets another attempt.
        if outcome.status != "failed" or outcome.memory == known or not run.rollouts_left:
            reason = outcome.reason or "The library's program ran to its end, with no model."
            return Ending(status=outcome.status, reason=reason)
        known = outcome.memory
