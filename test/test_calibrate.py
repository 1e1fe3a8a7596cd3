"""`forca calibrate`, against the twin's truth."""

import contextlib
import re
import threading

import numpy as np
import pytest
import yaml
from helpers import ROOT
from real_cells import write_cell

from benchmarks.calibrate import hand_eye_error, payload_error
from forca_cli.cell_file import load_cell
from forca_cli.commands import calibrate as command
from forca_cli.commissioning.by_hand import ask_person
from forca_cli.commissioning.draft import load_draft
from forca_cli.commissioning.lockstep import LockstepDrivers
from forca_cli.commissioning.procedures import Payload, Tip
from forca_cli.main import main
from forca_cli.options import prepare
from forca_core import vec
from forca_core.errors import BadInput, Halt
from forca_sim.world import World

EMPTY_CAMERA = {"position": None, "quaternion": None, "calibration_error": None}


@pytest.fixture(autouse=True)
def own_signals(monkeypatch):
    monkeypatch.setattr(command, "cancel_on_signals", threading.Event)


def test_case_2_a_tour_finds_the_payload_within_2_percent():
    assert payload_error(21) < 0.02


def test_a_tool_that_starts_level_is_tilted_too(tmp_path):
    setup = prepare("drawer")
    result = command.calibrate(
        Payload(setup.cell, None), setup.cell, setup.twin, tmp_path, manual=True
    )
    assert result.values["tools"]["gripper"]["mass"] == pytest.approx(1.2, rel=0.02)


@pytest.mark.parametrize(("camera", "manual"), [("fixed", False), ("wrist", True)])
def test_hand_eye_from_rendered_images_is_within_2_mm_and_a_third_of_a_degree(camera, manual):
    millimetres, degrees = hand_eye_error(camera, 22, manual=manual)
    assert millimetres < 2
    assert degrees < 0.3


def test_case_2_a_payload_that_trips_the_guard_is_found_by_hand_despite_drift(tmp_path):
    cell = load_cell("stand-in").model_copy(update={"kind": "twin"})

    def measure(manual, **faults):
        procedure = Payload(cell, (1.2, (0, 0, 0.07)))
        hidden = command.twin_for(procedure, 5).model_copy(update={"faults": faults})
        return command.calibrate(procedure, cell, hidden, tmp_path, manual=manual)

    # Zeroing takes at most 8 N for bias, so the error is hidden at first, as on a robot.
    with pytest.raises(Halt, match=r"hit something.*--by-hand"):
        measure(False, payload_error=2.0, wrench_offset=(0, 0, -19.6))
    result = measure(True, payload_error=2.0, wrench_drift=30.0)
    assert result.values["tools"]["gripper"]["mass"] == pytest.approx(3.2, rel=0.02)
    assert result.figures["residual"] < 0.1


def test_the_printed_lines_complete_a_file_that_is_left_as_it_was(tmp_path, capsys):
    (file := tmp_path / "cell.yaml").write_text(text := "kind: twin\nmounted: stylus\n")
    assert main(["calibrate", "tip", "--cell", str(file)]) == 0
    assert file.read_text() == text
    file.write_text(text + (printed := capsys.readouterr().out))
    assert re.search(r"residual: 0\.\d+ mm", printed)
    assert load_cell(str(file)).tool.length == pytest.approx(0.24, abs=0.001)


def test_a_person_is_refused_too_few_poses_and_can_undo_and_add(capsys):
    cell = load_cell("stand-in")
    with contextlib.closing(LockstepDrivers(World(cell, "board", {"place": "table"}, 0))) as twin:
        tip, R = cell.chain.frames(twin.listen(0.1).angles)[-1]

        def person():
            def pose(turn, slip=0.0):
                twin.place((vec.add(tip, (slip, 0, 0)), vec.compose(R, vec.from_rotvec(turn))))
                return ""

            yield from (pose((0, 0, angle)) for angle in (-0.6, -0.2, 0.2, 0.6))
            yield "done"
            yield pose((0.5, 0.3, 0), slip=0.02)
            yield " Undo"
            yield from (pose(turn) for turn in ((0.5, 0, 0), (0, 0.5, 0), (-0.4, -0.4, 0)))
            yield "done"

        result = ask_person(Tip(cell), cell, twin, person().__next__)
    assert "one axis only" in capsys.readouterr().err
    assert result.values["tools"]["gripper"]["length"] == pytest.approx(0.18, abs=0.0003)


def test_the_template_loads_without_what_calibration_measures(tmp_path):
    fields = yaml.safe_load((ROOT / "config" / "cells" / "real.yaml").read_text())
    fields |= {"drivers": "attach", "gripper": {"address": "127.0.0.1"}}
    fields["arm"] |= {"model": "ur5e", "kinematics": "nominal", "address": ""}
    (file := tmp_path / "lab.yaml").write_text(yaml.safe_dump(fields))
    with pytest.raises(BadInput, match=r"workspace\.low"):
        load_draft(str(file))
    fields["workspace"] = {"low": [-0.9, -0.9, 0], "high": [-0.3, -0.3, 0.5]}
    file.write_text(yaml.safe_dump(fields))
    assert load_draft(str(file)).unmeasured == ["payload", "tip", "camera", "wrist_camera"]
    with pytest.raises(BadInput, match="must state this"):
        load_cell(str(file))


def test_nothing_is_moved_by_a_file_with_empty_values(tmp_path, monkeypatch, capsys):
    asked = []

    def calibrate(*_, manual):
        asked.append(manual)
        raise BadInput("Enough.")

    monkeypatch.setattr(command, "calibrate", calibrate)
    for changes in ({}, {"camera": EMPTY_CAMERA}, {"tools": {"gripper": {"mass": None}}}):
        main(["calibrate", "payload", "--cell", str(write_cell(tmp_path, **changes))])
    assert asked == [False, True]
    assert "--pendant" in capsys.readouterr().err


def test_the_board_is_printed_at_its_true_size_and_over_nothing(tmp_path):
    arguments = ["calibrate", "board", "--pdf", str(file := tmp_path / "board.pdf")]
    assert main(arguments) == 0
    box = re.search(rb"MediaBox \[ 0 0 (\S+) (\S+) \]", pdf := file.read_bytes())
    assert np.array(box.groups(), float) / 72 * 25.4 == pytest.approx((195, 265), abs=0.1)
    assert (main([*arguments, "--square", "0.03"]), file.read_bytes()) == (2, pdf)
