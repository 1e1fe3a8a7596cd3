"""Carries out the model's tool calls on a run."""

import re
from dataclasses import dataclass, field

from pydantic import ValidationError

from forca_agent import tuner
from forca_agent.assignment import Ending
from forca_agent.evidence.analysis import analyse
from forca_agent.evidence.report import TOUCHED, gather, gather_console, gather_diagnostic
from forca_agent.library.store import Entry
from forca_agent.recording.metadata import METADATA
from forca_agent.run import MAX_DIAGNOSTICS, Rollout, Run
from forca_agent.tools import (
    ARGUMENTS,
    MAX_SOURCE,
    WITHHELD,
    Analyze,
    Diagnose,
    Finish,
    Read,
    Rehearse,
    RunProgram,
    Search,
    Tune,
)
from forca_core.config import CellConfig
from forca_core.errors import BadInput, Rejected, explain

CONFIRMING = (
    "Not finished yet: a program must work twice. It was rolled out again, unchanged, from another "
    "start. Call finish again if this shows the task done too; otherwise revise it.\n"
)
CONFIRMATION = "Unchanged, to confirm it."
MAX_REHEARSED = 8000
INTERRUPTED = "was interrupted, and has not been repeated. The arm may have moved."


@dataclass
class Result:
    text: str
    images: dict[str, bytes] = field(default_factory=dict)
    digest: str = ""
    """What remains of it once the conversation is folded."""


class Toolbox:
    def __init__(self, run: Run, cell: CellConfig) -> None:
        self._run, self._cell = run, cell
        self._touched: set[int] = set()
        """The rollouts after which a diagnostic may have moved things."""

    def call(self, name: str, arguments: str) -> Result | Ending:
        known = [tool for tool in ARGUMENTS if tool not in WITHHELD[self._run.assignment.feedback]]
        if name not in known:
            return Result(f"There is no tool {name!r}. Use one of: {', '.join(known)}.")
        try:
            match request := ARGUMENTS[name].model_validate_json(arguments):
                case RunProgram():
                    return self._run_program(request)
                case Rehearse():
                    findings = self._run.rehearse(request.source).findings
                    return Result("\n".join(map(str, findings))[:MAX_REHEARSED] or "It passed.")
                case Diagnose():
                    return self._diagnose(request)
                case Tune():
                    return self._tune(request)
                case Analyze():
                    return self._analyze(request)
                case Search():
                    found = self._run.library.search(request.query)
                    return Result(
                        "\n".join(entry.describe() for entry in found) or "Nothing matches."
                    )
                case Read():
                    return self._read(request.name)
                case Finish():
                    return self._finish(request)
        except ValidationError as error:
            return Result(f"Bad arguments: {explain(error)}.")
        except (Rejected, BadInput) as refusal:
            return Result(str(refusal))

    def show(self, rollout: Rollout, lead: str = "") -> Result:
        run, outcome = self._run, rollout.outcome
        head = f"Rollout {rollout.number} of {len(run.rollouts) + run.rollouts_left}"
        if outcome and rollout.faulted:
            text = (
                f"{head} ended in a fault of the cell, which is not the program's and cost no "
                f"rollout: {outcome.reason}"
            )
            return Result(lead + text, digest=text[:300])
        if not (outcome and outcome.bag and (outcome.bag / METADATA).exists()):
            return Result(f"{head} {INTERRUPTED}", digest=f"{head} was interrupted.")
        earlier = run.rollouts[rollout.number - 2].outcome if rollout.number > 1 else None
        evidence = gather(outcome, earlier, self._cell, force=run.assignment.force)
        if run.assignment.feedback == "console":
            evidence = gather_console(outcome, force=run.assignment.force)
        last = "" if run.rollouts_left else "\nNo rollout is left: judge this one, and call finish."
        doubts = "".join(
            f"\nThe rehearsal had warned: {f}"
            for f in outcome.findings
            if "may take" in f.message and outcome.status == "stopped"
        )
        gist = " ".join(evidence.text.splitlines()[:3])[:300]
        digest = f"{head}, because {rollout.diagnosis[:200]!r}: {gist}"
        return Result(f"{lead}{head}\n{evidence.text}{doubts}{last}", evidence.images, digest)

    def _run_program(self, request: RunProgram) -> Result:
        if request.diagnosis:
            self._run.tell("diagnosis", request.diagnosis)
        outcome = self._run.roll_out(
            request.source, "model", "" if request.diagnosis == CONFIRMATION else request.diagnosis
        )
        if outcome.status != "refused":
            return self.show(self._run.rollouts[-1])
        self._run.tell("refused", outcome.reason)
        return Result(f"Refused before any motion; no rollout was spent.\n{outcome.reason[:3000]}")

    def _diagnose(self, request: Diagnose) -> Result:
        run = self._run
        number, outcome = run.diagnose(request.source, request.question)
        if outcome.status == "refused":
            return Result(
                f"Refused before any motion; no diagnostic was spent.\n{outcome.reason[:3000]}"
            )
        evidence = gather_diagnostic(outcome, self._cell, force=run.assignment.force)
        if TOUCHED in evidence.text:
            self._touched.add(len(run.rollouts))
        head = f"Diagnostic {number} of {MAX_DIAGNOSTICS}, after rollout {len(run.rollouts)}"
        return Result(
            f"{head}\n{evidence.text}",
            evidence.images,
            f"{head}, asked {request.question[:200]!r}.",
        )

    def _tune(self, request: Tune) -> Result:
        tried = tuner.tune(self._run, self._rollout(None).source, request.rollouts, request.target)
        lines = [
            f"rollout {r.number}: {tuner.values(r.source)}: score {r.score}, "
            + (r.outcome.status if r.outcome else "interrupted")
            for r in tried
        ]
        best = self._run.best(tried)
        assert best
        if best is not self._run.rollouts[-1]:
            lines.append(
                f"To finish with the best, first run it again: {tuner.values(best.source)}."
            )
        result = self.show(best, "\n".join(lines) + "\n\nThe best of them:\n")
        result.digest = "Tuned. " + "; ".join(lines)[-400:]
        return result

    def _analyze(self, request: Analyze) -> Result:
        chosen = [self._rollout(number) for number in request.rollouts] or [self._rollout(None)]
        bags = {rollout.number: rollout.folder / "bag" for rollout in chosen}
        if not all((bag / METADATA).exists() for bag in bags.values()):
            raise Rejected("An interrupted rollout cannot be analysed.")
        self._run.tell("analyze", f"rollouts {list(bags)}")
        text, figures = analyse(request.code, bags, force=self._run.assignment.force)
        return Result(
            text, {f"figure {number}": figure for number, figure in enumerate(figures, 1)}
        )

    def _read(self, name: str) -> Result:
        if (number := name.strip().lower().removeprefix("rollout").strip(" -_")).isdecimal():
            rollout = self._rollout(int(number))
            return self.show(rollout, f"```python\n{rollout.source[:MAX_SOURCE]}\n```\n")
        entry = self._run.library.get(name)
        memory = f"\nIts robot.memory ended as: {str(entry.memory)[:1500]}" if entry.memory else ""
        return Result(f"{entry.describe()}{memory}\n```python\n{entry.source[:MAX_SOURCE]}\n```")

    def _finish(self, request: Finish) -> Result | Ending:
        run = self._run
        if not request.success:
            return Ending(status="failed", reason=request.summary)
        last = self._rollout(None)
        if not last.completed:
            raise Rejected(
                f"Rollout {last.number} did not complete, so it shows no success. Revise, or give up."
            )
        if run.assignment.feedback == "active":
            _check_citations(request, last)
        cited = [f"{c.part}: {c.finding} ({c.source})" for c in request.evidence]
        if last.number in self._touched:
            cited.append(
                "(From forca: a diagnostic has touched the scene since the rollout ended.)"
            )
        if not (verdict := run.ask_verdict("\n".join([request.summary, *cited]))).yes:
            said = f"A person looked, and says that the task is not done. {verdict.comment}".strip()
            return Result(said, digest=said[:400])
        ending = Ending(status="completed", reason=request.summary, evidence=request.evidence)
        # Only a rollout that followed an earlier `finish` confirms: that one was judged too.
        judged = [rollout for rollout in run.rollouts if not rollout.faulted][-2:]
        twice = len(judged) > 1 and judged[0].completed and judged[0].source == last.source
        if last.diagnosis == CONFIRMATION and twice:
            self._keep(request, judged)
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
        return self.show(run.rollouts[-1], remark + CONFIRMING)

    def _keep(self, request: Finish, proof: list[Rollout]) -> None:
        run, last = self._run, proof[-1]
        assignment, outcome = run.assignment, last.outcome
        assert outcome
        evidence = gather(outcome, None, self._cell, force=assignment.force)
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
                    f"tool {self._cell.mounted}",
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

    def _rollout(self, number: int | None) -> Rollout:
        """None is the latest."""
        rollouts = self._run.rollouts
        if not rollouts:
            raise Rejected("Nothing has been rolled out yet. Run a program first.")
        if number is not None and not 1 <= number <= len(rollouts):
            raise Rejected(f"There are rollouts 1 to {len(rollouts)}.")
        return rollouts[-1 if number is None else number - 1]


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
