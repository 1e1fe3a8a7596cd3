"""One contract for both storages. rosbag2's runs wherever it is installed."""

import importlib
import signal
import subprocess
import sys

import pytest
import yaml
from bags import Viewer, mcap_of, readable_times
from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader

from forca_agent.recording.storage.built_in import BuiltInStorage
from forca_agent.recording.storage.choice import installed_storage
from forca_cli.graph.interfaces import activate
from forca_core.state import Event
from forca_skills import topics, wire

KILLED = """
import importlib, os, pathlib, sys
from forca_agent.recording import writer
from forca_cli.options import prepare
from forca_core import vec
from forca_core.state import State
from forca_skills import topics, wire

folder, module, name, ticks = sys.argv[1:]
writer.installed_storage = lambda: getattr(importlib.import_module(module), name)
folder, joints = pathlib.Path(folder), (0.0,) * 6
bag = writer.BagWriter(folder / "bag", "", 0, prepare("surface", None, out=folder).cell)
for tick in range(int(ticks)):
    ns = tick * 2_000_000
    bag.write(topics.JOINTS, ns, wire.joint_state(ns, joints, joints))
    bag.write(topics.RAW_WRENCH, ns, wire.RAW_WRENCH.pack(ns, *joints))
    bag.state(ns, State(ns * 1e-9, joints, vec.ZERO, vec.IDENTITY, *[vec.ZERO] * 4, False))
os.kill(os.getpid(), 9)
"""


@pytest.fixture(params=["built_in", "rosbag2"])
def storage(request):
    if request.param == "built_in":
        return BuiltInStorage
    pytest.importorskip("rosbag2_py")
    activate()  # Puts forca_msgs in the ament index, as on the graph.
    return importlib.import_module("forca_agent.recording.storage.rosbag2").Rosbag2Storage


def rows():
    """Out of order, as the recorder's batches are, and with bytes that are not text."""
    return [
        (topics.SOURCE, 5000, wire.text("héllo")),
        (topics.WRENCH, 9000, wire.WRENCH.pack(9000, 1, 2, -3, 0, 0, 0)),
        (topics.JPEG, 3000, wire.compressed(3e-6, "jpeg", bytes(range(256)) * 1000)),
        (topics.EVENTS, 7000, wire.event(Event(7e-6, "note", "done", 4))),
        (topics.WRENCH, 8000, wire.WRENCH.pack(8000, 0, 0, -1, 0, 0, 0)),
    ]


@pytest.fixture
def bag(storage, tmp_path):
    opened = storage(folder := tmp_path / "new" / "bag")
    for row in rows():
        opened.write(*row)
        opened.flush()
    opened.close(3000, 9000)
    return folder


def test_a_bag_gives_back_every_byte_in_the_order_of_time(bag):
    with Reader(bag) as reader:
        read = [(ns, c.topic, c.msgtype, bytes(data)) for c, ns, data in reader.messages()]
        assert (reader.start_time, reader.message_count) == (3000, 5)
    assert read == sorted((ns, topic.recorded, topic.type, data) for topic, ns, data in rows())


def test_the_file_holds_its_definitions(bag):
    viewer = Viewer(bag, "/")
    assert viewer.at("/recorded/events", 9000).line == 4
    assert viewer.at("/recorded/wrench", 9000).wrench.force.z == -3


def test_the_metadata_tells_the_format_and_what_is_latched(bag):
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert metadata["custom_data"] == {"forca_format": "1"}
    with Reader(bag) as reader:
        offered = {c.topic: c.ext.offered_qos_profiles for c in reader.connections}
    assert offered["/recorded/program"][0].durability == QosDurability.TRANSIENT_LOCAL
    assert not offered["/recorded/wrench"]


def test_a_bag_is_never_overwritten(storage, bag):
    before = mcap_of(bag).read_bytes()
    with pytest.raises(OSError, match="exists"):
        storage(bag)
    assert mcap_of(bag).read_bytes() == before


def test_a_kill_loses_less_than_a_second(storage, tmp_path):
    arguments = [tmp_path, storage.__module__, storage.__name__, "1500"]
    assert subprocess.run([sys.executable, "-c", KILLED, *arguments]).returncode == -signal.SIGKILL
    assert 2.0 < max(readable_times(mcap_of(tmp_path / "bag").read_bytes())) < 3.0


def test_rosbag2_is_chosen_only_where_it_finds_the_definitions(storage, monkeypatch):
    choose = installed_storage.__wrapped__
    if storage is not BuiltInStorage:
        assert choose() is storage
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    assert choose() is BuiltInStorage


def test_rosbag2_reads_what_either_wrote(bag):
    rosbag2_py = pytest.importorskip("rosbag2_py")
    reader, read = rosbag2_py.SequentialReader(), []
    reader.open(rosbag2_py.StorageOptions(str(bag)), rosbag2_py.ConverterOptions("cdr", "cdr"))
    while reader.has_next():
        name, data, ns = reader.read_next()
        read.append((ns, name, data))
    assert read == sorted((ns, topic.recorded, data) for topic, ns, data in rows())
