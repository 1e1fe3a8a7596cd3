"""`forca analyze` on other people's recordings."""

import contextlib
import json
import shutil
import sqlite3

import numpy as np
import pytest
from helpers import DATA, needs_data
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from forca_agent.analyze.findings import examine
from forca_agent.analyze.log import Choices
from forca_cli.main import main
from forca_core.errors import BadInput
from forca_skills import wire

STAMPED = "geometry_msgs/msg/WrenchStamped"
TIME = np.arange(400) / 100
# Presses with 6 N, lifts off for half a second, and presses again with 12 N.
PRESS = 6.0 * ((TIME >= 1) & (TIME < 2)) + 12.0 * ((TIME >= 2.5) & (TIME < 3))
FORCE = (np.random.default_rng(0).normal(0, 0.1, (400, 3)) + np.outer(PRESS, (0, 0, -1))).round(3)
PEAK = np.linalg.norm(FORCE, axis=1).max()


def table(head="time,fx,fy,fz", time=TIME, force=FORCE):
    return "".join(
        [f"{head}\n", *(f"{t},{x},{y},{z}\n" for t, (x, y, z) in zip(time, force, strict=True))]
    )


CLEAN = table()


@pytest.fixture
def analyze(capsys, tmp_path, monkeypatch):
    """The one row that it prints, or its message if it refuses."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["analyze", *map(str, arguments), "--json"])
        out, error = capsys.readouterr()
        assert (status, len(out.splitlines())) in ((0, 1), (2, 0))
        return error if status else json.loads(out)

    return run


def read(tmp_path, content, **choices):
    file = tmp_path / "log.csv"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return examine(file, Choices(**choices))


def times(findings, kind):
    return [event.time for event in findings.contacts if event.kind == kind]


def assert_is_the_press(findings):
    assert findings.metrics.peak_force == pytest.approx(PEAK)
    assert findings.metrics.contact_loss == pytest.approx(0.25, abs=0.01)
    assert findings.metrics.excess_force == pytest.approx(0.25, abs=0.01)
    assert times(findings, "touch") == pytest.approx([1, 2.5], abs=0.011)
    assert times(findings, "release") == pytest.approx([2, 3], abs=0.011)


VARIANTS = {
    "clean": CLEAN,
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "german": ("Meßreihe 3;;;\n\n" + CLEAN.replace(",", ";").replace(".", ",")).encode("cp1252"),
    "spaces with units": table("t (s),Fx (N),Fy (N),Fz (N)").replace(",", "  "),
    "a title that names forces": "Logged: fx, fy, fz\n" + CLEAN,
    "empty rows": CLEAN.replace("\n1.5,", "\n\n,,,\n1.5,") + "\n,,,\n",
    "upper case": CLEAN.upper(),
    "a row of units": table("Time,Force X,Force Y,Force Z\nms,kN,kN,kN", TIME * 1000, FORCE / 1000),
    "only the time's unit": table("Time,Fx,Fy,Fz\nms,-,-,-", TIME * 1000),
    "microseconds": table("Time [µs],Fx,Fy,Fz", TIME * 1e6),
    "microseconds from windows": table("Time_µs,Fx,Fy,Fz", TIME * 1e6).encode("cp1252"),
    "rostopic": table(
        "%time,field.wrench.force.x,field.wrench.force.y,field.wrench.force.z",
        1_700_000_000_000_000_000 + np.arange(400) * 10_000_000,
    ),
    "dates": table(time=[f"2024-03-01T10:00:{t:06.3f}Z" for t in TIME]),
    "newest first": table(time=TIME[::-1], force=FORCE[::-1]),
    "gaps": CLEAN.replace("\n1.5,", "\n1.495,NaN,#DIV/0!,\n1.5,"),
    "a footer": CLEAN + "Total,99,99,99\n",
    "cut short": CLEAN + "4.0,0.1",
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_as_people_save_it_gives_the_clean_result(name, tmp_path):
    assert_is_the_press(read(tmp_path, VARIANTS[name]))


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (table(time=TIME * 1000), "steps of 10.*--time-unit", {"time_unit": "ms"}),
        (table("time,a,b,c"), "--columns.*2 a; 3 b; 4 c", {"columns": ["A", "b", "4"]}),
        (table("sample,fx,fy,fz"), "--time.*--rate", {"rate": 100}),
        (CLEAN.partition("\n")[2], "no headings", {"columns": "234", "time": "1"}),
        (table(time=TIME // 1), "too coarse", {"rate": 100}),
        (
            CLEAN.replace("\n", ",0,0,0\n").replace("fz,0,0,0", "fz,left_fx,left_fy,left_fz"),
            "several forces.*fx,fy,fz; left_fx",
            {"columns": ["fx", "fy", "fz"]},
        ),
        (CLEAN.replace(".", ","), "line 2 has 8 cells under 4", None),
        (CLEAN.replace("\n1.5,", "\n1.495,oops,0,0\n1.5,"), "line 152 has 'oops' under fx", None),
        (CLEAN + '4,"1,234",0,0\n', "decimal mark.*'1,234' in line 402", None),
        (CLEAN + CLEAN, "goes back.*line 403", None),
        (table("time,Fx (counts),Fy (counts),Fz (counts)"), "is in 'counts'", None),
        ("time,fx,fy,fz\n", "no row with a force", None),
        (table("elapsed time,fx,fy,fz,note").replace(",", " "), "4 cells under 6", None),
        (CLEAN.replace("\n", ",\n").replace(",\n1.5,", ',"a note\n1.5,'), "quotation mark", None),
        ("", "empty", None),
        (b"PK\3\4" + bytes(range(256)) * 9, "neither a bag nor text", None),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_an_unclear_table_is_refused_with_its_cause_and_a_remedy_that_works(
    content, message, remedy, tmp_path
):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, content)
    if remedy:
        assert_is_the_press(read(tmp_path, content, **remedy))


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*',;\t "#\n\n\r', "1", "0.5", "-2,5", "nan", "1e999", "x", "fx"])))
def test_no_table_crashes_the_reader(tmp_path_factory, pieces):
    for head in ("", "time,fx,fy,fz\n", "t fx fy fz\n0 1 2 3\n"):
        try:
            findings = read(tmp_path_factory.getbasetemp(), head + "".join(pieces))
        except BadInput:
            continue
        json.dumps(findings.summary(), allow_nan=False)


def test_an_offset_moves_the_peak_but_not_the_contacts(tmp_path):
    biased = table(force=FORCE + np.array((3, 0, 20)))
    findings = read(tmp_path, biased)
    assert findings.metrics.peak_force == pytest.approx(20.5, abs=0.3)
    assert times(findings, "touch") == pytest.approx([1, 2.5])
    assert times(read(tmp_path, biased, zero="none"), "touch") == [0]
    assert times(read(tmp_path, biased, zero=1.5), "release")[0] == pytest.approx(1)


def test_a_log_that_starts_and_ends_in_contact_finds_its_zero_between(tmp_path):
    findings = read(tmp_path, table(time=TIME[110:290], force=FORCE[110:290]))
    assert times(findings, "loss") == pytest.approx([0.9])


def test_a_short_tap_is_a_touch_and_noise_is_none(tmp_path):
    force = np.random.default_rng(1).normal(0, 0.5, (400, 3))
    assert read(tmp_path, table(force=force)).contacts == []
    force[200, 0] += 8
    assert times(read(tmp_path, table(force=force)), "touch") == [2]


def write_bag(folder, scales, storage=StoragePlugin.MCAP, compression=CompressionMode.NONE):
    """Received in bursts of ten, as a recorder does."""
    writer = Writer(folder, version=9, storage_plugin=storage)
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer as bag:
        for topic, scale in scales.items():
            connection = bag.add_connection(topic, STAMPED, typestore=wire.typestore())
            for index, force in enumerate(FORCE * scale):
                data = wire.RAW_WRENCH.pack(10**18 + index * 10**7, *force, 0, 0, 1)
                bag.write(connection, 10**18 + index // 10 * 10**8, data)
    return folder


@pytest.mark.parametrize("storage", list(StoragePlugin))
@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
def test_someone_elses_bag_gives_what_the_table_does(storage, compression, tmp_path):
    bag = write_bag(tmp_path / "bag", {"/ft": 1}, storage, CompressionMode[compression])
    bag = bag.rename(tmp_path / "a bag #1?")
    before = {file: file.read_bytes() for file in bag.iterdir()}
    assert_is_the_press(examine(bag, Choices()))
    assert_is_the_press(examine(next(bag.glob("bag*")), Choices()))
    assert {file: file.read_bytes() for file in bag.iterdir()} == before


def test_several_wrenches_are_listed_and_one_can_be_chosen(analyze, tmp_path):
    bag = write_bag(tmp_path / "bag", {"/left": 1, "/right": 2})
    assert "--topic: /left (400 messages); /right (400 messages)" in analyze(bag)
    assert analyze(bag, "--topic", "right")["metrics"]["peak_force"] == pytest.approx(2 * PEAK)
    assert "Its wrenches: /left; /right" in analyze(bag, "--topic", "/other")


def test_a_wrench_inside_a_labs_own_message_is_found(tmp_path):
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg("bool ok\ngeometry_msgs/Wrench tool", name := "lab/msg/Arm"))
    vector, wrench = (store.types[f"geometry_msgs/msg/{kind}"] for kind in ("Vector3", "Wrench"))
    with Writer(tmp_path / "bag", version=9) as bag:
        connection = bag.add_connection("/arm", name, typestore=store)
        for index, force in enumerate(FORCE):
            message = store.types[name](True, wrench(vector(*force), vector(0, 0, 0)))
            bag.write(connection, index * 10**7, store.serialize_cdr(message, name))
    assert_is_the_press(examine(tmp_path / "bag", Choices()))


def test_what_a_killed_recorder_left_in_sqlites_journal_is_read(tmp_path):
    live = next(write_bag(tmp_path / "live", {"/ft": 1}, StoragePlugin.SQLITE3).glob("*.db3"))
    database = sqlite3.connect(live, isolation_level=None)
    rows = database.execute("SELECT * FROM messages").fetchall()
    database.executescript("DELETE FROM messages; PRAGMA journal_mode = WAL; BEGIN")
    database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
    database.execute("COMMIT")
    killed = shutil.copytree(live.parent, tmp_path / "killed")
    database.close()
    before = {file: file.read_bytes() for file in killed.iterdir()}
    assert_is_the_press(examine(killed, Choices()))
    assert {file: file.read_bytes() for file in killed.iterdir()} == before


@pytest.mark.parametrize("storage", list(StoragePlugin))
def test_a_bag_cut_in_its_only_chunk_gives_its_first_part(storage, tmp_path):
    file = next(write_bag(tmp_path / "bag", {"/ft": 1}, storage).glob("bag*"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    findings = examine(file, Choices())
    assert findings.log.interrupted
    assert times(findings, "touch")[0] == pytest.approx(1)


def test_damaged_tables_cost_the_qos_or_give_a_message(tmp_path):
    file = next(write_bag(tmp_path / "bag", {"/ft": 1}, StoragePlugin.SQLITE3).glob("*.db3"))
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("UPDATE topics SET offered_qos_profiles = '- {history: ['")
        assert main(["recover", str(file), "--out", str(tmp_path / "new")]) == 0
        assert_is_the_press(examine(tmp_path / "new", Choices()))
        database.execute("ALTER TABLE topics RENAME COLUMN type TO kind")
    with pytest.raises(BadInput, match="does not have rosbag2's tables"):
        examine(file, Choices())


def test_an_export_reads_back_and_nothing_is_overwritten_unasked(analyze, tmp_path):
    (log := tmp_path / "log.csv").write_text(CLEAN)
    (mine := tmp_path / "mine.csv").write_text("mine")
    for option in ("--csv", "--report"):
        assert "--overwrite" in analyze(log, option, mine)
        assert "never writes over" in analyze(log, option, "log.csv", "--overwrite")
    assert (mine.read_text(), log.read_text()) == ("mine", CLEAN)
    first, second = analyze(log, "--csv", mine, "--overwrite"), analyze(mine)
    assert (first["metrics"], first["events"]) == (second["metrics"], second["events"])
    assert first["report"] != second["report"]


def test_nothing_is_written_beside_a_read_only_log(analyze, tmp_path, monkeypatch):
    (folder := tmp_path / "archive").mkdir()
    (folder / "log.csv").write_text(CLEAN)
    (folder / "log.csv").chmod(0o444)
    monkeypatch.chdir(folder)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert analyze("log.csv")["report"].startswith(str(tmp_path / "forca-"))
    assert [file.name for file in folder.iterdir()] == ["log.csv"]


def test_two_recordings_are_compared(analyze, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    (tmp_path / "b.csv").write_text(table(force=FORCE / 2))
    change = analyze("a.csv", "b.csv")["change"]
    assert change["peak_force"] == pytest.approx(-PEAK / 2)
    assert change["excess_force"] == pytest.approx(-0.25, abs=0.01)


def apple(name):
    return examine(DATA / "pickapp-wrench" / f"real_apple_pick_{name}_wrench.csv", Choices())


@needs_data
@pytest.mark.parametrize(
    ("name", "rows", "peak", "at", "let_go"),
    [
        ("16_pick", 1448, 13.97, 1.550, [1.61]),
        ("30_pick", 2296, 27.84, 1.980, [2.01]),
        ("33_pick", 1659, 36.26, 1.746, [2.15]),
        ("9_pick", 2776, 10.49, 3.112, [3.27]),
        ("62_pick", 1552, 1.07, 1.136, []),
        ("16_grasp", 1062, 3.41, 0.680, []),
    ],
)
def test_real_apple_picks(name, rows, peak, at, let_go):
    findings = apple(name)
    assert len(findings.log.time) == rows
    assert (findings.metrics.peak_force, findings.peak_time) == pytest.approx((peak, at), abs=0.005)
    assert len(times(findings, "touch")) == len(let_go)
    assert times(findings, "drop") == pytest.approx(let_go, abs=0.02)
    assert times(findings, "release") == pytest.approx(let_go, abs=0.1)
    assert len(times(findings, "overload")) == (peak > 30)
    assert (0 in times(findings, "touch")) == (name == "9_pick")


@needs_data
@pytest.mark.parametrize(
    ("name", "seconds", "mean"),
    [("upright", 25.5, (0.482, -0.019, -0.228)), ("tool-down", 0.072, (-0.143, -0.398, -0.494))],
)
def test_real_arms_that_stand_still(name, seconds, mean):
    findings = examine(DATA / "ur5e-rtde" / name / "robot_data.csv", Choices())
    assert findings.log.force.mean(axis=0) == pytest.approx(mean, abs=0.001)
    assert (findings.duration, findings.contacts) == (pytest.approx(seconds), [])


@needs_data
@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("mcap/talker", "20 messages"),
        ("sqlite3/talker", "10 on /topic"),
        ("mcap/cdr_test", "4 on /array_topic"),
        ("sqlite3/cdr_test", "7 messages"),
        ("mcap/multiple_files", "3177 on /chatter"),
        ("sqlite3/empty_bag", "has 0 messages"),
    ],
)
def test_real_bags_without_a_wrench_say_what_they_hold(name, told, analyze):
    message = analyze(DATA / "rosbag2-bags" / name)
    assert "no readable wrench" in message
    assert told in message
