"""Flight on the lockstep twin, judged by its true state."""

import math

import numpy as np
import pytest

from forca_agent import prompts
from forca_agent.evidence.report import gather
from forca_agent.recording.reader import read_bag
from forca_cli.options import prepare
from forca_core.control.flight_guard import FlightGuard
from forca_core.errors import BadInput, Halt
from forca_core.goals import Load, Move, Probe, Servo, Setpoint
from forca_core.vision.airspace import Airspace
from forca_skills.program.contact.flying import aimed

NOTHING = np.zeros((0, 6), np.float32)


def start_at(flight, pose):
    scene = flight.cell.twin.world.scene
    usual = type(scene).start
    scene.start = lambda *given: usual(scene, *given) and pose


def hovering(bench, pose=None, **conditions):
    """Engaged, and told that the room is empty."""
    flight = bench("air-pick", **conditions)
    start_at(flight, pose or aimed((0.78, 0, 1.3), (1, 0, 0)))
    cell = flight.cell
    cell.reset()
    cell.begin(60)
    cell.heed(NOTHING, Load(), NOTHING[:, :3])
    return cell


def base(cell):
    return cell.twin.data.body("base").xpos.copy()


def fly(cell, velocity, seconds, **more):
    cell.start_servo(Servo(rate=50))
    return [cell.servo(Setpoint(velocity=velocity, **more)) for _ in range(round(50 * seconds))]


def assert_hovers(cell, halt):
    cell.end(halt)
    cell.wait(1.0)
    before = base(cell)
    cell.wait(0.5)
    assert math.dist(before, base(cell)) < 0.01
    assert not cell.twin.crashed


def over_the_bottle(bench, above, **conditions):
    flight = bench("air-pick", **conditions)
    neck = flight.cell.twin.data.geom_xpos[flight.cell.twin.model.body("red").geomadr[0] + 1]
    wall = np.eye(3)[np.abs(neck[:2]).argmax()] * np.sign(neck)
    start_at(flight, aimed(np.add(neck, (0, 0, above)), wall, math.pi / 2))
    flight.cell.twin.world.scene.put_back = lambda _: 0.0
    return flight


def test_a_hover_drifts_by_millimetres_and_wind_is_felt(bench):
    cell, places = hovering(bench), []
    for _ in range(25):
        cell.wait(0.2)
        places.append(base(cell))
    assert 0.0005 < np.ptp(places, axis=0).max() < 0.015
    cell.inject(gust=(0, 2.0, -1.0))
    cell.wait(1.0)
    assert cell.sense().force == pytest.approx((0, -2.0, 1.0), abs=0.5)


def test_fast_flight_with_a_moving_arm_reads_as_no_contact(bench):
    cell = hovering(bench)
    goal = aimed((-0.3, 0.6, 1.0), (0, 1, 0), 1.4)
    cell.move(Move(position=goal.position, quaternion=goal.quaternion, turn=True, max_force=1.5))
    assert cell.twin.data.site("tip").xpos == pytest.approx(goal.position, abs=0.01)


def test_probe_finds_a_wall_and_press_holds_a_force_along_it(bench):
    cell = hovering(bench, aimed((0.0, 1.91, 2.1), (0, 1, 0)), seed=0)
    touch = cell.probe(Probe(direction=(0, 1, 0), distance=0.08, force=4.0))
    assert touch.touched
    assert touch.position[1] == pytest.approx(1.95, abs=0.006)
    pushes = []
    cell.start_servo(Servo(rate=50))
    for _ in range(150):
        cell.servo(Setpoint(velocity=(0.03, 0, 0), press=(0, 6.0, 0)))
        pushes.append(-cell.twin._pushes[:, 1].sum())
    assert np.mean(pushes[75:]) == pytest.approx(6.0, abs=0.6)
    assert cell.sense().position[0] > 0.06


@pytest.mark.parametrize(
    ("obstacles", "unseen", "reason", "furthest"),
    [
        (None, None, "geofence", 2.0),
        (-0.9, None, "the camera saw", 0.87),
        (None, -0.9, "has not seen", 0.92),
    ],
    ids=["fence", "seen", "unseen"],
)
def test_the_rotors_stop_short_at_full_speed(bench, obstacles, unseen, reason, furthest):
    fence = "body: aerial\nworkspace: {low: [-2.6, -0.9, 0.1]}" if reason == "geofence" else None
    cell = hovering(bench, cell=fence)
    x, z = np.mgrid[-1:1:0.05, 0.5:2.2:0.05].reshape(2, -1)

    def wall(y):
        return NOTHING if y is None else np.float32([x, 0 * x + y, z, 0 * x, 0 * x, 0 * x]).T

    cell.heed(wall(obstacles), Load(), wall(unseen)[:, :3])
    with pytest.raises(Halt, match=reason) as halt:
        fly(cell, (0, -5, 0), 4)
    assert_hovers(cell, halt.value)
    assert 0.75 < 0.4 - base(cell)[1] < min(furthest, 0.92)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"silent": {"joints"}}, "stopped arriving"),
        ({"not_finite": {"wrench"}}, "NaN"),
        ({"frozen": {"joints"}}, "frozen"),
        ({"thrust_loss": 0.54}, "of its thrust"),
        ({"gust": (0, 9, 0)}, "torque"),
    ],
    ids=["silent", "nan", "frozen", "battery", "gust"],
)
def test_a_fault_in_flight_ends_in_a_hover(bench, fault, reason):
    cell = hovering(bench)
    fly(cell, (-0.5, 0, 0), 1)
    cell.inject(**fault)
    with pytest.raises(Halt, match=reason) as halt:
        for _ in range(75):
            cell.servo(Setpoint(velocity=(-0.5, 0, 0)))
    assert_hovers(cell, halt.value)


@pytest.mark.parametrize("reason", ["tilts by 23°", "moves at 1.20 m/s"])
def test_a_base_that_tilts_or_races_is_a_fault(bench, reason):
    state = (cell := hovering(bench)).sense()
    tilted = (*state.joints[:4], 0.4, *state.joints[5:])
    wrong = {"joints": tilted} if "tilts" in reason else {"velocity": (1.2, 0, 0)}
    with pytest.raises(Halt, match=reason):
        FlightGuard(cell.twin.world.config).check(
            state._replace(**wrong), cell._controller.drive, None
        )


LIFT = """
def run(robot):
    robot.gripper.close(force=40)
    for _ in range({steps}):
        robot.move_by((0, 0, 0.02), max_force=25)
    return robot.weigh()
"""


def test_a_load_is_weighed_in_the_air(bench):
    outcome = over_the_bottle(bench, -0.01, mass=0.5).run(LIFT.format(steps=2))
    assert outcome.result == pytest.approx(0.5, abs=0.04), outcome.reason


def test_too_heavy_a_load_stays_on_the_table(bench):
    flight = over_the_bottle(bench, -0.01, mass=2.4)
    height = flight.cell.twin.data.body("red").xpos[2]
    outcome = flight.run(LIFT.format(steps=6))
    assert "of its thrust" in outcome.reason
    assert flight.cell.twin.data.body("red").xpos[2] - height < 0.003
    assert not flight.truth["crashed"]


def test_the_map_calls_free_only_what_is(bench):
    flight = bench("air-pick")
    twin, airspace = flight.cell.twin, Airspace(flight.setup.cell)
    bottle = twin.data.body("red").xpos
    start_at(flight, aimed((0, 0, 1.3), bottle, 0.3))
    flight.cell.reset()
    airspace.add(flight.cell.observe())
    free, model = airspace._centres[airspace._free], twin.model
    assert len(free) > 3000
    boxes = [g for g in range(model.ngeom) if model.geom_type[g] == 6 and not model.geom_bodyid[g]]
    for geom in boxes:
        local = (free - twin.data.geom_xpos[geom]) @ twin.data.geom_xmat[geom].reshape(3, 3)
        assert not (np.abs(local) < model.geom_size[geom]).all(axis=1).any()
    assert (np.abs(free[:, :2]) < (2.2, 1.95)).all()


def test_a_move_into_unseen_space_looks_first_and_a_loop_is_stopped(bench):
    flight = bench("air-pick")
    start_at(flight, aimed((0.78, 0, 1.8), (1, 0, 0)))
    outcome = flight.run(
        """
        def run(robot):
            robot.move_by((-0.9, 0, 0))
            robot.note("back")
            for tick in robot.servo():
                tick.command(velocity=(0, 0.3, 0))
        """
    )
    kinds = [event.kind for event in read_bag(outcome.bag).events]
    assert kinds.index("scout") < kinds.index("note")
    assert "has not seen" in outcome.reason
    assert not flight.truth["crashed"]


def test_the_library_program_picks_and_the_model_is_shown_the_flight(bench):
    flight = bench("air-pick", seed=3)
    outcome = flight.run()
    assert flight.truth["success"], outcome.reason
    evidence = gather(outcome, None, flight.setup.cell, force=True)
    assert {"the wrist camera along the way", "the wrist camera at the end"} < set(evidence.images)
    prompt = prompts.system(flight.setup.assignment, flight.setup.cell)
    assert "def survey" in prompt
    assert "UR5e" not in prompt


@pytest.mark.parametrize(("task", "cell"), [("air-pick", "twin"), ("drawer", "air")])
def test_a_task_for_another_body_is_refused(task, cell):
    with pytest.raises(BadInput, match="needs a cell with `body: "):
        prepare(task, cell)


def test_a_load_near_the_limit_is_flown_gently_enough(bench):
    flight = over_the_bottle(bench, -0.01, mass=1.42)
    flown = "robot.weigh(); robot.move_by((0, 0, 0.3)); robot.move_by((0, 0, -0.25))"
    outcome = flight.run(LIFT.format(steps=4).replace("return robot.weigh()", flown))
    assert outcome.status == "completed", outcome.reason


def wall_at(y):
    x, z = np.mgrid[-1:1:0.025, 0.5:2.4:0.025].reshape(2, -1)
    return np.float32([x, 0 * x + y, z, 0 * x, 0 * x, 0 * x]).T


def test_yielding_to_a_gust_keeps_the_rotors_off_a_wall(bench):
    cell = hovering(bench, aimed((0.78, 1.44, 1.5), (1, 0, 0)))
    cell.heed(wall_at(1.95), Load(), NOTHING[:, :3])
    cell.inject(gust=(0, 6, 0))
    with pytest.raises(Halt, match="torque") as halt:
        cell.wait(2)
    assert_hovers(cell, halt.value)


def test_rotors_that_touch_an_unmapped_wall_are_scored_as_a_crash(bench):
    cell = hovering(bench, aimed((0.78, 1.44, 1.5), (1, 0, 0)))
    with pytest.raises(Halt):
        fly(cell, (0, 0.2, 0), 2)
    assert cell.twin.end_scoring()["crashed"]


def test_the_base_keeps_its_course_while_a_turn_is_braked(bench):
    cell = hovering(bench)
    cell.start_servo(Servo(rate=50))
    for _ in range(70):
        spin = (0, 0, 0.7)
        lever = np.subtract(cell.sense().position, cell.sense().joints[:3])
        cell.servo(Setpoint(velocity=np.cross(spin, lever), angular=spin))
    before = cell._controller.drive.joints[:3]
    cell.end(Halt("stopped", "by the test"))
    assert math.dist(before, cell._controller.drive.joints[:3]) < 0.008


def test_an_arm_in_another_posture_is_not_taken_over(bench):
    state = (cell := hovering(bench)).sense()
    joints = (*state.joints[:6], 0.0, 0.0, 0.0, 0.0)
    position, rotation = cell.twin.world.config.kinematics.frames(joints)[-1]
    with pytest.raises(Halt, match="would jump"):
        cell._controller.engage(state._replace(joints=joints, position=position, rotation=rotation))


def test_a_load_of_the_last_rollout_gives_the_next_no_hop(bench):
    cell = hovering(bench)
    cell.heed(NOTHING, Load(weight=14), NOTHING[:, :3])
    cell.wait(1.3)
    cell.end(None)
    cell.reset()
    height = base(cell)[2]
    cell.begin(60)
    cell.wait(0.4)
    assert base(cell)[2] == pytest.approx(height, abs=0.007)


def test_a_geofence_too_large_to_map_is_refused(bench):
    with pytest.raises(BadInput, match="finely enough"):
        bench("air-pick", cell="body: aerial\nworkspace: {low: [-25, -25, 0.1], high: [25, 25, 6]}")
