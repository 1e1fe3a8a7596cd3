"""Trials as tables with 95% intervals, and as force plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from forca_cli.trials import Trial

HIGHER_IS_BETTER = frozenset(
    {"opened", "pressed", "released", "removed", "peeled", "free_share", "aligned", "inserted"}
)
MISHAPS = ("crashed",)
NOT_A_SCORE = ("success", "surface_height")


def share_interval(count: int, total: int) -> tuple[float, float]:
    low, high = stats.binomtest(count, total).proportion_ci(method="wilson")
    return float(low), float(high)


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """By bootstrap: most of these figures are skewed, and cannot be negative."""
    if np.ptp(values) == 0:
        return values[0], values[0]
    result = stats.bootstrap([values], np.mean, n_resamples=2000, method="percentile", rng=0)
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def table(trials: Sequence[Trial]) -> str:
    """Markdown, for the trials of one task. Units are SI, and shares run from 0 to 1."""
    name = "success" if any(t.truth.get("success") is not None for t in trials) else "completed"
    rows = [(name, *_count({trial.seed: trial.succeeded for trial in trials}))]
    for figure, by_seed in _figures(trials).items():
        counted = "" if len(by_seed) == len(trials) else f" ({len(by_seed)} seeds)"
        # A scorer's yes-or-no figures are the parts of its goal, so yes is good, but for mishaps.
        is_verdict = all(isinstance(value, bool) for value in by_seed.values())
        cells = (
            _count(by_seed, wanted=figure not in MISHAPS)
            if is_verdict
            else _average(by_seed, figure in HIGHER_IS_BETTER)
        )
        rows.append((figure + counted, *cells))
    rows.insert(0, (trials[0].task, "mean", "95% interval", "worst"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    lines.insert(1, "|" + "|".join("-" * (width + 2) for width in widths) + "|")
    return "\n".join(lines)


def _count(by_seed: Mapping[int, float], *, wanted: bool = True) -> tuple[str, str, str]:
    failed = [seed for seed, good in by_seed.items() if bool(good) != wanted]
    count = sum(map(bool, by_seed.values()))
    low, high = share_interval(count, len(by_seed))
    seeds = ", ".join(map(str, failed[:8])) + ", ..." * (len(failed) > 8)
    return f"{count}/{len(by_seed)}", f"{low:.3f} to {high:.3f}", seeds and f"failed: {seeds}"


def _average(by_seed: Mapping[int, float], higher_is_better: bool) -> tuple[str, str, str]:
    values = list(by_seed.values())
    interval = "{:.4g} to {:.4g}".format(*mean_interval(values)) if len(values) > 1 else ""
    seed = (min if higher_is_better else max)(by_seed, key=lambda s: abs(by_seed[s]))
    return f"{np.mean(values):.4g}", interval, f"{by_seed[seed]:.4g} (seed {seed})"


def _figures(trials: Sequence[Trial]) -> dict[str, dict[int, float]]:
    figures: dict[str, dict[int, float]] = {}
    repeated = any(trial.attempts > 1 for trial in trials)
    for trial in trials:
        own = {"duration": trial.outcome.duration} | (
            {"attempts": trial.attempts} if repeated else {}
        )
        for name, value in (trial.truth | own).items():
            if name not in NOT_A_SCORE and isinstance(value, int | float):
                figures.setdefault(name, {})[trial.seed] = value
    return figures


def plot(trials: Sequence[Trial], file: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    axis = figure.subplots()
    for succeeded, color, label in ((True, "tab:blue", "succeeded"), (False, "tab:red", "failed")):
        group = [trial for trial in trials if trial.succeeded == succeeded]
        for index, trial in enumerate(group):
            name = None if index else f"{label} ({len(group)})"
            axis.plot(
                trial.time,
                trial.force,
                color=color,
                linewidth=0.7,
                alpha=max(0.2, len(group) ** -0.5),
                label=name,
            )
    axis.set(
        xlabel="time (s)",
        ylabel="measured force (N)",
        title=f"{trials[0].task}: on the twin",
    )
    axis.legend()
    axis.grid(alpha=0.25)
    figure.savefig(file, dpi=100)
