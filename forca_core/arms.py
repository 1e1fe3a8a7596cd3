"""The nominal dimensions of Universal Robots' e-series arms."""

import math
from typing import Literal, NamedTuple

ArmModel = Literal["ur3e", "ur5e", "ur7e", "ur10e", "ur12e", "ur16e"]
JOINT_NAMES = (
    "shoulder_pan_joint",
    "shoulder_lift_joint",
    "elbow_joint",
    "wrist_1_joint",
    "wrist_2_joint",
    "wrist_3_joint",
)


class Link(NamedTuple):
    """A row of the Denavit-Hartenberg table. The link's tube runs `beside` its line there."""

    joint: str
    a: float
    d: float
    alpha: float
    limit: float
    radius: float
    beside: float


def _arm(
    lengths: tuple[float, ...], radii: tuple[float, ...], upper_arm_offset: float
) -> tuple[Link, ...]:
    d1, a2, a3, d4, d5, d6 = lengths
    quarter = math.pi / 2
    columns = (
        JOINT_NAMES,
        (0.0, -a2, -a3, 0.0, 0.0, 0.0),
        (d1, 0.0, 0.0, d4, d5, d6),
        (quarter, 0.0, 0.0, quarter, -quarter, 0.0),
        (math.tau, math.tau, math.pi, math.tau, math.tau, math.tau),
        radii,
        (0.0, upper_arm_offset, 0.0, 0.0, 0.0, 0.0),
    )
    return tuple(map(Link, *columns))


# Beyond the UR5e, radii are estimates, on the large side: the forearm's covers its offset too.
_LARGE = (0.095, 0.075, 0.09, 0.055, 0.055, 0.048)
UR3E = _arm(
    (0.15185, 0.24355, 0.2132, 0.13105, 0.08535, 0.0921),
    (0.06, 0.05, 0.06, 0.04, 0.04, 0.035),
    0.12,
)
UR5E = _arm(
    (0.1625, 0.425, 0.3922, 0.1333, 0.0997, 0.0996), (0.06, 0.054, 0.04, 0.04, 0.04, 0.035), 0.138
)
UR10E = _arm((0.1807, 0.6127, 0.57155, 0.17415, 0.11985, 0.11655), _LARGE, 0.176)
UR16E = _arm((0.1807, 0.4784, 0.36, 0.17415, 0.11985, 0.11655), _LARGE, 0.176)
ARMS: dict[ArmModel, tuple[Link, ...]] = {
    "ur3e": UR3E,
    "ur5e": UR5E,
    "ur7e": UR5E,
    "ur10e": UR10E,
    "ur12e": UR10E,
    "ur16e": UR16E,
}
