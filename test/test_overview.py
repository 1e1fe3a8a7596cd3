"""What is done ahead of a rollout, so that it starts at once."""

import errno
import subprocess
import sys
from unittest import mock

import psutil
import pytest

from forca_agent.overview import FRESH_SECONDS
from forca_agent.recording.reader import read_bag
from forca_agent.run_folder import read_outcome
from forca_agent.sandbox.spares import Spares
from forca_core.goals import Grip

RISE = "def run(robot): robot.move_by((0, 0, 0.01))"


def age_of_first_picture(outcome):
    return -read_bag(outcome.bag).images[0][0]


def test_a_bag_begins_with_the_look_that_its_program_was_given(bench):
    cell = bench("surface")
    cell.stage.prepare()
    cell.cell.wait(1.0)
    recording = read_bag(cell.run(RISE, reset=False).bag)
    assert recording.images[0][0] == pytest.approx(-1.3, abs=0.05)
    assert recording.intrinsics


@pytest.mark.parametrize("change", ["time", "fingers", "rollout"])
def test_a_look_is_taken_again_after_a_change(bench, change):
    cell = bench("pick-place")
    cell.stage.prepare()
    if change == "time":
        cell.cell.wait(FRESH_SECONDS)
    elif change == "fingers":
        cell.cell.grip(Grip(width=cell.cell.fingers().width - 0.01, force=10, speed=0.1))
    else:
        cell.run("def run(robot): robot.wait(0.5)", reset=False)
    assert age_of_first_picture(cell.run(RISE, reset=False)) < 0.35


def test_a_spare_that_has_died_is_passed_over_and_none_is_left_behind():
    before, spares = set(psutil.Process().children()), Spares()
    spares.restock()
    for child in set(psutil.Process().children()) - before:
        child.kill()
        while child.status() != psutil.STATUS_ZOMBIE:
            pass
    with spares.take() as sandbox:
        sandbox.wait_until_confined(cpu_seconds=5)
    spares.restock()
    spares.close()
    assert set(psutil.Process().children()) <= before


def test_a_rollout_keeps_its_outcome_when_no_next_sandbox_can_start(bench, monkeypatch):
    def fill_the_disk(phase, _):
        if phase == "rollout":
            full = mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
            monkeypatch.setattr("tempfile.TemporaryFile", full)

    outcome = bench("surface").run(RISE, progress=fill_the_disk)
    assert read_outcome(outcome.bag.parent).status == "completed"


def test_a_program_is_held_to_its_processor_time_or_to_the_shells_own_limit():
    script = """
import resource, psutil
from forca_agent.sandbox.process import Sandbox
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for seconds in (7, 100):
    with Sandbox() as sandbox:
        sandbox.wait_until_confined(seconds)
        print(*psutil.Process().children()[0].rlimit(resource.RLIMIT_CPU))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["7", "7", "60", "60"]
