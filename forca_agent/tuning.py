"""The tuner: it rewrites the numbers that a program declares tunable, and nothing else."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forca_core.pose import Array

MAX_TUNABLES = 6
USAGE = 'Write it with literals: tunable("name", value, low, high), with low <= value <= high.'
LENGTH_SCALES = (0.15, 0.3, 0.6, 1.2)
NOISES = (0.03, 0.3)


class Tunable(NamedTuple):
    name: str
    value: float
    low: float
    high: float
    node: ast.expr


class BadTunable(ValueError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def tunables(source: str) -> list[Tunable]:
    found: dict[str, Tunable] = {}
    for call in ast.walk(ast.parse(source)):
        if not (isinstance(call, ast.Call) and getattr(call.func, "id", "") == "tunable"):
            continue
        nodes = dict(zip(Tunable._fields, call.args, strict=False)) | {
            k.arg or "": k.value for k in call.keywords
        }
        try:
            name, *numbers = (ast.literal_eval(nodes[field]) for field in Tunable._fields[:4])
            value, low, high = map(float, numbers)
            if not (isinstance(name, str) and low <= value <= high and 0 < high - low < np.inf):
                raise ValueError
        except (KeyError, ValueError, TypeError):
            raise BadTunable(USAGE, call.lineno) from None
        if name in found or len(found) == MAX_TUNABLES:
            raise BadTunable(f"Declare each tunable once, and {MAX_TUNABLES} at most.", call.lineno)
        found[name] = Tunable(name, value, low, high, nodes["value"])
    return list(found.values())


def with_values(source: str, values: Sequence[float]) -> str:
    lines = source.encode().splitlines(keepends=True)
    starts = np.cumsum([0, *map(len, lines)]).tolist()
    text = bytearray(b"".join(lines))
    places = []
    for (_, _, low, high, node), value in zip(tunables(source), values, strict=True):
        start, end = (
            starts[node.lineno - 1] + node.col_offset,
            starts[(node.end_lineno or 0) - 1] + node.end_col_offset,
        )
        places.append((start, end, repr(min(high, max(low, float(f"{value:.4g}"))))))
    for start, end, literal in sorted(places, reverse=True):
        text[start:end] = literal.encode()
    return text.decode()


def skeleton(source: str) -> str:
    """The same for all programs that differ only in their tunables' values."""
    return with_values(source, [tunable.low for tunable in tunables(source)])


def propose(source: str, tried: Sequence[tuple[str, float | None]]) -> str:
    """The next program to try, given earlier ones with their scores; None counts as the worst."""
    declared = tunables(source)
    low, span = np.array([(tunable.low, tunable.high - tunable.low) for tunable in declared]).T
    points = np.array([[tunable.value for tunable in tunables(text)] for text, _ in tried])
    known = [score for _, score in tried if score is not None] or [0.0]
    worst = min(known) - (np.ptp(known) or 1.0)
    scores = np.array([worst if score is None else score for _, score in tried])
    return with_values(source, low + span * _next_point((points - low) / span, scores))


def _next_point(points: Array, scores: Array) -> Array:
    """The greatest expected improvement under a Gaussian process, in the unit cube."""
    from scipy.special import ndtr  # noqa: PLC0415  It would slow every node's start.

    count, size = points.shape
    if count <= size:
        # Too little for a model: one moderate step along each axis, towards the roomier side.
        step = points[scores.argmax()].copy()
        step[count - 1] += 0.25 if step[count - 1] < 0.5 else -0.25
        return step
    values = (scores - scores.mean()) / (scores.std() or 1.0)

    def kernel(a: Array, b: Array, length: float) -> Array:
        r = np.sqrt(5) * np.linalg.norm(a[:, None] - b, axis=2) / length
        return (1 + r + r**2 / 3) * np.exp(-r)

    # Rollouts risk hardware, so stay near the best that is known.
    rng = np.random.default_rng(count)
    candidates = (points[scores.argmax()] + rng.uniform(-0.3, 0.3, (1000, size))).clip(0, 1)
    improvement = np.zeros(len(candidates))
    for length in LENGTH_SCALES:
        for noise in NOISES:
            covariance = kernel(points, points, length) + noise**2 * np.eye(count)
            weights = np.linalg.solve(covariance, between := kernel(points, candidates, length))
            gain = values @ weights - values.max()
            spread = np.sqrt(np.maximum(1 - (weights * between).sum(axis=0), 1e-9))
            expected = gain * ndtr(gain / spread) + spread * np.exp(
                -((gain / spread) ** 2) / 2
            ) / np.sqrt(2 * np.pi)
            likelihood = np.exp(-values @ np.linalg.solve(covariance, values) / 2) / np.sqrt(
                np.linalg.det(covariance)
            )
            improvement += likelihood * expected
    return candidates[improvement.argmax()]
