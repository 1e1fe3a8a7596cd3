import math

import mujoco
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from forca_cli.cell_file import load_cell
from forca_cli.task_file import load_task
from forca_core import vec
from forca_core.airframe import MAX_TWIST, PITCHES, angles, attitude, posture
from forca_sim.air.autopilot import Rotors
from forca_sim.world import World

CELL = load_cell("air")
FRAME = CELL.kinematics
turns = st.floats(-3.1, 3.1)
tilts = st.floats(-0.5, 0.5)
places = st.tuples(*[st.floats(-2, 2)] * 3)


@given(turns, tilts, tilts)
def test_angles_undo_attitude(yaw, roll, pitch):
    assert angles(attitude(yaw, roll, pitch)) == pytest.approx((yaw, roll, pitch), abs=1e-9)


@given(places, turns, st.floats(*PITCHES), st.floats(-MAX_TWIST, MAX_TWIST))
def test_solved_joints_give_the_pose_that_was_asked_for(place, yaw, pitch, twist):
    joints = (*place, yaw, 0.0, 0.0, *posture(pitch), twist)
    position, rotation = FRAME.frames(joints)[-1]
    solved = FRAME.solve(joints, position, rotation)
    assume(FRAME.room(solved, [])[0] > 0)
    reached, facing = FRAME.frames(solved)[-1]
    assert math.dist(reached, position) + vec.norm(vec.turn_between(rotation, facing)) < 1e-9
    if abs(twist) < 1e-9 or pitch < 1.0:
        assert solved == pytest.approx(joints, abs=1e-6)


def test_kinematics_and_mass_agree_with_the_twins():
    model = World(CELL, "air-pick", load_task("air-pick").conditions, 0).model
    data, rng = mujoco.MjData(model), np.random.default_rng(0)
    for _ in range(10):
        joints = tuple(rng.uniform(-0.8, 0.8, 10))
        x, y, z, w = vec.to_quaternion(R_WB := attitude(*joints[3:6]))
        data.qpos[:11] = (*joints[:3], w, x, y, z, *joints[6:])
        mujoco.mj_forward(model, data)
        position, rotation = FRAME.frames(joints)[-1]
        assert data.site("tip").xpos == pytest.approx(position, abs=1e-6)
        assert pytest.approx(np.array(rotation), abs=1e-6) == data.site("tip").xmat.reshape(3, 3).T
        centre = vec.add(joints[:3], vec.rotate(R_WB, FRAME.inertia(joints).centre))
        assert data.body("base").subtree_com == pytest.approx(centre, abs=0.002)


@given(st.tuples(*[st.floats(-80, 80)] * 3), st.tuples(*[st.floats(-15, 15)] * 3))
def test_no_rotor_gives_more_than_it_has(force, torque):
    rotors = Rotors(0.28)
    wrench, throttle = rotors.allocate(force, torque, (0.02, 0.0, -0.03), 12.0)
    assert rotors.busiest(wrench[:3], wrench[3:]) <= 12.0 + 1e-9
    assert throttle == 1 or wrench[:3] == force
