"""Faults that people report on real arms, each on the lockstep twin behind a real cell's rules.

The numbers are those of the cases in docs/safety.md.
"""

import contextlib
import csv
import math
import re

import numpy as np
import pytest
from helpers import DATA, needs_data
from real_cells import SEPARATE_SENSOR, STYLUS, write_calibration, write_cell

from forca_cli.cell_file import load_cell
from forca_cli.task_file import load_task
from forca_cli.twin.lockstep import LockstepCell
from forca_core import vec
from forca_core.agreement import description_disagreement, pose_disagreement
from forca_core.config import PERIOD
from forca_core.errors import Halt, cancelled
from forca_core.goals import Load, Move, Probe, Servo, Setpoint
from forca_core.kinematics import BASE, Chain, chained
from forca_core.monitor import Monitor
from forca_core.state import Problem
from forca_sim.faults import HEALTHY
from forca_sim.world import World

DOWN = (0, 0, -1)
WIPING = Setpoint(velocity=(0.03, 0, 0), press=(0, 0, -6))
RISE = Move(position=(0, 0, 0.3), relative=True)


class Cell(LockstepCell):
    """It notes where the tip truly is, and does `deeds` when their tick comes."""

    def __init__(self, world):
        super().__init__(world)
        self.deeds, self.tips, self.commands, self.events = {}, [], {}, []
        self.height = self.twin.end_scoring()["surface_height"]
        self._tip, obey = self.twin.data.site("tip").xpos, self.twin.command

        def command(joints):
            self.commands[self.twin.ticks] = joints
            obey(joints)

        self.twin.command = command

    def _tick(self):
        self.deeds.pop(self.twin.ticks, lambda: None)()
        super()._tick()
        self.tips.append(self._tip.copy())

    def log(self, kind, text, line=0):
        self.events.append((kind, text))

    def start(self, time_limit=60):
        self.begin(time_limit)
        self.heed(np.zeros((0, 6)), Load())

    def after(self, seconds, **faults):
        tick = self.twin.ticks + round(seconds / PERIOD)
        self.deeds[tick] = lambda: self.inject(**faults)
        return tick

    def idle(self, seconds):
        self._run(round(seconds / PERIOD))

    def touch(self):
        self.move(Move(position=(*self.tips[-1][:2], self.height + 0.002)))
        return self.probe(Probe(direction=DOWN, distance=0.01, force=4))

    def follow(self, setpoint, seconds):
        self.start_servo(Servo(rate=100))
        return [self.servo(setpoint) for _ in range(round(seconds * 100))]

    def true_force(self):
        return -self.twin.data.body("tool").cfrc_ext[3:]

    def travel_since(self, tick):
        return np.linalg.norm(np.array(self.tips[tick:]) - self.tips[tick], axis=1).max()


@pytest.fixture
def make(tmp_path):
    """A real cell with a stylus above the plate, reset, with these faults from the start."""
    with contextlib.ExitStack() as stack:

        def make(file=None, conditions=None, **faults):
            config = load_cell(str(write_cell(tmp_path, **STYLUS, **(file or {}))))
            world = World(
                config, "surface", load_task("surface").conditions | (conditions or {}), 0
            )
            cell = stack.enter_context(contextlib.closing(Cell(world)))
            cell.inject(**faults)
            cell.reset()
            return cell

        yield make


@pytest.mark.parametrize(
    ("file", "faults"),
    [
        ({}, {"wrench_axes": "base"}),
        ({"sensor": SEPARATE_SENSOR | {"rate": 100}, "topics": {"wrench": "/ft"}}, {}),
    ],
    ids=["base axes", "separate sensor"],
)
def test_case_1_an_honest_label_gives_the_same_force_in_any_orientation(make, file, faults):
    cell = make(file, **faults)
    cell.start()
    upright = cell.sense().rotation
    for turn in ((0, 0, 0), (0.4, 0, 0), (0, -0.3, 1.0)):
        tilted = vec.to_quaternion(vec.compose(vec.from_rotvec(turn), upright))
        cell.move(Move(position=(0, 0, 0.01), quaternion=tilted, relative=True, turn=True))
        cell.touch()
        states = cell.follow(Setpoint(press=(0, 0, -10)), 0.8)[-10:]
        assert np.mean([s.force for s in states], axis=0) == pytest.approx(cell.true_force(), abs=1)
        assert np.abs(np.mean([s.torque for s in states], axis=0)).max() < 0.06
        assert cell.true_force()[2] == pytest.approx(-10, abs=1)
        cell.end_servo()


def test_case_1_an_unknown_label_is_never_acted_on(make):
    with pytest.raises(Halt, match="frame that forca does not know"):
        make(wrench_label="ft_frame")


def test_case_2_drift_while_a_person_reads_is_not_taken_for_contact():
    """Five minutes of readings, thinned out."""
    monitor, rng, joints = Monitor(load_cell("stand-in")), np.random.default_rng(0), (1.0,) * 6

    def feed(times, push=0.0):
        for time in times:
            wrench = rng.normal(size=6) * 0.15 + (0.8 * time / 60 + push, 0, 0, 0, 0, 0)
            state = monitor.step(time, joints, (0,) * 6, tuple(wrench), "tool0")
        return state

    feed(np.arange(100) * PERIOD)
    monitor.zero(known_free=True)
    assert vec.norm(feed(np.arange(0.2, 300, 0.04)).force) < 0.5
    assert not monitor.events
    assert vec.norm(monitor.zero(known_free=False)) == pytest.approx(4, abs=0.1)
    assert vec.norm(feed(np.arange(300, 360, 0.04), push=3).force) > 3  # A push is not drift.


def test_case_3_a_zero_that_does_nothing_is_made_up_for_and_recorded(make):
    cell = make(wrench_offset=(6, 0, 0), zero_does_nothing=True)
    cell.twin.zero_sensor()
    cell.reset()
    cell.start()
    assert vec.norm(cell.sense().force) < 0.5
    (text,) = (text for kind, text in cell.events if kind == "zero")
    assert 4 < float(text.split()[-2]) < 8
    cell.end(None)
    cell.inject(wrench_offset=(12, 0, 0))
    with pytest.raises(Halt, match="answer success and do nothing"):
        cell.reset()
    cell.inject(zero_does_nothing=False)
    cell.twin.zero_sensor()
    cell.reset()


def test_case_4_a_press_that_hammers_is_stopped_in_time_and_described(make):
    """Ten times the gain: the surface turns that much stiffer, and the press may not learn it."""
    cell = make(conditions={"stiffness": 1e3})
    cell.start()
    cell.touch()
    cell.follow(Setpoint(press=(0, 0, -10)), 1.0)
    stiffness = cell._controller.skill._press._hold._stiffness
    stiffness.feel = stiffness.doubt = stiffness.lose = lambda *_, **__: None
    cell.twin.model.pair("pair0").solref[0] *= 10
    cell.twin.world.scene._level += 10 / 1e4 - 10 / 1e3
    began = cell.twin.ticks
    with pytest.raises(Halt, match=r"oscillates at \d+ Hz by ±\d"):
        for _ in range(300):
            cell.servo(Setpoint(press=(0, 0, -10)))
    assert (cell.twin.ticks - began) * PERIOD < 0.5


@pytest.mark.parametrize("how", ["case 6 silent", "case 6 raises", "case 11 cancelled"])
def test_without_its_program_the_arm_brakes_in_50_ms_and_is_still_in_150(make, how):
    cell = make()
    cell.start()
    cell.follow(Setpoint(velocity=(0, 0, -0.02)), 0.4)
    gone = cell.twin.ticks
    if how == "case 11 cancelled":
        cell.interrupt(cancelled())
    if how != "case 6 silent":
        cell.end(cancelled() if "cancelled" in how else Halt("failed", "It raised.", relieve=True))
    cell.idle(0.4)
    steps = [math.dist(cell.commands[gone + n], cell.commands[gone + n - 1]) for n in (0, 24)]
    assert steps[1] < 0.5 * steps[0]
    assert cell.travel_since(gone + 75) < 0.00005 < 0.0005 < cell.travel_since(gone)


FAULTS = {
    "case 7 protective stop": ({"stop": "protective"}, "protective stop"),
    "case 7 emergency stop": ({"stop": "emergency"}, "emergency stop"),
    "case 8 program stopped": ({"program_running": False}, "Press Play"),
    "case 14 wrench silent": ({"silent": ["wrench"]}, r"broadcaster/wrench is \d+ ms old"),
    "wrench frozen": ({"frozen": ["wrench"]}, "wrench is frozen"),
    "joints frozen": ({"frozen": ["joints"]}, "joint states are frozen"),
    "joints silent": ({"silent": ["joints"]}, "/joint_states"),
    "controller inactive": ({"controller": "inactive"}, "not active"),
    "case 12 gripper": ({"gripper": "fast_stop"}, "fast stop"),
}


@pytest.mark.parametrize("in_contact", [False, True], ids=["at full speed", "in contact"])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_brakes_within_50_ms_and_the_arm_never_goes_on(make, name, in_contact):
    faults, named = FAULTS[name]
    cell, healthy = make(), {key: getattr(HEALTHY, key) for key in faults}
    cell.start()
    if in_contact:
        cell.touch()
    struck = cell.after(0.5, **faults)
    with pytest.raises(Halt, match=named) as halt:
        cell.follow(WIPING, 2) if in_contact else cell.move(RISE)
    assert halt.value.status == "fault"
    speed = math.dist(cell.tips[struck - 1], cell.tips[struck - 11]) / (10 * PERIOD)
    assert speed == pytest.approx(0.03 if in_contact else 0.25, rel=0.15)
    assert (cell.twin.ticks - struck) * PERIOD <= 0.05
    cell.idle(0.2)
    assert cell.travel_since(struck) < speed * (0.05 + 0.045)
    assert vec.norm(cell.true_force()) < 10

    # Neither mending the cell nor clearing the fault lets the halted rollout move again.
    rested = cell.twin.ticks - 1
    cell.inject(**healthy)
    cell.idle(0.1)
    cell.clear_fault()
    cell.idle(0.2)
    assert cell.travel_since(rested) < 0.0005


@pytest.mark.parametrize("stop", [{"stop": "emergency"}, {"stop": "protective"}])
@pytest.mark.parametrize("moving", [True, False], ids=["mid-move", "between rollouts"])
def test_case_7_no_leap_after_a_stop_and_a_jog(make, stop, moving):
    cell = make()
    cell.start()
    cell.after(0.4 if moving else 1.0, **stop)
    with pytest.raises(Halt) if moving else contextlib.nullcontext():
        cell.move(RISE if moving else Move(position=(0, 0, 0.01), relative=True))
    cell.end(None)
    cell.idle(1.0)
    cell.twin.jog((0.3, 0, 0, 0, 0, 0))
    cell.idle(0.1)
    jogged = cell.twin.ticks - 1
    cell.inject(stop="none")
    cell.idle(0.3)
    assert cell.travel_since(jogged) < 0.0005
    if moving:
        with pytest.raises(Halt, match="until a person clears it"):
            cell.start()
        cell.clear_fault()
    measured = cell.sense().joints
    cell.start()
    cell.idle(PERIOD)
    assert cell.commands[cell.twin.ticks] == measured


@pytest.mark.parametrize("stop", [{"stop": "emergency"}, {"speed_slider": 0.0}])
@pytest.mark.parametrize("broken", ["frozen", "not_finite"])
def test_case_7_no_leap_when_the_wrench_failed_first(make, broken, stop):
    cell = make()
    cell.start()
    cell.after(0.2, **{broken: ["wrench"]})
    with pytest.raises(Halt, match="wrench"):
        cell.move(RISE)
    cell.inject(**stop)
    cell.idle(0.2)
    cell.twin.jog((0.3, 0, 0, 0, 0, 0))
    cell.idle(0.1)
    jogged = cell.twin.ticks - 1
    cell.inject(stop="none", speed_slider=1.0)
    cell.idle(0.3)
    assert cell.travel_since(jogged) < 0.0005


def test_an_arm_without_power_is_not_blamed_on_its_wrench(make):
    cell = make()
    cell.inject(powered=False, frozen=["wrench"])
    cell.idle(0.1)
    assert cell.sense().problem == Problem.ARM_NOT_READY


def test_case_7_a_tool_that_was_eased_off_is_not_pressed_back(make):
    cell = make(conditions={"stiffness": 1e4})
    cell.start()
    cell.touch()
    cell.follow(Setpoint(press=(0, 0, -15)), 1.0)
    cell.end(None)
    cell.inject(stop="protective")
    cell.idle(0.1)
    state = cell.sense()
    eased = cell.twin.world.config.chain.solve(
        state.joints, vec.add(state.position, (0, 0, 0.0008)), state.rotation
    )
    cell.twin.jog(np.subtract(eased, state.joints))
    cell.idle(0.1)
    cell.inject(stop="none")
    cell.idle(0.2)
    before = vec.norm(cell.true_force())
    assert cell.sense().in_contact and before < 10
    cell.start()
    cell.idle(0.2)
    assert vec.norm(cell.true_force()) < before + 2


def test_case_7_no_rollout_lies_in_wait_for_a_paused_robot(make):
    cell = make(speed_slider=0.0)
    with pytest.raises(Halt, match="program is paused"):
        cell.start()
    cell.inject(speed_slider=1.0)
    cell.idle(PERIOD)
    cell.start()


def test_case_8_a_turn_that_the_arm_does_not_follow_is_a_fault(make):
    cell = make()
    cell.start()
    cell.twin.command = lambda _: None
    with pytest.raises(Halt, match=r"turned \d+° .* not listening"):
        cell.follow(Setpoint(angular=(0, 0, 0.5)), 1.0)


def test_case_7_the_twin_does_leap_to_a_target_that_nobody_drops(make):
    twin = make().twin
    before = twin.data.qpos[0]
    twin.inject(HEALTHY.changed({"stop": "emergency"}))
    twin.jog((0.3, 0, 0, 0, 0, 0))
    twin.inject(HEALTHY)
    for _ in range(400):
        twin.step()
    assert twin.data.qpos[0] == pytest.approx(before, abs=0.02)


def test_case_8_the_next_rollout_works_once_the_program_runs_again(make):
    cell = make()
    cell.start()
    cell.touch()
    cell.after(0.3, program_running=False)
    with pytest.raises(Halt, match="Press Play"):
        cell.follow(WIPING, 2)
    cell.end(None)
    cell.clear_fault()
    with pytest.raises(Halt, match="Press Play"):
        cell.start()
    cell.inject(program_running=True)
    cell.clear_fault()
    cell.idle(0.1)
    cell.start()
    cell.move(Move(position=(0, 0, 0.02), relative=True))


def test_case_9_a_move_keeps_its_path_and_its_time_limit_follows_the_slider(make):
    cell = make(speed_slider=0.3)
    cell.start(time_limit=1.5)
    began, start = cell.twin.ticks, cell.tips[-1]
    paused = cell.after(1.0, speed_slider=0.0)
    cell.after(4.0, speed_slider=0.3)
    cell.move(Move(position=(0, 0.1, 0.1), relative=True))
    path = np.array(cell.tips[began:]) - start
    assert path[-1] == pytest.approx((0, 0.1, 0.1), abs=0.0005)
    assert np.abs([path[:, 0], path[:, 1] - path[:, 2]]).max() < 0.001
    assert 0.06 < np.linalg.norm(path[10:] - path[:-10], axis=1).max() / (10 * PERIOD) < 0.08
    assert math.dist(cell.tips[paused + 50], cell.tips[paused + 1499]) < 1e-4
    scales = [text.split()[4] for kind, text in cell.events if kind == "speed"]
    assert scales == ["30%", "0%", "30%"]


def test_case_9_a_probe_adapts_and_a_force_loop_refuses_by_name(make):
    cell = make(speed_slider=0.3)
    cell.start()
    assert cell.touch().position[2] == pytest.approx(cell.height, abs=0.0005)
    with pytest.raises(Halt, match="runs at 30% of its speed") as halt:
        cell.follow(WIPING, 1)
    assert halt.value.status == "fault"
    assert vec.norm(cell.true_force()) < 7


def test_case_9_an_arm_that_is_moved_during_a_pause_does_not_go_on(make):
    cell = make()
    cell.start()
    paused = cell.after(0.4, speed_slider=0.0)
    cell.deeds[paused + 100] = lambda: cell.twin.jog((0.1, 0, 0, 0, 0, 0))
    with pytest.raises(Halt, match="moved while the robot was paused"):
        cell.move(RISE)


@needs_data
@pytest.mark.parametrize(
    ("arm", "named"),
    [
        ("upright", r"1\.6 mm .* calibration error"),
        ("tool-down", r"TCP offset of \(3, 1, 150\) mm"),
    ],
)
def test_case_10_real_arms_disagree_for_different_reasons(arm, named):
    with (DATA / "ur5e-rtde" / arm / "robot_data.csv").open() as file:
        row = next(csv.DictReader(file, delimiter=" "))
    joints, pose = (
        [float(row[f"{name}_{i}"]) for i in range(6)] for name in ("actual_q", "actual_TCP_pose")
    )
    tcp = (vec.vec(pose[:3]), vec.from_rotvec(vec.vec(pose[3:])))
    assert re.search(named, pose_disagreement(Chain(0.18), joints, tcp))
    assert "half a turn" in pose_disagreement(Chain(0.18), joints, chained((vec.ZERO, BASE), tcp))


def test_case_10_a_calibrated_arm_of_another_size_agrees_and_finds_the_surface(make, tmp_path):
    cell = make(
        {"arm": {"model": "ur10e", "kinematics": str(write_calibration(tmp_path, "ur10e"))}}
    )
    cell.start()
    assert cell.sense().position == pytest.approx(cell.tips[-1], abs=1e-4)
    assert cell.touch().position[2] == pytest.approx(cell.height, abs=0.0005)
    nominal = Chain(0.24, cell.twin.world.config.chain.links)
    assert "calibration" in pose_disagreement(nominal, cell.sense().joints, cell.twin.tcp_pose())


@pytest.mark.parametrize(
    "urdf", ["", "<robot/>", '<robot><joint name="left_elbow_joint"/></robot>']
)
def test_case_10_a_description_without_our_joints_is_named(urdf):
    assert "tf_prefix" in description_disagreement(Chain(0.0), urdf)


def test_case_13_too_near_there_is_no_depth_and_a_probe_finds_the_surface(bench):
    cell = bench("surface")
    outcome = cell.run("""
        def run(robot):
            top = robot.probe((0, 0, -1), 0.08, speed=0.02).position
            scene = robot.observe("wrist")
            try:
                return scene.point(424, 100)
            except ValueError as why:
                return str(why), top[2]
    """)
    assert re.search("no depth at pixel .* too near", outcome.result[0])
    assert outcome.result[1] == pytest.approx(cell.truth["surface_height"], abs=0.001)


@pytest.mark.parametrize("kind", ["real", "twin"])
def test_after_a_short_silence_only_the_twin_goes_on(make, kind):
    cell = make({"kind": kind})
    cell.start()
    cell.after(0.4, silent=["wrench", "joints"])
    cell.after(0.5, silent=[])
    stops = pytest.raises(Halt, match="driver is silent")
    with stops if kind == "real" else contextlib.nullcontext():
        cell.move(Move(position=(0, 0, 0.1), relative=True))


@pytest.mark.parametrize(
    ("step", "late", "named"),
    [
        (-10.0, {}, "jumped back by 10 s"),
        (PERIOD, {"waited": 0.08}, "for 80 ms"),
        (PERIOD, {"waited": PERIOD, "age": 0.1}, "for 100 ms"),
    ],
)
def test_a_state_that_is_late_or_from_the_past_ends_the_rollout(make, step, late, named):
    cell = make()
    cell.start()
    state = cell.follow(Setpoint(velocity=(0, 0, 0.1)), 0.2)[-1]
    controller = cell._controller
    assert controller.step(state._replace(time=state.time + step), **late) is None
    assert named in controller.halt.reason
    assert controller.step(state._replace(time=state.time + 2 * PERIOD)) is None


def test_another_machines_clock_does_not_make_a_state_old(make):
    cell = make({"network": "open"})
    cell.start()
    state = cell.follow(Setpoint(velocity=(0, 0, 0.1)), 0.1)[-1]
    assert cell._controller.step(state._replace(time=state.time + PERIOD), age=5.0)


def test_a_robot_that_has_said_nothing_of_its_modes_is_not_moved(make):
    cell = make()
    cell.inject(silent=["status"])
    assert cell.sense().problem == Problem.STATUS_UNKNOWN
    with pytest.raises(Halt, match=r"topics\.status"):
        cell.start()
