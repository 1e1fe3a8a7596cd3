"""What a kill, a full disk or many rollouts leave behind."""

import contextlib
import gc
import mmap
import os
import resource
import weakref

import foxglove.channel
import numpy as np
import pytest
from helpers import call
from test_agent import converse

from forca_agent.model.conversation import Message
from forca_agent.model.transcript import Transcript
from forca_agent.recording.bag_files import read_messages
from forca_agent.recording.reader import read_bag
from forca_agent.recording.writer import BagWriter
from forca_agent.run_folder import write_whole
from forca_cli.graph.plan import ENTRY, Process
from forca_cli.graph.shared_memory import sweep
from forca_cli.graph.supervisor import Supervisor
from forca_cli.main import main
from forca_cli.options import prepare
from forca_core import vec
from forca_core.errors import Halt
from forca_skills import images, wire

PRESSING = "def run(robot):\n    for tick in robot.servo(): tick.command(press=(0, 0, -6))"


@contextlib.contextmanager
def files_of_at_most(size):
    """A write past it fails as on a full disk, and this needs no mount."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_bag_that_cannot_grow_stops_the_rollout_and_the_run_can_go_on(bench, model, tmp_path):
    cell = bench("surface")
    model(call("run_program", source=PRESSING), call("finish", success=False, summary="Enough."))
    with files_of_at_most(1_500_000):
        ending = converse(cell, tmp_path)
    assert ending.status == "fault"
    assert "The bag cannot be written" in ending.reason
    recording = read_bag(tmp_path / "rollout-001" / "bag")
    assert recording.source == PRESSING
    assert recording.load[-1] > 4
    assert cell.cell.sense().time < recording.time[-1] + 5
    assert vec.norm(cell.cell.sense().force) < 1.5

    with files_of_at_most(5000):  # The record fits, and the transcript does not.
        assert "File too large" in converse(cell, tmp_path).reason
    assert converse(cell, tmp_path).reason.startswith("Enough.")


def test_a_bag_that_cannot_begin_is_a_fault_before_anything_moves(tmp_path):
    config = prepare("surface").cell
    with files_of_at_most(20), pytest.raises(Halt, match="cannot be written") as raised:
        BagWriter(tmp_path / "bag", "", 0, config)
    assert raised.value.status == "fault"


def test_a_bag_reads_while_it_grows(tmp_path):
    bag, read = BagWriter(tmp_path / "bag", "the program", 0, prepare("surface").cell), []

    def grow(_, data):
        read.append(data)
        bag.close()

    flaws = read_messages(tmp_path / "bag", lambda channel: grow)
    assert (read, flaws) == ([wire.text("the program")], ["rollout.mcap is cut off."])


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    write_whole(file := tmp_path / "run.json", "old")
    with files_of_at_most(10), pytest.raises(OSError, match=r"run\.json"):
        write_whole(file, "new" * 10)
    assert [(f, f.read_text()) for f in tmp_path.iterdir()] == [(file, "old")]


def test_showing_a_picture_again_cannot_damage_it(tmp_path):
    picture = images.to_jpeg(np.zeros((64, 64, 3), np.uint8))
    (transcript := Transcript(tmp_path)).add(message := Message("user", "", [picture]))
    with files_of_at_most(10), pytest.raises(OSError, match="too large"):
        transcript.add(message)
    assert Transcript(tmp_path).messages == [message]


def test_a_command_that_cannot_write_says_where(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(gc, "set_threshold", lambda *_: None)
    with files_of_at_most(10):
        assert main(["run", "surface", "--fast", "--out", str(tmp_path)]) == 1
    assert capsys.readouterr().err.endswith("setup.json.\n")


def test_a_closed_bag_is_freed_without_the_collector(tmp_path):
    bag = BagWriter(tmp_path / "bag", "", 0, prepare("surface").cell)
    display, channels = weakref.ref(bag._display), foxglove.channel._channels_by_id
    gc.disable()
    try:
        bag.close()
        del bag
        assert display() is None
        assert not channels
    finally:
        gc.enable()


def test_lockstep_frees_earlier_trials_without_the_automatic_collector(bench, monkeypatch):
    monkeypatch.setattr("forca_cli.twin.host.COLLECT_EVERY", 1)
    host = bench("surface")._host
    gc.disable()
    try:
        host.stage(1)
        host.cell.cycle, earlier = host.cell, weakref.ref(host.cell)
        host.stage(2)
        host.stage(3)
        assert earlier() is None
    finally:
        gc.enable()


def test_only_shared_memory_that_nobody_uses_is_swept(tmp_path):
    dead = ["fastrtps_00000000000000aa", "fastrtps_00000000000000aa_el", "fastrtps_port1"]
    kept = ["fastrtps_00000000000000bb", "fastrtps_00000000000000bb_el", "fastrtps_port2"]
    dead += ["sem.fastrtps_port1_mutex"]
    kept += ["sem.fastrtps_port2_mutex", "fastrtps_notes", "other"]
    for name in dead + kept:
        (tmp_path / name).write_bytes(bytes(8))
    with (tmp_path / kept[1]).open(), (tmp_path / kept[2]).open("r+b") as port:
        mapped = mmap.mmap(port.fileno(), 8)
        port.close()
        with mapped:
            sweep(tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == set(kept)


@pytest.mark.parametrize("orphaned", [False, True])
def test_a_node_whose_command_died_while_it_started_does_not_live_on(tmp_path, orphaned):
    started = tmp_path / "started"
    argv = [*ENTRY, "--", "touch", str(started)]
    if orphaned:  # Its parent is then another than the one that started it.
        argv = ["sh", "-c", '"$@"; true', "sh", *argv]
    with Supervisor([Process("node", argv, os.environ)]) as supervisor:
        assert supervisor.over.wait(120)
    assert started.exists() != orphaned
