"""What a tool call gives back to the model, and how a rollout is put to it."""

from dataclasses import dataclass, field

from forca_agent.evidence.report import gather, gather_console
from forca_agent.recording.metadata import METADATA
from forca_agent.run import Run
from forca_agent.run_record import Rollout
from forca_core.config import CellConfig

INTERRUPTED = "was interrupted, and has not been repeated. The arm may have moved."


@dataclass
class Result:
    text: str
    images: dict[str, bytes] = field(default_factory=dict)
    digest: str = ""
    """What remains of it once the conversation is folded."""


def show(run: Run, cell: CellConfig, rollout: Rollout, lead: str = "") -> Result:
    outcome = rollout.outcome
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
    evidence = gather(outcome, earlier, cell, force=run.assignment.force)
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
