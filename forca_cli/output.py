"""What the commands print. Progress goes to standard error, results to standard output."""

import json
import re
import sys
import time
from typing import Any

from forca_agent.jobs import Outcome, rounded

CALL_GAP_SECONDS = 0.5
ROW_FIELDS = {
    "status",
    "reason",
    "result",
    "score",
    "author",
    "bag",
    "duration",
    "wall",
    "metrics",
    "timing",
    "late_ticks",
}
PHASES = {
    "reset": "resetting the scene",
    "check": "checking the program",
    "approve": "waiting for approval",
}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Text from a program or a model must not steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found.group())[1:-1], text)


def say(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def row(outcome: Outcome, seed: int, truth: dict[str, Any] | None) -> dict[str, Any]:
    fields = outcome.model_dump(mode="json", include=ROW_FIELDS) | {"seed": seed}
    return fields | ({"truth": truth} if truth else {})


class Printer:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._last_call = 0.0

    def progress(self, label: str, phase: str, text: str) -> None:
        if phase == "rollout":
            if time.monotonic() - self._last_call < CALL_GAP_SECONDS:
                return
            self._last_call, text = time.monotonic(), text[:100]
        say(
            f"[{label}] {text if phase in ('rollout', 'write') else PHASES.get(phase) or f'{phase}: {text}'}"
        )

    def result(self, text: str) -> None:
        """Under --json, standard output holds nothing but rows."""
        print(harmless(text), file=sys.stderr if self._as_json else sys.stdout, flush=True)

    def rollout(
        self, label: str, outcome: Outcome, seed: int, truth: dict[str, Any] | None
    ) -> None:
        if self._as_json:
            print(json.dumps(row(outcome, seed, truth)), flush=True)
            return
        lines = [f"{label}: {outcome.status}" + (f": {outcome.reason}" if outcome.reason else "")]
        if outcome.bag:
            lines.append(
                f"  {outcome.duration:.1f} s in {outcome.wall:.1f} s of wall time, peak force "
                f"{outcome.metrics.peak_force:.1f} N, program by the {outcome.author}"
            )
            if outcome.result is not None:
                lines.append(f"  returned: {json.dumps(rounded(outcome.result))[:2000]}")
            if outcome.late_ticks:
                lines.append(
                    f"  the program took longer than its period in {outcome.late_ticks} ticks"
                )
            if truth:
                lines.append(f"  the twin's truth: {json.dumps(rounded(truth))}")
            lines.append(f"  bag: {outcome.bag}")
        self.result("\n".join(lines))
