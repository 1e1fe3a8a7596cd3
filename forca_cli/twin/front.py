"""What the twin shows to the graph: the topics and services of one kind of robot's own software."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager

from forca_cli.twin.outlets import Outlets
from forca_core.errors import Rejected
from forca_sim.faults import Faults, Stream
from forca_sim.readout import Reading
from forca_sim.simulation import Simulation
from forca_skills.ros.node import GraphNode
from forca_skills.topics import Topic

Hold = Callable[[], AbstractContextManager[Simulation]]
"""Keeps the twin from stepping meanwhile."""


class Front(ABC):
    def __init__(self, node: GraphNode, streams: Mapping[Topic, Stream]) -> None:
        self._node, self._outlets = node, Outlets(node, streams)

    @abstractmethod
    def report(self, twin: Simulation, ns: int, reading: Reading) -> None:
        """Publish what is due on this tick."""

    @abstractmethod
    def obey(self, twin: Simulation) -> bool:
        """Pass on the newest command. False if none has come."""

    @abstractmethod
    def answered(self, seconds: float) -> bool:
        """Waits this long for the command that answers the last report."""

    def adopt(self, faults: Faults) -> None:
        self._outlets.adopt(faults)

    def serve(self, hold: Hold, adopt: Callable[[Faults], None]) -> None:  # noqa: B027
        """Offer its services. `adopt` gives the held twin other faults."""

    def check_jog(self, turns: Sequence[float], faults: Faults) -> None:
        raise Rejected("This robot cannot be jogged.")

    def jog(self, twin: Simulation, turns: Sequence[float]) -> None:  # noqa: B027
        """Only after `check_jog`."""
