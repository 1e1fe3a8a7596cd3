"""Picking things up, and setting them down by touch."""

import contextlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from forca_core import vec
from forca_core.pose import Array, Pose, numbers
from forca_skills.program.link import Rejected
from forca_skills.program.robot import Robot
from forca_skills.program.scene import Thing

__all__ = ["Held", "pick", "place"]

UP = np.array([0.0, 0.0, 1.0])
STAND_OFF = 0.04
TRIES = 3
WIDTH_ERROR = 0.012
FIRST_LIFT = 0.012
LIFTS = 6
LIFT_FORCE = 25.0
TOUCH_FROM = 0.007
TOUCH_SPEED = 0.003
"""A rigid thing, rigidly held, meets a table with up to 15 N at this speed."""
TOUCH_FORCE = 3.0
TORQUE_NOISE = 0.04
AVERAGING = 0.2
RELEASE_GAP = 0.014


@dataclass
class Held:
    """What `pick` has in the fingers."""

    mass: float
    width: float
    foot: Array
    """The middle of the thing's underside, from the tip, in the tool's own frame."""
    radius: float
    """Of the circle round its underside."""


def pick(
    robot: Robot,
    thing: Thing,
    force: float = 20.0,
    lift: float = 0.1,
    approach: ArrayLike = (0, 0, -1),
) -> Held:
    """Grasp `thing` by its best proposal, weigh it, and lift it. Raises RuntimeError if that fails."""
    if robot.gripper.holding:
        raise RuntimeError("The fingers already hold something. Place it first.")
    precision = robot.precision
    problem = "There is no room for the fingers, it is too wide, or it is out of reach."
    for grasp in robot.grasps(thing, approach)[:TRIES]:
        inwards = grasp.pose.rotation[:, 2]
        depth = float(np.max((grasp.pose.position - thing.points) @ inwards))
        before = grasp.pose.moved(-(depth + STAND_OFF + 10 * precision) * inwards)
        try:
            robot.move_to(before)
        except Rejected as refusal:
            problem = str(refusal)
            continue
        robot.gripper.open(grasp.opening)
        with contextlib.suppress(Rejected):
            robot.zero()  # A minute's drift would weigh 80 g.
        robot.move_by(grasp.pose.position - before.position)
        closed = robot.gripper.close(force)
        if closed.holding:
            if abs(closed.width - grasp.width) > WIDTH_ERROR:
                robot.note(
                    "the thing is not as wide as it looked", saw=grasp.width, felt=closed.width
                )
            robot.carry(thing)
            _lift_clear(robot)
            if robot.gripper.holding:
                mass = robot.weigh()
                robot.move_by(max(0.0, lift - robot.position[2] + grasp.pose.position[2]) * UP)
                foot = thing.position - UP * thing.size[2] / 2 - grasp.pose.position
                return Held(
                    mass,
                    closed.width,
                    foot @ grasp.pose.rotation,
                    float(np.hypot(*thing.size[:2])) / 2,
                )
        problem = "The fingers closed on nothing, or it slipped out."
        robot.gripper.open(grasp.opening)
        robot.move_by(before.position - robot.position)
    raise RuntimeError(f"The thing at {vec.show(thing.position)} cannot be picked. {problem}")


def place(
    robot: Robot,
    held: Held,
    position: ArrayLike,
    above: float = 0.1,
    opening: ArrayLike | None = None,
    search: float = 0.04,
) -> Array:
    """Set the middle of the held thing's underside down at `position`, by touch, and let go.

    It comes straight down from `above` metres higher, and goes back there. `opening` turns the
    tool's x axis, for a narrow place. Returns where the underside touched. If it finds no rest
    within `search` below `position`, it keeps hold and raises RuntimeError.
    """
    spot, pose = numbers(position, "position"), robot.pose
    x_axis, _, z_axis = pose.rotation.T
    wanted = x_axis if opening is None else numbers(opening, "opening")
    turns = [
        Pose.facing(spot, z_axis, side * wanted)
        for side in sorted((1, -1), key=lambda s: -s * (wanted @ x_axis))
    ]
    overs = [turn.moved(above * UP - turn.rotation @ held.foot) for turn in turns]
    over = max(overs, key=lambda over: _room_below(robot, over, above))
    robot.move_to(over)
    if not robot.gripper.holding:
        raise RuntimeError("The thing fell out of the fingers on the way.")
    # A robot that holds its place less well is also softer, and may touch down faster.
    doubt = 7 * robot.precision
    robot.move_by(-max(0.0, above - TOUCH_FROM - doubt) * UP)
    free = _wrench(robot)
    contact = robot.probe(
        -UP,
        min(above, TOUCH_FROM + doubt) + search,
        force=TOUCH_FORCE,
        speed=max(TOUCH_SPEED, doubt),
    )
    if not contact.touched:
        raise RuntimeError(f"There is nothing to set it on, down to {vec.show(contact.position)}.")
    foot = over.rotation @ held.foot
    # If the thing itself bears the load, the force passes through its underside.
    force, torque = _wrench(robot) - free
    turning = torque - np.cross(foot, force)
    if -force[2] < TOUCH_FORCE / 3 or np.linalg.norm(turning[:2]) > -force[2] * held.radius + max(
        TORQUE_NOISE, 40 * doubt
    ):
        raise RuntimeError(
            f"At {vec.show(robot.position)} the gripper touched something before the thing did."
        )
    robot.gripper.open(min(0.11, held.width + RELEASE_GAP + doubt), speed=0.05)
    robot.move_by(over.position - robot.position)
    return contact.position + foot


def _lift_clear(robot: Robot) -> None:
    """A soft robot takes up the weight before it rises."""
    height = robot.position[2]
    for _ in range(LIFTS):
        robot.move_by(FIRST_LIFT * UP, max_force=LIFT_FORCE)
        if robot.position[2] - height > 0.75 * FIRST_LIFT:
            return


def _wrench(robot: Robot) -> Array:
    """Force and torque, averaged: one reading of the torque about the tip is good to only 0.03 N·m."""
    robot.wait(0.05)
    readings, until = [], robot.time + AVERAGING
    while robot.time < until:
        readings.append((robot.force, robot.torque))
    return np.mean(readings, axis=0)


def _room_below(robot: Robot, over: Pose, above: float) -> float:
    """The least clearance on the way down, up to what is ample; the last part is always near."""
    drops = np.arange(0, max(above - 0.05, 0.001), 0.04)
    rooms = [robot.clearance(over.moved(-drop * UP)) for drop in drops]
    return min(-1.0 if room is None else min(room, 0.01) for room in rooms)
