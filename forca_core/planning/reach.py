"""Joints for a distant pose, which the arm can get to without passing a singularity."""

import math

from forca_core import vec
from forca_core.control.arm import room
from forca_core.kinematics import Chain, Frame
from forca_core.state import Joints

SAME_SHOULDER = 1.0


def reach(chain: Chain, joints: Joints, target: Frame) -> Joints | None:
    """The elbow, the wrist and the shoulder each stay on their present side."""
    (x, y, _), (to_x, to_y, _) = chain.frames(joints)[-1][0], target[0]
    pan = joints[0] + math.remainder(math.atan2(to_y, to_x) - math.atan2(y, x), math.tau)
    elbow, wrist = (math.copysign(math.pi / 2, math.sin(joints[i])) for i in (2, 4))
    pitch = sum(joints[1:4])
    postures = [
        (pan, joints[1], elbow, pitch + turn - joints[1] - elbow, wrist, joints[5])
        for turn in (0.0, 1.2, -1.2)
    ]
    for seed in ((pan, *joints[1:]), *postures):
        if (solved := chain.solve(_spun(chain, seed, target), *target)) is None:
            continue
        near = tuple(
            q + math.remainder(s - q, math.tau) for q, s in zip(joints, solved, strict=True)
        )
        same_sides = all(math.sin(near[i]) * math.sin(joints[i]) > 0 for i in (2, 4))
        if same_sides and abs(near[0] - pan) < SAME_SHOULDER:
            # Near the end of its range, the last joint goes the long way round.
            for spin in (near[5], near[5] - math.copysign(math.tau, near[5])):
                if room(chain, found := (*near[:5], spin), chain.frames(found))[0] > 0:
                    return found
    return None


def _spun(chain: Chain, joints: Joints, target: Frame) -> Joints:
    x, y, _ = vec.unrotate(chain.frames(joints)[-1][1], target[1][0])
    return (*joints[:5], joints[5] + math.atan2(y, x))
