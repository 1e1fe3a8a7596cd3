"""What only the twin is told, and how the user's command reaches it."""

from typing import Any

from forca_cli.task_file import Condition
from forca_core.config import Strict
from forca_sim.faults import Faults
from forca_sim.own_scene import OwnScene
from forca_skills.settings import Settings
from forca_skills.topics import Endpoint, Topic

LOAD = Endpoint("/twin/load", "forca_msgs/srv/LoadTwin")
SCORE = Endpoint("/twin/score", "forca_msgs/srv/ScoreTwin")
INJECT = Endpoint("/twin/inject", "forca_msgs/srv/InjectFaults")
"""`faults` is YAML text for `forca_sim.faults.Faults`. `jog: [six angles]` moves a stopped arm."""
SNAPSHOTS = Topic("/twin/snapshots", "std_msgs/msg/String", "stream")


class Hidden(Strict):
    scene: str | OwnScene
    conditions: dict[str, Condition]
    seed: int
    faults: dict[str, Any] = {}
    """Fields of `forca_sim.faults.Faults`, with which the twin starts."""
    watch: bool = False


class TwinSettings(Settings):
    hidden: Hidden


class Snapshot(Strict):
    """What the twin's camera is to draw."""

    time: float
    seed: int
    state: list[float]
    faults: Faults
