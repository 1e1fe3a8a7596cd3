"""A program's calls, as the program itself times them."""

from collections.abc import Iterator
from typing import Any

from benchmarks.speed.bench import Bench, Row, heading, show

MOVING = 0.1
"""A call that takes more of the robot's time than this has that shown too."""


def in_lockstep(bench: Bench) -> Iterator[Row]:
    yield heading("program call in lockstep (and the robot's time)")
    yield from _rows(bench, fast=True)


def on_the_graph(bench: Bench) -> Iterator[Row]:
    """The contact skills are left out: they are made of these calls, and run in real time."""
    yield heading("program call on the graph")
    yield from _rows(bench, fast=False)


def _rows(bench: Bench, *, fast: bool) -> Iterator[Row]:
    def times(host: Any, program: str, *, large: bool) -> Any:
        return bench.roll_out(host.stage(bench.seed), program, large=large, skills=fast).result

    with bench.host("surface", fast=fast) as host:
        small, large = (times(host, "touching", large=large) for large in (False, True))
    for column, others in ((small, 0), (large, 6)):
        with bench.host("pick-place", f"others={others}", fast=fast) as host:
            column |= times(host, "seeing", large=column is large)

    def cell(wall: float, robot: float) -> str:
        return show(wall) + f" ({robot:.2g} s)" * (fast and robot > MOVING)

    for name in small:
        yield Row(f"`{name}`", cell(*small[name]), cell(*large[name]))
