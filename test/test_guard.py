import math
import threading

import numpy as np
import pytest
from helpers import assert_still_and_unloaded

from forca_agent.recording.reader import read_bag
from forca_core.config import PERIOD
from forca_core.errors import Halt
from forca_core.goals import Load, Servo, Setpoint
from forca_core.state import Problem

DIVE = "def run(robot):\n    for tick in robot.servo():\n        tick.command(velocity={})"


def speeds(bag):
    position = read_bag(bag).position
    return np.linalg.norm(position[25:] - position[:-25], axis=1) / (25 * PERIOD)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_dive_from_high_up_overshoots_by_less_than_6_n(bench, seed):
    cell = bench("surface", seed=seed, stiffness=4000)
    outcome = cell.run("""
        def run(robot):
            robot.move_by((0, 0, 0.2))
            for tick in robot.servo():
                tick.command(velocity=(0.03, 0, -5))
    """)
    assert outcome.status == "stopped"
    assert "limit of 30 N" in outcome.reason
    assert 30 < cell.truth["peak_force"] < 36
    assert 0.24 < speeds(outcome.bag).max() < 0.252
    assert_still_and_unloaded(outcome.bag)


@pytest.mark.parametrize("task", ["drawer", "surface", "wipe", "peel"])
def test_the_table_is_approached_slowly_and_felt_even_where_the_camera_cannot_see_it(bench, task):
    cell = bench(task)
    outcome = cell.run("""
        def run(robot):
            robot.move_to(Pose.facing((0.4, -0.3, 0.35), (0, 0, -1), (1, 0, 0) if robot.pose.rotation[2, 2] > -0.5 else (0, 1, 0)))
            robot.move_to((0.23, -0.47, 0.2))
            robot.move_to((0.23, -0.47, -0.0045))
    """)
    assert outcome.status == "stopped"
    assert cell.truth["peak_force"] > 5
    assert speeds(outcome.bag)[read_bag(outcome.bag).position[25:, 2] < 0.01].max() < 0.022


def test_the_arm_yields_by_at_most_10_mm(bench):
    outcome = bench("surface", stiffness=1500).run(DIVE.format((0, 0, -0.02)))
    height = read_bag(outcome.bag).position[:, 2]
    assert 0.009 < height[-1] - height.min() < 0.0105


def test_a_stop_ends_the_rollout_even_if_it_is_caught(bench):
    outcome = bench("surface").run("""
        def run(robot):
            top = robot.probe((0, 0, -1), 0.06, speed=0.02).position
            try:
                robot.move_to(top - (0, 0, 0.01))
            except BaseException:
                robot.move_by((0.1, 0, 0.1))
            return "carried on"
    """)
    assert (outcome.status, outcome.result) == ("stopped", None)
    assert outcome.reason.startswith("line 5: A move that expects no contact")
    assert outcome.metrics.peak_force < 11
    assert np.ptp(read_bag(outcome.bag).position[:, 0]) < 0.001


def test_a_program_can_tighten_a_limit_but_not_raise_it(bench):
    cell = bench("surface")
    outcome = cell.run("""
        def run(robot):
            robot.limit(force=10, speed=0.01)
            try:
                robot.limit(force=20)
            except Rejected as refusal:
                robot.memory["refusal"] = str(refusal)
            for tick in robot.servo():
                tick.command(velocity=(0, 0, -0.2))
    """)
    assert "limit of 10 N" in outcome.reason
    assert "only tighten" in outcome.memory["refusal"]
    assert speeds(outcome.bag).max() < 0.011
    assert "limit of 30 N" in cell.run(DIVE.format((0, 0, -0.02))).reason


def test_the_cell_file_sets_the_limits(bench):
    raised = bench("surface", cell="limits: {force: 40}").run(DIVE.format((0, 0, -0.02)))
    assert 40 < raised.metrics.peak_force < 46
    sideways = "def run(robot):\n    robot.probe((0, 0, -1), 0.07, speed=0.02)\n    robot.move_by((0, 0, -0.004), max_force=25)\n    robot.move_by((0.02, 0, 0), max_force=25)"
    assert "torque" in bench("surface", cell="limits: {torque: 0.03}").run(sideways).reason


@pytest.mark.parametrize("velocity", [(0, 0.25, 0), (0, -0.25, 0.1), (-0.25, 0, 0)])
def test_the_tip_never_leaves_the_workspace(bench, velocity):
    cell = bench("drawer", cell="workspace: {low: [0.45, -0.1, 0.1], high: [0.7, 0.3, 0.6]}")
    outcome = cell.run(DIVE.format(velocity))
    assert outcome.status == "stopped"
    assert "edge of the workspace" in outcome.reason
    assert max(cell.setup.cell.workspace.excess(p) for p in read_bag(outcome.bag).position) < 0


def test_a_joint_stops_short_of_its_range(bench):
    cell = bench("surface")
    outcome = cell.run(
        "def run(robot):\n    for tick in robot.servo(): tick.command(angular=(0, 0, 9))"
    )
    assert "end of its range" in outcome.reason
    assert math.tau - 0.15 < np.abs(cell.cell.twin.data.qpos[:6]).max() < math.tau


def test_a_tick_without_a_command_holds_still(bench):
    outcome = bench("drawer").run("""
        def run(robot):
            for tick in robot.servo():
                if tick.time < 0.5:
                    tick.command(velocity=(0, 0, 0.05))
                elif tick.time > 1.0:
                    return tick.velocity
    """)
    assert np.linalg.norm(outcome.result) < 0.002
    assert np.ptp(read_bag(outcome.bag).position[:, 2]) == pytest.approx(0.024, abs=0.002)


def test_cancel_stops_a_long_loop_and_the_next_rollout_works(bench):
    cell, cancel = bench("drawer"), threading.Event()
    outcome = cell.run(
        "def run(robot):\n    robot.probe((0, 0, 1), 0.001)\n    robot.wait(3000)",
        time_limit=3600,
        cancel=cancel,
        progress=lambda phase, text: "wait" in text and cancel.set(),
    )
    assert (outcome.status, outcome.reason) == ("stopped", "line 3: Cancelled.")
    assert cell.run("def run(robot): robot.move_by((0, 0, 0.01))").status == "completed"


def test_a_rollout_ends_at_the_time_limit(bench):
    outcome = bench("drawer").run(
        "def run(robot):\n    for tick in robot.servo(): pass", time_limit=2
    )
    assert outcome.status == "failed"
    assert "time limit of 2 s" in outcome.reason
    assert outcome.duration < 2.3


@pytest.fixture
def rising(bench):
    """The controller alone, in the middle of a servo loop."""
    cell = bench("drawer").cell
    cell.reset()
    seen = cell.observe()
    cell.begin(90)
    cell.heed(seen.obstacles, Load())
    cell.start_servo(Servo(rate=100))
    for _ in range(40):
        state = cell.servo(Setpoint(velocity=(0, 0, 0.1)))
    return cell._controller, state


def later(state, ticks, **changes):
    return [
        state._replace(time=state.time + PERIOD * (1 + tick), **changes) for tick in range(ticks)
    ]


def test_a_silent_program_brakes_within_50_ms_and_is_then_stopped(rising):
    controller, state = rising
    states = later(state, 600)
    for tick in states[:20]:
        controller.step(tick)
    assert controller.drive.linear[2] < 0.1
    for tick in states[20:]:
        controller.step(tick._replace(position=controller.drive.position))
    assert not controller.drive.moving
    assert "went silent" in controller.halt.reason


@pytest.mark.parametrize("problem", [problem for problem in Problem if problem])
def test_without_a_valid_state_the_arm_only_holds_and_the_fault_latches(rising, problem):
    controller, state = rising
    commands = {controller.step(tick) for tick in later(state, 300, problem=problem)}
    assert commands - {None} == ({state.joints} if problem.robot_stopped else set())
    assert controller.halt.status == "fault"
    assert controller.halt.reason.startswith(problem.describe())
    assert controller.step(state) is None
    with pytest.raises(Halt, match="until a person clears it"):
        controller.engage(state)
    controller.clear_fault()
    controller.engage(state)
    assert controller.step(state) == state.joints


def test_an_arm_that_ignores_its_commands_is_a_fault(rising):
    controller, state = rising
    for tick in later(state, 300):
        controller.follow(Setpoint(velocity=(0, 0, 0.1)))
        controller.step(tick)
    assert controller.halt.status == "fault"
    assert "from where it was sent" in controller.halt.reason
