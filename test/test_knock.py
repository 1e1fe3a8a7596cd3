import json

import numpy as np
import pytest
from helpers import forca

from forca_agent.recording.reader import read_bag

ALLOWED = "strike: {allowed: true}"
# Straight down, at a plate that cannot move.
AT_THE_PLATE = """
def run(robot):
    top = robot.probe((0, 0, -1), 0.06, speed=0.02)
    if top.stiffness == 5000:  # What the rehearsal guesses.
        return
    robot.move_to(top.position + (0, 0, 0.06))
    robot.strike((0, 0, -1), {}, 0.06)
"""


@pytest.mark.parametrize(("thing", "board"), [("cube", "wood"), ("cylinder", "whiteboard")])
def test_the_library_program_learns_from_one_miss(bench, thing, board):
    cell = bench("knock", object=thing, board=board)
    first = cell.run()
    assert (first.status, cell.truth["success"]) == ("failed", False)
    assert cell.run(memory=first.memory).status == "completed"
    assert cell.truth["success"]
    assert cell.truth["free_share"] > 0.8


def test_pushing_the_object_to_the_band_earns_nothing(bench):
    cell = bench("knock", object="cylinder", distance=0.1)
    cell.cell.reset()
    scene = cell.cell.twin.world.scene
    start, along = np.r_[scene._origin, 0.07], np.r_[scene._along, 0]
    cell.run(f"""
        def run(robot):
            robot.move_to({(start - 0.06 * along + (0, 0, 0.06)).tolist()})
            robot.move_by((0, 0, -0.06))
            robot.move_by({(0.125 * along).tolist()}, max_force=20)
    """)
    assert abs(cell.truth["miss"]) < 0.015
    assert (cell.truth["success"], cell.truth["free_share"]) == (False, pytest.approx(0, abs=0.1))


@pytest.mark.parametrize("speed", [0.3, 0.9])
def test_a_strike_reaches_its_speed_and_no_more(bench, speed):
    outcome = bench("knock").run(
        f"def run(robot): return vars(robot.strike((0, 1, 0), {speed}, 0.13))"
    )
    assert outcome.result["hit"] is False
    assert 0.95 * speed < outcome.result["speed"] < 1.01 * speed
    assert np.ptp(read_bag(outcome.bag).position[:, 1]) < 0.15 + speed**2 / 20 + 0.045 * speed


@pytest.mark.parametrize(
    ("task", "lines", "reason"),
    [
        ("surface", "robot.strike((0, 1, 0), 0.3, 0.1)", "does not allow strikes"),
        ("knock", "robot.strike((0, 1, 0), 1.2, 0.2)", "1 m/s at most"),
        ("knock", "robot.strike((0, 1, 0), 0.8, 0.02)", "start at least"),
        ("knock", "robot.strike((0, 1, 0), 0.8, 0.28)", "the cell allows 0.3 m"),
        ("knock", "robot.strike((-1, 0, 0), 0.8, 0.2)", "outside the workspace"),
        ("knock", "robot.limit(force=10); robot.strike((0, 1, 0), 0.3, 0.1)", "tightened"),
    ],
)
def test_the_cell_caps_a_strike(bench, task, lines, reason):
    outcome = bench(task).run(f"def run(robot): {lines}")
    assert outcome.status == "refused"
    assert reason in outcome.reason


def test_the_force_limit_holds_again_50_ms_after_impact(bench):
    outcome = bench("surface", cell="strike: {allowed: true, impulse: 9}").run(
        AT_THE_PLATE.format(0.25)
    )
    assert "limit of 30 N" in outcome.reason
    recording = read_bag(outcome.bag)
    touched, stopped = (
        [e.time for e in recording.events if e.kind == k][-1] for k in ("touch", "stopped")
    )
    assert 0.035 < stopped - touched < 0.056


def test_a_strike_down_into_a_surface_is_refused(bench):
    outcome = bench("surface", cell=ALLOWED).run(
        "def run(robot): robot.strike((0, 0, -1), 0.3, 0.03)"
    )
    assert outcome.status == "refused"
    assert "cannot slide away" in outcome.reason


def test_too_much_impulse_stops_a_strike(bench):
    outcome = bench("surface", cell=ALLOWED).run(AT_THE_PLATE.format(0.4))
    assert "impulse limit of 1.5" in outcome.reason


def test_bench_saves_tables_and_plots_and_counts_attempts(tmp_path):
    process = forca(
        "bench", "knock", "--trials", 2, "--set", "board=wood", "--jobs", 2, cwd=tmp_path
    )
    assert process.returncode == 0, process.stderr
    (folder,) = (tmp_path / "runs").iterdir()
    trials = [json.loads(line) for line in (folder / "trials.jsonl").read_text().splitlines()]
    assert [(trial["seed"], trial["truth"]["success"]) for trial in trials] == [
        (0, True),
        (1, True),
    ]
    assert trials[0]["attempts"] == 2
    success = next(line for line in process.stdout.splitlines() if line.startswith("| success"))
    assert [cell.strip() for cell in success.split("|")[2:4]] == ["2/2", "0.342 to 1.000"]
    assert success in (folder / "tables.md").read_text()
    assert (folder / "knock.png").read_bytes().startswith(b"\x89PNG")
