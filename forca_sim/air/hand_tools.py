"""MJCF for hand tools, and for the pegs that some hang on."""

from typing import NamedTuple

from forca_sim.air.furniture import COLORS, box

PEG_RADIUS = 0.003
PEG_LENGTH = 0.07
PEG_TIP = 0.015
"""How far a peg's end turns up."""
OFF_THE_BOARD = 0.035
HEAD_SHARE = 0.7
"""Of a hanging tool's mass."""


def _loose(mass: float, friction: float) -> str:
    return f'mass="{mass}" friction="{friction}" priority="1"'


class Hanging(NamedTuple):
    """A tool whose head rests on two pegs, with its shaft between them.

    Its origin is the middle of the head's underside, and the board is behind it, along x.
    """

    head: tuple[float, float, float]
    shaft: tuple[float, float, float]

    def geoms(self, color: str, mass: float, friction: float) -> str:
        head, shaft = (_loose(share * mass, friction) for share in (HEAD_SHARE, 1 - HEAD_SHARE))
        return box(self.head, (0, 0, self.head[2] / 2), color, head) + box(
            self.shaft, (0, 0, -self.shaft[2] / 2), color, shaft
        )

    @property
    def pegs(self) -> str:
        end, z = OFF_THE_BOARD - PEG_LENGTH, -PEG_RADIUS
        aside = (self.head[1] + self.shaft[1]) / 4
        return "".join(
            f"""<geom type="capsule" fromto="{end} {y} {z} {x} {y} {z + rise}" size="{PEG_RADIUS}"
                      rgba="{COLORS["grey"]}" class="fixed"/>"""
            for y in (-aside, aside)
            for x, rise in ((OFF_THE_BOARD, 0.0), (end, PEG_TIP))
        )


def wrench(color: str, length: float, thickness: float, mass: float, friction: float) -> str:
    """It lies on its origin, with its open jaw towards +x."""
    end = length / 2
    parts = (
        (length - 0.05, 0.024, -0.025, 0.0, 0.7),
        (0.025, 0.056, end - 0.0375, 0.0, 0.2),
        (0.025, 0.014, end - 0.0125, 0.021, 0.05),
        (0.025, 0.014, end - 0.0125, -0.021, 0.05),
    )
    return "".join(
        box((long, wide, thickness), (x, y, thickness / 2), color, _loose(share * mass, friction))
        for long, wide, x, y, share in parts
    )


def block(color: str, size: tuple[float, float, float], mass: float) -> str:
    """A file, a spirit level or a tin. It lies on its origin."""
    return box(size, (0, 0, size[2] / 2), color, _loose(mass, 0.5))
