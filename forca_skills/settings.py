"""What a node is told when it starts."""

from forca_core.config import CellConfig, Strict

REMAPPINGS_VARIABLE = "FORCA_REMAPPINGS"
"""The cell's own topic names, as ROS's `from:=to` rules with spaces between them."""
HEARTBEAT_SECONDS = 0.01
EVENT_DEPTH = 12_000
"""More than a program can log in one burst."""


class Settings(Strict):
    cell: CellConfig
    gripper_address: tuple[str, int]
