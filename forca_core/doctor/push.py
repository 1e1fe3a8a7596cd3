"""The guided push test: only a known force shows a wrench's true sign and axes."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from forca_core import vec
from forca_core.calibration.samples import show_axis
from forca_core.config import CellConfig
from forca_core.doctor.findings import Finding, fail, ok, skip
from forca_core.doctor.samples import Listener, Samples
from forca_core.doctor.wrench import unusable
from forca_core.errors import Rejected
from forca_core.kinematics import BASE
from forca_core.pose import Array
from forca_core.vec import Rot, Vec

CHECK = "push test"
FIRM, RELEASED = 6.0, 2.5
WINDOW = 0.3
STEADY = 0.25
"""The share by which a push may change from one window to the next."""
PATIENCE = 60.0
AIM = math.radians(30)
"""How far a hand may push off the direction that it was told."""
MOVED_RAD = 0.01
NEAREST_TO_BASE = 0.15
BEHIND_FLANGE = 0.04


class Push(NamedTuple):
    words: str
    direction: Vec
    """In `world`."""


Hand = Callable[[Push | None], None]
"""Starts a push, or with None ends it."""


def push_test(config: CellConfig, listener: Listener, hand: Hand) -> Finding:
    """A `skip` if the test could not be carried out."""
    try:
        start = _take(config, listener, None)
        position, R_WF = start.flange(config)
        pushes = _pushes(position, R_WF)
        felt = [_feel(config, listener, start, hand, push) for push in pushes]
    except Rejected as refusal:
        return skip(CHECK, str(refusal))
    return judge_pushes(R_WF, [push.direction for push in pushes], np.array(felt))


def _pushes(flange: Vec, R_WF: Rot) -> list[Push]:
    """Directions that a person can tell without knowing any frame."""
    if math.hypot(*flange[:2]) < NEAREST_TO_BASE or R_WF[2][2] > 0.5:
        raise Rejected(
            "Above the base or pointing up, the tool's axes cannot be told from the base's. "
            "Jog it out over the table, pointing down, and repeat the test."
        )
    x, y, _ = vec.unit((flange[0], flange[1], 0.0))
    return [
        Push("straight up", (0.0, 0.0, 1.0)),
        Push("level, towards the robot's base", (-x, -y, 0.0)),
        Push("level and sideways, anticlockwise round the base as seen from above", (-y, x, 0.0)),
    ]


def _take(config: CellConfig, listener: Listener, start: Samples | None) -> Samples:
    samples = listener.listen(WINDOW)
    if not samples.joints.usable or unusable(config, samples):
        raise Rejected("It needs the joints and a sound wrench.")
    if math.dist(samples.angles, (start or samples).angles) > MOVED_RAD:
        raise Rejected("The arm moved. Leave freedrive, and repeat the test.")
    return samples


def _feel(config: CellConfig, listener: Listener, start: Samples, hand: Hand, push: Push) -> Array:
    """The push's wrench in the flange's frame, once it is steady. Returns when it has ended."""
    rest = _take(config, listener, start).on_flange(config)

    def until(done: Callable[[Array, Array], bool], complaint: str) -> Array:
        last = np.zeros(6)
        for _ in range(round(PATIENCE / WINDOW)):
            now = _take(config, listener, start).on_flange(config) - rest
            if done(now[:3], last[:3]):
                return now
            last = now
        raise Rejected(f"{complaint} within {PATIENCE:g} s. Repeat the test.")

    try:
        hand(push)
        felt = until(
            lambda now, last: max(FIRM, math.dist(now, last) / STEADY) < math.hypot(*now),
            f"No steady push of {FIRM:g} N was felt",
        )
    finally:
        hand(None)
    until(lambda now, last: max(math.hypot(*now), math.hypot(*last)) < RELEASED, "It did not end")
    return felt


def judge_pushes(R_WF: Rot, directions: Sequence[Vec], felt: Array) -> Finding:
    """`felt` has a wrench for each direction, in what the cell's file takes for the flange's frame."""
    told_W, R = np.array(directions), np.array(R_WF).T
    told_F = told_W @ R
    forces = felt[:, :3] / np.linalg.norm(felt[:, :3], axis=1, keepdims=True)

    def off(expected: Array) -> float:
        return math.acos(np.clip((forces * expected).sum(axis=1).min(), -1, 1))

    if off(told_F) < AIM:
        # Sideways pushes, which act on the tool, must have their lever on its side of the flange.
        lever = np.cross(felt[:, :3], felt[:, 3:])[:, 2].sum() / (felt[:, :2] ** 2).sum()
        if lever < -BEHIND_FLANGE:
            return fail(
                CHECK,
                f"The forces are right, and the torques put the pushes {-lever:.2f} m behind the "
                "flange. Check `sensor.position`, the torque's sign, and the pendant's TCP.",
            )
        return ok(
            CHECK, f"sign and axes are right: each push within {math.degrees(off(told_F)):.0f}°"
        )
    sign = "Change `sensor.sign`"
    base = "Make the driver label it base, or update the driver"
    tool = "Make the driver label it tool0"
    half_turn = np.array(BASE)
    causes = [
        (-told_F, f"has the wrong sign. {sign}"),
        (told_W @ half_turn, f"is in the base's axes, and its label says otherwise. {base}"),
        (told_W, f"is in base_link's axes, and its label says otherwise. {base}_link"),
        (-told_W @ half_turn, f"is in the base's axes, with the wrong sign. {sign}. {base}"),
        (told_F @ half_turn @ R, f"is in the tool's axes, and its label says otherwise. {tool}"),
    ]
    if fitting := [cause for expected, cause in causes if off(expected) < AIM]:
        return fail(CHECK, f"The wrench {'. Or it '.join(fitting)}.")
    from scipy.spatial.transform import Rotation  # noqa: PLC0415  It would slow the skills' start.

    turn = Rotation.align_vectors(forces, told_F)[0]
    if off(turn.apply(told_F)) < AIM:
        return fail(
            CHECK,
            f"The wrench's axes are turned by {math.degrees(turn.magnitude()):.0f}° about "
            f"{show_axis(turn.as_rotvec() / turn.magnitude())} in tool0. Check `sensor.quaternion`, "
            "and that the pendant's TCP is zero.",
        )
    return fail(
        CHECK,
        "No frame explains the pushes. Repeat them with care; if this stays, one of the sensor's "
        "axes is mirrored, or both its sign and its pose are wrong.",
    )
