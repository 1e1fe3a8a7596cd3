"""Rooms whose state a test sets by hand, stepped without the robot's controller."""

import functools

import mujoco
import numpy as np

from forca_cli.options import prepare
from forca_core.metrics import Trace
from forca_sim.air.twin import AerialTwin
from forca_sim.world import World


@functools.cache
def _setup(task):
    return prepare(task, fast=True)


def twin_of(task, seed, **conditions):
    setup = _setup(task)
    return AerialTwin(World(setup.cell, setup.twin.scene, setup.twin.conditions | conditions, seed))


def run_for(twin, seconds):
    for _ in range(round(seconds / twin.model.opt.timestep)):
        twin.step()


def put(twin, name, place, quaternion=None, seconds=0.4):
    """Let go of a loose thing at `place`."""
    level = (np.cos(place.yaw / 2), 0, 0, np.sin(place.yaw / 2))
    turn = np.zeros(4)
    mujoco.mju_mulQuat(turn, np.array(level), np.array(quaternion or (1.0, 0, 0, 0)))
    twin.data.joint(name).qpos[:] = (*place[:3], *turn)
    twin.data.joint(name).qvel[:] = 0
    run_for(twin, seconds)


def faults(twin):
    """The scorer's figures that are false."""
    score = twin.world.scene.score(Trace())
    failed = {name for name, met in score.items() if not met} - {"success", "hidden"}
    assert score["success"] == (not failed)
    return failed


def start_at(monkeypatch, scene_class, pose_of):
    """Episodes begin at `pose_of(scene)`, not in the room's middle."""
    start = scene_class.start

    def near(scene, model, data, rng):
        start(scene, model, data, rng)
        mujoco.mj_kinematics(model, data)
        return pose_of(scene)

    monkeypatch.setattr(scene_class, "start", near)
