"""Spends a run's rollouts on one program's tunable numbers."""

from forca_agent.run import Run
from forca_agent.run_record import Rollout
from forca_agent.tuning import propose, skeleton, tunables
from forca_core.errors import Rejected

MAX_REFUSALS = 5


def values(source: str) -> str:
    return " ".join(f"{tunable.name}={tunable.value:g}" for tunable in tunables(source))


def tune(run: Run, source: str, rollouts: int, target: float | None) -> list[Rollout]:
    """Returns every rollout of this program so far, whatever its numbers. Ends early at `target`."""
    if not tunables(source):
        raise Rejected(
            'The program declares nothing to tune. Use tunable("name", value, low, high).'
        )
    shape, refused = skeleton(source), list[tuple[str, float | None]]()
    until = max(0, run.rollouts_left - rollouts)
    while True:
        tried = [
            rollout
            for rollout in run.rollouts
            if skeleton(rollout.source) == shape and not rollout.faulted
        ]
        if any(r.completed and r.score is None for r in tried):
            raise Rejected(
                "The program returned without calling robot.score, so there is nothing to raise."
            )
        reached = target is not None and any(
            r.completed and (r.score or 0.0) >= target for r in tried
        )
        if reached or run.rollouts_left <= until or len(refused) > MAX_REFUSALS:
            return tried
        # A rollout that the guard stopped is the worst, whatever it had scored until then.
        history = [
            (r.source, r.score if r.outcome and r.outcome.status != "stopped" else None)
            for r in tried
        ]
        candidate = propose(source, history + refused) if tried else source
        run.tell("tune", values(candidate))
        if (
            outcome := run.roll_out(candidate, "tuner", f"Tuning: {values(candidate)}")
        ).status == "refused":
            if not tried:
                raise Rejected(outcome.reason)
            refused.append((candidate, None))
