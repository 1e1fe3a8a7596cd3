"""What passes between the cell's host and an agent on another, beside the runner's actions."""

from pathlib import Path
from typing import Any, Literal

from forca_core.config import CellConfig, Strict
from forca_core.errors import Rejected
from forca_skills.topics import Endpoint, Topic

Part = Literal["all", "cell", "agent"]
"""Which nodes a host runs."""

AGENT_BEAT = Topic("/forca/link/agent_beat", "std_msgs/msg/Empty", "stream")
CELL_BEAT = Topic("/forca/link/cell_beat", "std_msgs/msg/Empty", "stream")
GREET = Endpoint("/forca/link/greet", "std_srvs/srv/Trigger")
FETCH = Endpoint("/forca/link/fetch", "forca_msgs/srv/Fetch")
BEAT_SECONDS = 0.05


class Greeting(Strict):
    """What the cell's host was started with."""

    task: str
    cell: dict[str, Any]
    store: Path

    def place(self, folder: Path) -> Path:
        """Where the cell's host keeps what the agent calls `folder`."""
        if ".." in folder.parts or not folder.is_absolute():
            raise Rejected(f"{folder} is not a plain, absolute path.")
        return self.store.joinpath(*folder.parts[1:])


def comparable(cell: CellConfig) -> dict[str, Any]:
    """Without the names of files, which may lie elsewhere on each host."""
    return cell.model_dump(mode="json", exclude={"segmenter": True, "arm": {"kinematics"}})
