"""One period's readings, as a monitor takes them."""

from collections.abc import Sequence
from typing import NamedTuple

from forca_core.state import Joints, Problem


class Sample(NamedTuple):
    """With a `problem` there is no wrench, and there are `joints` only if those are good."""

    time: float
    problem: Problem
    joints: Joints = ()
    speeds: Joints = ()
    wrench: Sequence[float] = ()
    frame: str = ""
