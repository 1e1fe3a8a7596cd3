"""What only the twin is told, and how the user's command reaches it."""

from forca_cli.files import Condition
from forca_core.config import Strict
from forca_skills.settings import Settings
from forca_skills.topics import Endpoint, Topic

LOAD = Endpoint("/twin/load", "forca_msgs/srv/LoadTwin")
SCORE = Endpoint("/twin/score", "forca_msgs/srv/ScoreTwin")
SNAPSHOTS = Topic("/twin/snapshots", "std_msgs/msg/String", "stream")


class Hidden(Strict):
    scene: str
    conditions: dict[str, Condition]
    seed: int


class TwinSettings(Settings):
    hidden: Hidden


class Snapshot(Strict):
    """What the twin's camera is to draw."""

    time: float
    seed: int
    state: list[float]
