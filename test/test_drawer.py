import math
from pathlib import Path

import numpy as np
import pytest

from forca_agent.evidence.contacts import contact_events
from forca_agent.recording.reader import read_bag


def opened(cell):
    outcome = cell.run()
    assert outcome.status == "completed", outcome.reason
    assert cell.truth["success"]
    assert cell.truth["grasp_error"] < 0.004
    assert cell.truth["grasp_angle"] < math.radians(0.5)
    return outcome


def test_the_library_program_opens_the_drawer_with_the_stated_force_and_no_slip(bench):
    recording = read_bag(opened(bench("drawer", pull_force=14)).bag)
    start, end = (e.time for e in recording.events if e.kind in ("stroke", "stroke_end"))
    sliding = (recording.time > start + 1.5) & (recording.time < end)
    assert np.linalg.norm(recording.force[sliding], axis=1).mean() == pytest.approx(14, abs=0.8)
    assert {event.kind for event in contact_events(recording, 30)} <= {"touch", "release"}


def test_a_locked_drawer_stays_shut_and_is_not_reported_open(bench):
    cell = bench("drawer", seed=1, pull_force=200)
    assert cell.run().status in ("failed", "stopped")
    assert cell.truth["opened"] < 0.0005


def test_the_camera_misplaces_the_handle_by_5_to_15_mm(bench):
    errors = []
    for seed in range(6):
        cell = bench("drawer", seed=seed).cell
        cell.reset()
        handle = cell.twin.data.geom("handle").xpos
        bars = [thing for thing in cell.observe().segments["objects"] if thing["bar"]]
        errors.append(min(math.dist(bar["position"], handle) for bar in bars))
    assert min(errors) > 0.005
    assert max(errors) < 0.015


def test_a_grasp_from_vision_alone_fails_more_often_than_not(bench):
    failures = 0
    for seed in range(5):
        cell = bench("drawer", seed=seed, force=False)
        cell.run()
        if (failures := failures + (not cell.truth["success"])) == 3:
            break
    assert failures == 3


def test_fingers_that_only_narrow_or_close_far_away_are_no_grasp(bench):
    cell = bench("drawer")
    cell.run("""
        def run(robot):
            robot.gripper.open(0.04)
            robot.gripper.close()
    """)
    assert cell.truth["grasp_error"] is None
    assert cell.truth["grasp_angle"] is None


def test_another_seed_opens_too_and_repeats_exactly(bench):
    first, second = (opened(bench("drawer", seed=1)) for _ in range(2))
    assert first.result == second.result
    assert Path(first.bag) != Path(second.bag)
    assert np.array_equal(read_bag(first.bag).force, read_bag(second.bag).force)
