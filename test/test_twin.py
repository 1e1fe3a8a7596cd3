import numpy as np
import pytest

from forca_agent.recording.reader import read_bag
from forca_core import vec
from forca_core.config import PERIOD
from forca_core.kinematics import Chain
from forca_sim.camera import INTRINSICS

EXAMPLE = """
    def run(robot):
        scene = robot.observe()
        robot.move_to(robot.pose)
        contact = robot.probe(direction=(0, 0, -1), distance=0.05, force=3.0)
        for tick in robot.servo(rate=100):
            speed = 0.03 if tick.force[2] < -1.5 else 0.0
            tick.command(velocity=(speed, 0, 0), press=(0, 0, -6.0))
            if tick.time > 4:
                break
        robot.gripper.close(force=20)
        robot.note("stroke done", x=tick.position[0])
        return {"height": contact.position[2], "stiffness": contact.stiffness, "plate": scene.planes[1].position}
"""


def test_the_twin_has_the_kinematics_that_forca_assumes(bench):
    twin = bench("drawer").cell.twin
    position, rotation = Chain(0.18).frames(tuple(twin.data.qpos[:6]))[-1]
    assert twin.data.site("tip").xpos == pytest.approx(position, abs=1e-9)
    assert np.allclose(twin.data.site("tip").xmat.reshape(3, 3).T, rotation)


def test_the_arm_lags_by_25_to_45_ms_and_differently_by_seed(bench):
    lags = []
    for seed in range(8):
        twin = bench("drawer", seed=seed).cell.twin
        joints = np.array(twin.data.qpos[:6])
        for _ in range(150):
            joints[0] += 0.2 * PERIOD
            twin.command(joints)
            twin.step()
        lags.append((joints[0] - twin.data.qpos[0]) / 0.2 + PERIOD)
    assert 0.024 < min(lags) < max(lags) - 0.008 < 0.038


def test_the_robot_ignores_jumps_and_nan(bench):
    twin = bench("drawer").cell.twin
    start = np.array(twin.data.qpos[:6])
    for command in (start + 0.05, start * np.nan, start[:5]):
        twin.command(command)
        for _ in range(50):
            twin.step()
    assert twin.data.qpos[:6] == pytest.approx(start, abs=1e-4)


def test_the_raw_wrench_has_weight_noise_bias_and_drift(bench):
    twin = bench("surface").cell.twin
    early = np.array([twin.step().wrench for _ in range(500)])
    assert early[:, :3].std(axis=0) == pytest.approx([0.3] * 3, rel=0.15)
    assert 0.1 < vec.norm(early[:, :3].mean(axis=0) - (0, 0, 1.22 * 9.81)) < 2.8
    twin.ticks += round(60 / PERIOD)
    late = np.array([twin.step().wrench for _ in range(500)])
    assert 0.6 < vec.norm((late - early)[:, :3].mean(axis=0)) < 0.9


def test_turning_the_tool_is_not_taken_for_contact(bench):
    outcome = bench("drawer").run("""
        def run(robot):
            start = robot.pose
            robot.move_to(Pose.facing((0.5, 0, 0.3), (0, 0, -1), (1, 0, 0)))
            robot.move_to(start)
    """)
    assert outcome.status == "completed", outcome.reason
    assert outcome.metrics.peak_force < 1.5


@pytest.mark.parametrize(("stiffness", "friction"), [(1000, 0.2), (20_000, 0.5)])
def test_the_design_example_finds_and_follows_the_surface(bench, stiffness, friction):
    cell = bench("surface", seed=3, stiffness=stiffness, friction=friction)
    outcome = cell.run(EXAMPLE)
    assert outcome.result["height"] == pytest.approx(cell.truth["surface_height"], abs=0.0003)
    assert outcome.result["stiffness"] == pytest.approx(stiffness, rel=0.3)
    assert outcome.result["plate"][2] == pytest.approx(cell.truth["surface_height"], abs=0.004)
    recording = read_bag(outcome.bag)
    assert 0.02 <= recording.position[0, 2] - cell.truth["surface_height"] <= 0.04
    start = next(event.time for event in recording.events if event.kind == "stroke")
    sliding = recording.force[(recording.time > start + 1) & (recording.time < start + 4)]
    assert np.median(recording.velocity[recording.time > start + 1, 0][:1400]) == pytest.approx(
        0.03, abs=0.001
    )
    assert sliding.mean(axis=0) == pytest.approx((6 * friction, 0, -6), abs=0.3)


@pytest.mark.parametrize(("condition", "amplitude"), [("bumps", 0.003), ("sway", 0.01)])
def test_bumps_and_sway_have_their_amplitude(bench, condition, amplitude):
    outcome = bench("surface", stiffness=2000, **{condition: amplitude}).run("""
        def run(robot):
            heights = []
            for tick in robot.servo():
                tick.command(velocity=(0, 0.012, 0), press=(0, 0, -6))
                if tick.time > 8:
                    heights.append(tick.position[2])
                if tick.time > 16:
                    return max(heights) - min(heights)
    """)
    assert 1.3 * amplitude < outcome.result < 2.3 * amplitude


def test_depth_has_noise_and_holes_and_is_blind_up_close(bench):
    cell = bench("drawer").cell
    cell.reset()
    first, second = (cell.observe().frame for _ in range(2))
    assert first.intrinsics == INTRINSICS
    table = (slice(330, 400), slice(400, 600))
    both = (first.depth_mm[table] > 0) & (second.depth_mm[table] > 0)
    assert 0.9 < both.mean() < 1
    assert 1 < np.std(first.depth_mm[table][both] - second.depth_mm[table][both].astype(float)) < 5
    assert first.depth_mm[first.depth_mm > 0].min() > 330


def test_a_reset_keeps_the_physics_and_renews_the_start(bench):
    cell = bench("surface")
    source = (
        "def run(robot): return robot.position, vars(robot.probe((0, 0, -1), 0.06, speed=0.02))"
    )
    (start, touch), (next_start, next_touch) = (cell.run(source).result for _ in range(2))
    assert np.abs(np.subtract(start, next_start)).max() > 0.001
    assert next_touch["position"][2] == pytest.approx(touch["position"][2], abs=0.0003)
