"""Whether forca and the robot mean the same arm, and the same point on it."""

import math
from collections.abc import Sequence
from xml.etree import ElementTree

from forca_core import vec
from forca_core.arms import JOINT_NAMES
from forca_core.kinematics import BASE, Chain, Frame, Origin, chained, origin_frame
from forca_core.state import Joints

AGREED = (0.0005, 0.002)
"""Metres and radians. With its own calibration an arm agrees to a few hundredths of a millimetre."""
UNCALIBRATED = (0.008, 0.02)
"""As far as an arm lies from its nominal table."""


def apart(a: Frame, b: Frame) -> tuple[float, float]:
    return math.dist(a[0], b[0]), vec.norm(vec.turn_between(a[1], b[1]))


def within(a: Frame, b: Frame, bounds: tuple[float, float]) -> bool:
    return all(gap <= bound for gap, bound in zip(apart(a, b), bounds, strict=True))


def pose_disagreement(chain: Chain, joints: Joints, tcp_in_base: Frame) -> str:
    """Why the robot's own tool pose, in its `base`, is not our flange's; empty if it is."""
    flange, tcp = chain.frames(joints)[-2], chained((vec.ZERO, BASE), tcp_in_base)
    if within(flange, tcp, AGREED):
        return ""
    distance, angle = apart(flange, tcp)
    size = f"{distance * 1e3:.1f} mm and {math.degrees(angle):.2f}°"
    if within(flange, tcp, UNCALIBRATED):
        return (
            f"The robot's own tool pose is {size} from forca's, which is a calibration error. "
            "Extract this arm's calibration with ur_calibration, and name that file in "
            "`arm.kinematics`. Check, too, that the pendant's TCP is zero."
        )
    turned = apart(flange, tcp_in_base)
    if turned[1] < UNCALIBRATED[1] and turned[0] < distance:
        return (
            "The robot's own tool pose is half a turn about z from forca's: x and y have opposite "
            "signs. `base` and `base_link` are mixed up in the frame of `topics.tcp_pose`."
        )
    offset = vec.scale(vec.unrotate(flange[1], vec.sub(tcp[0], flange[0])), 1e3)
    return (
        f"The robot's own tool pose is {size} from the flange, which is a TCP offset of "
        f"{vec.show(round(x) for x in offset)} mm. Set the pendant's TCP to zero, since the "
        "driver gives the wrench about it. If it is zero, check `arm.model`."
    )


def same_origins(a: Sequence[Frame], b: Sequence[Frame], bounds: tuple[float, float]) -> bool:
    return all(within(ours, theirs, bounds) for ours, theirs in zip(a, b, strict=True))


def description_disagreement(chain: Chain, urdf: str) -> str:
    """Why the driver's robot description is not our arm; empty if it is."""
    try:
        origins = [origin_frame(origin) for origin in _urdf_origins(urdf)]
    except (ElementTree.ParseError, KeyError, ValueError):
        return (
            f"The driver's robot description has no UR arm with the joints {JOINT_NAMES[0]} to "
            f"{JOINT_NAMES[-1]}. Start the driver without a tf_prefix."
        )
    if same_origins(chain.origins, origins, (1e-5, 1e-5)):
        return ""
    if same_origins(chain.origins, origins, UNCALIBRATED):
        return (
            "The driver's robot description has another calibration than the cell. Give the "
            "driver's kinematics_params_file and `arm.kinematics` the same file."
        )
    return "The driver's robot description is of another arm. Check `arm.model`, and its ur_type."


def _urdf_origins(urdf: str) -> list[Origin]:
    found = {
        joint.get("name"): origin
        for joint in ElementTree.fromstring(urdf).findall("joint")
        for origin in joint.findall("origin")
    }
    origins = []
    for name in JOINT_NAMES:
        xyz, rpy = (
            vec.vec(map(float, found[name].get(key, "0 0 0").split())) for key in ("xyz", "rpy")
        )
        origins.append((*xyz, *rpy))
    return origins
