"""The doctor on the graph: with nothing there, on the twin, and beside a real cell's own graph."""

import pytest
from helpers import PACED, forca, rows
from real_cells import PATIENT, STYLUS, write_cell

from benchmarks.lab import open_lab
from forca_cli.commissioning import checkup
from forca_cli.commissioning.draft import load_draft
from forca_cli.commissioning.drivers import Visit

pytestmark = pytest.mark.xdist_group("doctor graph")
NUDGE = "def run(robot): robot.move_by((0, 0, 0.002))"


def failures(findings):
    return {row["check"]: row["text"] for row in findings if row["level"] == "fail"}


def test_with_nothing_there_it_reports_each_part(tmp_path):
    cell = write_cell(
        tmp_path, timeouts={"camera": 0.1}, gripper={"port": 21431}, camera={"position": None}
    )
    environment = {"ROS_DOMAIN_ID": "31", "XDG_STATE_HOME": str(tmp_path)}
    done = forca("doctor", "--cell", cell, "--json", "--push", cwd=tmp_path, env=environment)
    failed = failures(rows(done))
    assert done.returncode == 1
    assert "Nothing publishes /joint_states" in failed["joints"]
    assert "calibrate hand-eye --camera fixed" in failed["file"]
    assert {"wrench", "robot", "fixed camera", "wrist camera", "gripper", "push test"} < set(failed)


def test_the_twin_is_healthy(tmp_path):
    done = forca("doctor", "--cell", PACED, "--json", cwd=tmp_path)
    levels = {row["check"]: row["level"] for row in rows(done)}
    assert (done.returncode, failures(rows(done))) == (0, {})
    assert {levels[check] for check in ("fixed calibration", "gripper", "push test")} == {"ok"}


def test_cases_1_14_and_15_a_real_cell_moves_only_once_it_is_sound(tmp_path, monkeypatch):
    file = write_cell(
        tmp_path,
        **STYLUS,
        **PATIENT,
        gripper={"port": 21432},
        wrist_camera="none",
    )
    draft = load_draft(str(file))
    monkeypatch.setattr(checkup, "SECONDS", 0.5)
    with open_lab(file, 32, best_effort=["wrench", "fixed"]) as lab:
        from forca_skills.ros.listener import GraphListener  # noqa: PLC0415

        def doctor():
            visit = Visit(lab.node, GraphListener(lab.node, draft.cell, 90), ("127.0.0.1", 21432))
            return failures(f._asdict() for f in checkup.check_cell(draft, visit, push=True))

        lab.inject(wrench_axes="base", wrench_label="tool0")
        assert "base's axes" in doctor()["push test"]
        outcome = lab.run(NUDGE)
        assert (outcome.status, outcome.bag, lab.asked) == ("fault", None, ["reset"])
        assert "doctor --push" in outcome.reason

        lab.inject(wrench_axes="sensor", wrench_label="")
        assert doctor() == {}
        assert lab.run(NUDGE).status == "completed"

        lab.inject(camera_turn={"fixed": [0.07, 0, 0]})
        outcome = lab.run(NUDGE)
        assert (outcome.status, outcome.bag) == ("fault", None)
        assert "calibrate hand-eye" in outcome.reason
