"""Carries out the model's tool calls on a run."""

from pydantic import ValidationError

from forca_agent import tuner
from forca_agent.assignment import Ending
from forca_agent.evidence.analysis import analyse
from forca_agent.evidence.report import TOUCHED, gather_diagnostic
from forca_agent.finishing import CONFIRMATION, finish
from forca_agent.recording.metadata import METADATA
from forca_agent.results import Result, show
from forca_agent.run import MAX_DIAGNOSTICS, Run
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

MAX_REHEARSED = 8000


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
                    touched = len(self._run.rollouts) in self._touched
                    return finish(self._run, self._cell, request, touched=touched)
        except ValidationError as error:
            return Result(f"Bad arguments: {explain(error)}.")
        except (Rejected, BadInput) as refusal:
            return Result(str(refusal))

    def _run_program(self, request: RunProgram) -> Result:
        if request.diagnosis:
            self._run.tell("diagnosis", request.diagnosis)
        outcome = self._run.roll_out(
            request.source, "model", "" if request.diagnosis == CONFIRMATION else request.diagnosis
        )
        if outcome.status != "refused":
            return show(self._run, self._cell, self._run.rollouts[-1])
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
        tried = tuner.tune(self._run, self._run.rollout().source, request.rollouts, request.target)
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
        result = show(self._run, self._cell, best, "\n".join(lines) + "\n\nThe best of them:\n")
        result.digest = "Tuned. " + "; ".join(lines)[-400:]
        return result

    def _analyze(self, request: Analyze) -> Result:
        chosen = [self._run.rollout(number) for number in request.rollouts] or [self._run.rollout()]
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
            rollout = self._run.rollout(int(number))
            return show(
                self._run, self._cell, rollout, f"```python\n{rollout.source[:MAX_SOURCE]}\n```\n"
            )
        entry = self._run.library.get(name)
        memory = f"\nIts robot.memory ended as: {str(entry.memory)[:1500]}" if entry.memory else ""
        return Result(f"{entry.describe()}{memory}\n```python\n{entry.source[:MAX_SOURCE]}\n```")
