"""Things in clutter, a deep bin and a shelf. The fixed camera sees into neither."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from forca_core.config import PERIOD
from forca_core.metrics import Trace
from forca_core.monitor import GRAVITY
from forca_core.pose import Array, Pose
from forca_sim.scene import Allowed, Contact, Scene, spaced

WALL = 0.004
MAX_FALL = 0.01
FALLING_SPEED = 0.27
"""The arm never lowers anything this fast. A fall reaches it after 3.7 mm."""
RESTING_SPEED = 0.01
GAP = 0.003
FINGER_ROOM = 0.024
"""The two things to pick have this much room beside one pair of opposite sides."""
RED, GREEN = "0.8 0.12 0.1 1", "0.12 0.65 0.2 1"
OTHER_COLORS = (
    "0.9 0.8 0.15 1",
    "0.55 0.25 0.7 1",
    "0.15 0.7 0.75 1",
    "0.95 0.5 0.1 1",
    "0.92 0.92 0.9 1",
    "0.2 0.2 0.22 1",
)


class Piece(NamedTuple):
    """`half` is half its size; a cylinder's first two are its radius."""

    round: bool
    half: Array
    place: Array
    yaw: float

    def distances(self, points: Array) -> Array:
        local = np.abs((points - self.place) @ _turn(self.yaw))
        if self.round:
            return np.linalg.norm(local, axis=1) - self.half[0]
        return np.linalg.norm(np.maximum(local - self.half[:2], 0), axis=1)

    def outline(self) -> Array:
        angles = np.linspace(0, math.tau, 48, endpoint=False)
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        rays /= 1.0 if self.round else np.abs(rays).max(axis=1, keepdims=True)
        return self.place + rays * self.half[:2] @ _turn(self.yaw).T

    def finger_places(self) -> Array:
        reach = self.half[0] + np.linspace(0, FINGER_ROOM, 5)
        local = [(side * x, y) for side in (-1, 1) for x in reach for y in (-0.015, 0, 0.015)]
        return self.place + np.array(local) @ _turn(self.yaw).T


class Container(NamedTuple):
    """`half` is half its inside, `floor` the height that things rest at, and `rim` that of its walls."""

    place: Array
    yaw: float
    half: Array
    floor: float
    rim: float

    def holds(self, position: Array) -> bool:
        over = (np.abs((position[:2] - self.place) @ _turn(self.yaw)) < self.half).all()
        return bool(over and self.floor - 0.02 < position[2] < self.floor + 0.06)

    def body(self, color: str, walls: list[tuple[int, int]], slope: float = 0.0) -> str:
        x, y = self.half
        look = f'rgba="{color}" class="fixed" friction="0.3"'
        geoms = "".join(
            f"""<geom type="box" size="{WALL if i else x + 2 * WALL} {WALL if j else y} {self.rim / 2}"
                  pos="{i * (x + WALL)} {j * (y + WALL)} {self.rim / 2}" {look}/>"""
            for i, j in walls
        )
        return f"""<body pos="{spaced(self.place)} 0" euler="0 0 {self.yaw}">{geoms}
          <geom type="box" size="{x} {y} {WALL}" pos="0 0 {self.floor - WALL}" euler="{-slope} 0 0" {look}/>
        </body>"""


class PickPlace(Scene):
    ALLOWED: ClassVar[dict[str, Allowed]] = {
        "others": (0, len(OTHER_COLORS) + 0.99),
        "density": (100, 8000),
        "friction": (0.1, 1.5),
        "shelf_slope": (0, 45),
    }

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self._density, self._friction = conditions["density"], conditions["friction"]
        self._slope = math.radians(conditions["shelf_slope"])
        places = rng.permutation([(0.36, 0.31), (0.69, 0.21)]) + rng.uniform(-0.015, 0.015, (2, 2))
        yaws = np.radians(rng.uniform(-6, 6, 2))
        self._bin = Container(
            places[0], yaws[0], rng.uniform(0.118, 0.128, 2), 2 * WALL, rng.uniform(0.21, 0.23)
        )
        board = rng.uniform(0.09, 0.13)
        half = np.array([rng.uniform(0.122, 0.132), rng.uniform(0.09, 0.1)])
        self._shelf = Container(places[1], yaws[1], half, board, board + rng.uniform(0.16, 0.18))
        self._pieces = _clutter(2 + int(conditions["others"]), rng)
        self._colors = [RED, GREEN, *rng.permutation(OTHER_COLORS)]

    def bodies(self) -> str:
        things = "".join(
            f"""<body name="thing{index}"><freejoint name="thing{index}"/>
              <geom name="thing{index}" type="{"cylinder" if piece.round else "box"}" rgba="{color}"
                    size="{spaced(piece.half[1:] if piece.round else piece.half)}"
                    density="{self._density if index < 2 else 700}" friction="{self._friction}" priority="1"/>
            </body>"""
            for index, (piece, color) in enumerate(zip(self._pieces, self._colors, strict=False))
        )
        sides = [(-1, 0), (1, 0), (0, -1)]
        return (
            things
            + self._bin.body("0.15 0.3 0.75 1", [*sides, (0, 1)])
            + self._shelf.body("0.62 0.45 0.28 1", sides, self._slope)
        )

    def contacts(self) -> list[Contact]:
        return []

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        self._data, self._model = data, model
        self._joints = [data.joint(f"thing{index}") for index in range(len(self._pieces))]
        # A person puts the whole heap back by eye.
        shift = rng.uniform(-0.004, 0.004, 2)
        for joint, piece in zip(self._joints, self._pieces, strict=True):
            turn = (math.cos(piece.yaw / 2), 0, 0, math.sin(piece.yaw / 2))
            joint.qpos = (*(piece.place + shift), piece.half[2], *turn)
        self._falling = [
            (joint.qvel, data.body(f"thing{i}").id) for i, joint in enumerate(self._joints[:2])
        ]
        self._fall, self._dropped = 0.0, [0.0, 0.0]
        position = np.add((0.36, 0.02, 0.36), rng.uniform(-0.02, 0.02, 3))
        return Pose.facing(position, (0, 0, -1), (0, 1, 0))

    def step(self, time: float, force: float) -> None:
        # By distance, not by peak speed: a stiff contact can jolt a thing for one step.
        for index, (velocity, _) in enumerate(self._falling):
            if (speed := -velocity[2]) > FALLING_SPEED:
                self._dropped[index] += speed * PERIOD
                self._fall = max(
                    self._fall, float(self._dropped[index]) + FALLING_SPEED**2 / (2 * GRAVITY)
                )
            else:
                self._dropped[index] = 0.0

    def score(self, trace: Trace) -> dict[str, Any]:
        red, green, *others = (joint.qpos[:3] for joint in self._joints)
        tool = self._model.body("tool").id
        bodies = self._model.geom_bodyid[self._data.contact.geom]
        touched = bodies[((bodies >= tool) & (bodies <= tool + 2)).any(axis=1)]
        figures = {
            "in_bin": self._bin.holds(red),
            "on_shelf": self._shelf.holds(green),
            "let_go": all(
                body not in touched and np.linalg.norm(velocity[:3]) < RESTING_SPEED
                for velocity, body in self._falling
            ),
            "others_stay": not any(
                self._bin.holds(place) or self._shelf.holds(place) or place[2] > 0.08
                for place in others
            ),
        }
        return {
            "success": all(figures.values()) and self._fall <= MAX_FALL,
            **figures,
            "fall": self._fall,
        }


def _turn(yaw: float) -> Array:
    return np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])


def _clutter(count: int, rng: np.random.Generator) -> list[Piece]:
    """Each piece goes as near the middle as the others let it, from one of three random sides."""
    middle = np.array([rng.uniform(0.5, 0.62), rng.uniform(-0.2, -0.14)])
    pieces: dict[int, Piece] = {}
    for index in rng.permutation(count).tolist():
        is_round = bool(rng.random() < 0.4)
        half = rng.uniform((0.014, 0.016, 0.016), (0.024, 0.032, 0.028))
        half[1] = half[0] if is_round else half[1]
        side, yaw = rng.uniform(0, math.tau), rng.uniform(0, math.pi)
        tries = (
            Piece(is_round, half, middle + distance * _turn(side + turn)[0], yaw)
            for distance in np.arange(0, 0.3, 0.003)
            for turn in (0, 2.1, 4.2)
        )
        pieces[index] = next(
            piece
            for piece in tries
            if all(
                _keeps_off(piece, index, other) and _keeps_off(other, k, piece)
                for k, other in pieces.items()
            )
        )
    return [pieces[index] for index in range(count)]


def _keeps_off(piece: Piece, index: int, other: Piece) -> bool:
    needed = np.vstack(
        [piece.outline(), [piece.place], *([piece.finger_places()] if index < 2 else [])]
    )
    return bool(other.distances(needed).min() > GAP)
