"""A claim of success: it is cited, judged and confirmed, and its program goes into the library."""

import re

from forca_agent.assignment import Ending
from forca_agent.evidence.report import gather
from forca_agent.library.store import Entry
from forca_agent.results import Result, show
from forca_agent.run import Run
from forca_agent.run_record import Rollout
from forca_agent.tools import Finish
from forca_core.config import CellConfig
from forca_core.errors import Rejected

CONFIRMING = (
    "Not finished yet: a program must work twice. It was rolled out again, unchanged, from another "
    "start. Call finish again if this shows the task done too; otherwise revise it.\n"
)
CONFIRMATION = "Unchanged, to confirm it."


def finish(run: Run, cell: CellConfig, request: Finish, *, touched: bool) -> Result | Ending:
    """`touched` says that a diagnostic may have moved things since the last rollout."""
    if not request.success:
        return Ending(status="failed", reason=request.summary)
    last = run.rollout()
    if not last.completed:
        raise Rejected(
            f"Rollout {last.number} did not complete, so it shows no success. Revise, or give up."
        )
    if run.assignment.feedback == "active":
        _check_citations(request, last)
    cited = [f"{c.part}: {c.finding} ({c.source})" for c in request.evidence]
    if touched:
        cited.append("(From forca: a diagnostic has touched the scene since the rollout ended.)")
    if not (verdict := run.ask_verdict("\n".join([request.summary, *cited]))).yes:
        said = f"A person looked, and says that the task is not done. {verdict.comment}".strip()
        return Result(said, digest=said[:400])
    ending = Ending(status="completed", reason=request.summary, evidence=request.evidence)
    # Only a rollout that followed an earlier `finish` confirms: that one was judged too.
    judged = [rollout for rollout in run.rollouts if not rollout.faulted][-2:]
    twice = len(judged) > 1 and judged[0].completed and judged[0].source == last.source
    if last.diagnosis == CONFIRMATION and twice:
        _keep(run, cell, request, judged)
        return ending.model_copy(update={"converged": True})
    if not run.rollouts_left:
        reason = f"{request.summary} (No rollout was left to confirm it.)"
        return ending.model_copy(update={"reason": reason})
    run.tell("confirm", "rolling the same program out again")
    assert last.outcome
    outcome = run.roll_out(last.source, last.outcome.author, CONFIRMATION)
    if outcome.status == "refused":
        raise Rejected(f"From another start the same program is refused:\n{outcome.reason}")
    remark = f"The person accepted the last result, and said: {verdict.comment}\n" * bool(
        verdict.comment
    )
    return show(run, cell, run.rollouts[-1], remark + CONFIRMING)


def _check_citations(request: Finish, last: Rollout) -> None:
    if not request.evidence:
        raise Rejected(
            "A success needs `evidence`: for each part of the instruction, what shows it."
        )
    for cited in request.evidence:
        numbers = [
            int(number) for number in re.findall(r"diagnostic\W*(\d{1,3})", cited.source.lower())
        ]
        if not (numbers or "rollout" in cited.source.lower()) or not all(
            1 <= n <= last.diagnostics for n in numbers
        ):
            raise Rejected(
                f"{cited.source!r} is no source. Cite the last rollout, or a diagnostic that "
                f"followed it: it has had {last.diagnostics}."
            )


def _keep(run: Run, cell: CellConfig, request: Finish, proof: list[Rollout]) -> None:
    last = proof[-1]
    assignment, outcome = run.assignment, last.outcome
    assert outcome
    evidence = gather(outcome, None, cell, force=assignment.force)
    measured = [
        line.partition(" s  ")[2].partition(": the tip")[0] for line in evidence.measured[:6]
    ]
    entry = Entry(
        name=assignment.brief.name,
        task=assignment.brief.name,
        author=outcome.author,
        source=last.source,
        modules=run.library.modules_for(last.source),
        instruction=assignment.brief.instruction[:1000],
        notes=(request.notes or request.summary)[:2000],
        conditions="; ".join(
            [
                f"tool {cell.mounted}",
                *([] if assignment.force else ["no force sensing"]),
                *measured,
            ]
        ),
        memory=outcome.memory,
        bags=[rollout.folder / "bag" for rollout in proof],
    )
    try:
        run.tell("kept", f"in the library as {run.library.keep(entry)}")
    except OSError as error:
        run.tell("kept", f"only as best.py, since the library cannot be written: {error}")
