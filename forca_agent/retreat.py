"""A person's way out after a stop in contact, or with a handle in the fingers."""

from forca_core import vec
from forca_core.cell import Cell
from forca_core.config import CellConfig
from forca_core.errors import Halt
from forca_core.goals import STROKE, Grip, Move

LOOSEN = 0.02
DISTANCE = 0.05
SECONDS = 20.0


def release_and_retreat(cell: Cell, config: CellConfig) -> None:
    """Loosen the fingers, then back slowly away from what the tool touches, or else along the tool."""
    halt = None
    cell.begin(SECONDS)
    try:
        if (fingers := cell.fingers()).holding:
            cell.grip(Grip(width=min(STROKE, fingers.width + LOOSEN), force=10.0, speed=0.02))
        state = cell.sense()
        away = vec.scale(state.rotation[2], -1)
        if state.in_contact and vec.dot(state.force, away) > -0.3 * vec.norm(state.force):
            away = vec.scale(vec.unit(state.force), -1)
        cell.move(
            Move(
                position=vec.scale(away, DISTANCE),
                relative=True,
                speed=config.limits.approach_speed,
            )
        )
    except Halt as early:
        halt = early
    finally:
        halt, _ = cell.end(halt)
    if halt:
        raise halt
