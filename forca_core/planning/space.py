"""The six coordinates in which a robot's paths are searched for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forca_core.config import CellConfig
from forca_core.kinematics import Frame
from forca_core.pose import Array
from forca_core.state import Joints

MARGIN = 0.012
"""Covers the camera's error, and the gaps between the points that it saw."""
ROOMY = 0.04
"""Nearer than this the guard slows the tool, so a path keeps further off where it can."""
STEP = 0.012


class Search(NamedTuple):
    """How far it may stray from the ends, with the body and with the tool's tilt."""

    body: float
    tilt: float
    margin: float
    motions: int


class Space(ABC):
    metric: Array
    """From joints to coordinates, which are roughly metres of travel."""
    searches: tuple[Search, ...]
    """The first keep the tool's tilt between those at the ends, so that its load stays level."""
    stride: float
    smoothing: tuple[float, ...]
    """In waypoints: the widest that stays clear is used."""
    fixed_segments: int
    """So many of the robot's first capsules never meet anything new."""
    inner_segments: int
    """So many of them can be reached by the tool."""
    slack: float
    """Metres by which the tool may be off where it was sent, which grasps allow for."""

    def __init__(self, config: CellConfig) -> None:
        self.chain, self.workspace = config.kinematics, config.workspace

    @abstractmethod
    def joints(self, coordinates: Sequence[float]) -> Joints: ...

    @abstractmethod
    def bounds(self, start: Joints, goal: Joints, search: Search) -> tuple[Array, Array]: ...

    @abstractmethod
    def reach(self, joints: Joints, target: Frame) -> Joints | None:
        """Joints for a distant pose, which the robot can get to from these."""

    def followed(self, path: Array) -> Array:
        """The joints that the robot takes when it is given only the tool's poses along a path."""
        return path

    def between(self, start: Sequence[float], end: Sequence[float], step: float = STEP) -> Array:
        """Joints on the line, both ends included, between which no part moves much more than `step`."""
        travel = float(np.linalg.norm(self.metric @ np.subtract(end, start)))
        return np.linspace(start, end, 2 + int(1.3 * travel / step))
