"""The arm as MoveIt gets it: our own chain and spheres, so that both sides agree on what is free.

UR's description would give MoveIt meshes that are thinner than the spheres with which every path
is checked afterwards.
"""

import math
from itertools import combinations
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from scipy.spatial.transform import Rotation

from forca_core import vec
from forca_core.kinematics import Chain, Frame
from forca_core.planning.arm_space import ArmSpace
from forca_core.planning.clearance import LINK_SPACING
from forca_core.planning.space import MARGIN
from forca_core.pose import Array
from forca_core.vec import Vec

GROUP, WORLD, TIP = "arm", "world", "tip"
LINKS = tuple(f"link_{number}" for number in range(1, 7))
SEGMENT_LINKS = tuple(LINKS[index] for index in (0, 0, 1, 1, 2, 3, 4, 5))
"""The link that carries each of `Chain.segments`."""
STANDING_LINKS = sorted(set(SEGMENT_LINKS[: ArmSpace.fixed_segments]))
TOOL_MAY_TOUCH = sorted(set(SEGMENT_LINKS[ArmSpace.inner_segments :]))
PADDING = MARGIN / 2 - 0.0001
"""Everything grows by this, so any two things keep the margin, and an end right at it is valid."""


def urdf(chain: Chain) -> str:
    zero = (0.0,) * 6
    frames = chain.frames(zero)
    # A URDF's link lies on the joint that turns it: at zero, in the frame before its own.
    placed = {WORLD: (vec.ZERO, vec.IDENTITY), **dict(zip(LINKS, frames, strict=False))}
    placed[TIP] = frames[-1]
    robot = Element("robot", name="forca")
    links = {name: SubElement(robot, "link", name=name) for name in placed}
    for name, (start, stop, radius) in zip(SEGMENT_LINKS, chain.segments(zero), strict=True):
        padded = math.hypot(radius, LINK_SPACING / 2) + PADDING
        for centre in np.linspace(
            start, stop, math.ceil(math.dist(start, stop) / LINK_SPACING) + 1
        ):
            collision = SubElement(links[name], "collision")
            SubElement(collision, "origin", xyz=_numbers(_within(placed[name], centre)))
            SubElement(SubElement(collision, "geometry"), "sphere", radius=f"{padded:.9f}")
    for parent, child, link in zip(placed, (*LINKS, TIP), (*chain.links, None), strict=False):
        name, kind = (link.joint, "revolute") if link else ("mount", "fixed")
        joint = SubElement(robot, "joint", name=name, type=kind)
        SubElement(joint, "parent", link=parent)
        SubElement(joint, "child", link=child)
        turn = Rotation.from_matrix(np.array(placed[parent][1]) @ np.transpose(placed[child][1]))
        offset = _within(placed[parent], placed[child][0])
        SubElement(joint, "origin", xyz=_numbers(offset), rpy=_numbers(turn.as_euler("xyz")))
        if link:
            SubElement(joint, "axis", xyz="0 0 1")
            # A URDF must give effort and velocity. Nothing reads them: our controller does the timing.
            low, high = f"{-link.limit:.9f}", f"{link.limit:.9f}"
            SubElement(joint, "limit", lower=low, upper=high, effort="1", velocity="1")
    return tostring(robot, "unicode")


def srdf() -> str:
    """As in `Clearance`, only the tool can hit the arm: the elbow's range keeps the links apart."""
    robot = Element("robot", name="forca")
    SubElement(SubElement(robot, "group", name=GROUP), "chain", base_link=WORLD, tip_link=TIP)
    for first, second in combinations(LINKS, 2):
        SubElement(robot, "disable_collisions", link1=first, link2=second, reason="Never")
    return tostring(robot, "unicode")


def _within(frame: Frame, point: Vec | Array) -> Array:
    return np.array(frame[1]) @ np.subtract(point, frame[0])


def _numbers(values: Array) -> str:
    return " ".join(f"{value:.9f}" for value in values)
