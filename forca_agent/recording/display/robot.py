"""The robot as markers that ride on its tf frames, so that a moving arm costs no further bytes."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from forca_agent.recording.display.messages import Color, Shape, marker, marker_array
from forca_core import vec
from forca_core.config import BodyName, CellConfig
from forca_core.kinematics import Capsule, Chain, Frame
from forca_core.state import Joints, State
from forca_core.vec import Vec
from forca_skills.frames import FLYING_LINKS, LINKS

TIP_FRAME = "tool_tip"
TUBE: Color = (0.72, 0.74, 0.77, 1.0)
JOINT: Color = (0.42, 0.62, 0.8, 1.0)
# The hand is translucent, because the force's arrow lies inside it.
TOOL: Color = (0.45, 0.47, 0.5, 0.7)
ENVELOPE: Color = (0.6, 0.62, 0.66, 0.2)
FINGER: Color = (0.9, 0.9, 0.85, 0.6)
HOLDING: Color = (0.25, 0.8, 0.4, 0.5)
STEM_RADIUS = 0.003
_ANY_TWO_POSES = ((0.0,) * 6, (1.0,) * 6)
_RING = [math.tau * step / 16 for step in range(17)]


class Figure(ABC):
    def __init__(self, config: CellConfig, wrist_radius: float) -> None:
        self._tool, self._spheres, self._wrist_radius = config.tool, config.spheres, wrist_radius
        self._kinematics = config.kinematics

    def body(self, ns: int) -> bytes:
        return marker_array([*self._links(ns), *self._hand(ns)])

    def fingers(self, ns: int, width: float, holding: bool) -> bytes:
        root, end, radius = self._tool.fingers
        color, size = HOLDING if holding else FINGER, (radius, 2 * radius, end - root)
        rail = (width + 2 * radius, 2 * radius, radius)
        boxes = [
            (size, color, vec.lerp(a, b, 0.5)) for a, b, _ in self._tool.finger_capsules(width)
        ]
        return marker_array(
            marker(ns, Shape.CUBE, size, color, frame=TIP_FRAME, position=centre)
            for size, color, centre in [*boxes, (rail, TOOL, (0.0, 0.0, root - radius / 2))]
        )

    def outline(self, state: State, width: float) -> list[Capsule]:
        """In `world`."""
        spheres = [((x, y, z), (x, y, z), radius) for x, y, z, radius in self._spheres]

        def placed(p_T: Vec) -> Vec:
            return vec.add(state.position, vec.rotate(state.rotation, p_T))

        hand = [
            (placed(a), placed(b), radius)
            for a, b, radius in spheres + self._tool.finger_capsules(width)
        ]
        return self._kinematics.segments(state.joints) + hand

    @abstractmethod
    def _links(self, ns: int) -> Iterator[Any]:
        """All but the hand."""

    def _hand(self, ns: int) -> Iterator[Any]:
        """A cell's file gives no shape for a tool: only its length, its fingers and what encloses it."""
        root, end, radius = self._tool.fingers
        flange, palm = (0.0, 0.0, -self._tool.length), (0.0, 0.0, root - radius)
        yield _rod(ns, TIP_FRAME, (flange, palm, self._wrist_radius), TOOL)
        if end < 0:
            yield _rod(ns, TIP_FRAME, ((0.0, 0.0, root), vec.ZERO, STEM_RADIUS), FINGER)
        for x, y, z, enclosing in self._spheres:
            yield _ball(ns, TIP_FRAME, (x, y, z), enclosing, ENVELOPE)


class ArmFigure(Figure):
    def __init__(self, config: CellConfig, chain: Chain | None = None) -> None:
        self._chain = chain or config.chain
        super().__init__(config, self._chain.links[-1].radius)

    def _links(self, ns: int) -> Iterator[Any]:
        """Each segment rides on the link in whose frame it does not move."""
        first, second = (self._segments_by_link(joints) for joints in _ANY_TWO_POSES)
        links = np.abs(first - second).max(axis=(2, 3)).argmin(axis=1)
        segments = self._chain.segments(_ANY_TWO_POSES[0])
        for ends, link, (_, _, radius) in zip(first, links, segments, strict=True):
            start, end = map(vec.vec, ends[link])
            yield _rod(ns, LINKS[link], (start, end, radius), TUBE)
            if link != links[-1]:
                yield _ball(ns, LINKS[link], end, 1.05 * radius, JOINT)

    def _segments_by_link(self, joints: Joints) -> Any:
        """The ends of every segment in every link's frame, indexed by segment, link, end and axis."""
        frames = _link_frames(self._chain, joints)
        return np.array(
            [
                [[vec.unrotate(R, vec.sub(end, p)) for end in (a, b)] for p, R in frames]
                for a, b, _ in self._chain.segments(joints)
            ]
        )


class FlyingFigure(Figure):
    """A cell's file does not count the rotors, so they are drawn as the disc that they fill."""

    def __init__(self, config: CellConfig) -> None:
        self._flight = config.aerial
        super().__init__(config, self._flight.link_radius)

    def _links(self, ns: int) -> Iterator[Any]:
        flight, (base, *links) = self._flight, FLYING_LINKS
        circle, thickness, radius = flight.rotor_circle, flight.rotor_radius, flight.link_radius
        disc = (2 * (circle + thickness), 2 * (circle + thickness), thickness / 2)
        yield marker(ns, Shape.CYLINDER, disc, ENVELOPE, frame=base)
        yield marker(ns, Shape.CUBE, (circle, circle / 2, thickness), JOINT, frame=base)
        corners = [(circle * math.cos(a), circle * math.sin(a), 0.0) for a in _RING]
        for start, end in itertools.pairwise(corners):
            yield _rod(ns, base, (start, end, radius / 2), TUBE)
        yield _rod(ns, base, (vec.ZERO, flight.shoulder, radius), TUBE)
        for link, length in zip(links, flight.links, strict=False):
            yield _ball(ns, link, vec.ZERO, 1.2 * radius, JOINT)
            yield _rod(ns, link, (vec.ZERO, (length, 0.0, 0.0), radius), TUBE)


FIGURES: dict[BodyName, Callable[[CellConfig], Figure]] = {"arm": ArmFigure, "aerial": FlyingFigure}


def _link_frames(chain: Chain, joints: Joints) -> list[Frame]:
    """As in UR's description: on the joint's axis, and turned with it."""
    return [
        (vec.add_scaled(p, R[2], link.d), vec.compose(R, vec.from_rotvec((0.0, 0.0, angle))))
        for (p, R), link, angle in zip(chain.frames(joints), chain.links, joints, strict=False)
    ]


def _ball(ns: int, frame: str, centre: Vec, radius: float, color: Color) -> Any:
    size = (2 * radius, 2 * radius, 2 * radius)
    return marker(ns, Shape.SPHERE, size, color, frame=frame, position=centre)


def _rod(ns: int, frame: str, capsule: Capsule, color: Color) -> Any:
    start, end, radius = capsule
    x, y, z = vec.sub(end, start)
    heading = vec.from_rotvec((0.0, 0.0, math.atan2(y, x)))
    tilt = vec.from_rotvec((0.0, math.atan2(math.hypot(x, y), z), 0.0))
    return marker(
        ns,
        Shape.CYLINDER,
        (2 * radius, 2 * radius, math.dist(start, end)),
        color,
        frame=frame,
        position=vec.lerp(start, end, 0.5),
        rotation=vec.compose(heading, tilt),
    )
