"""Our own runs: their analysis, their recovery, and their report in a real browser."""

import base64
import contextlib
import io
import json
import shutil
import threading

import numpy as np
import pytest
from helpers import DATA, needs_data
from PIL import Image
from playwright.sync_api import sync_playwright
from rosbags.rosbag2 import Reader

from forca_agent.evidence.contacts import contact_events
from forca_agent.recording.reader import Recording, read_bag
from forca_agent.recording.writer import BagWriter
from forca_agent.report import write_report
from forca_agent.run_folder import save_truth
from forca_cli.main import main
from forca_cli.options import prepare
from forca_cli.twin.host import LockstepHost
from forca_core.errors import BadInput
from forca_core.state import Event
from forca_skills import images, topics, wire

MARKUP = '</script><img id="planted" src="x" onerror="document.title=1">&amp;'
RAM = f"""def run(robot):
    robot.note({MARKUP!r})
    robot.probe((0, 0, -1), 0.07, speed=0.02)
    for tick in robot.servo():
        tick.command((0, 0, -0.01))
"""
PRESS = """def run(robot):
    robot.probe((0, 0, -1), 0.07, speed=0.02)
    for tick in robot.servo():
        tick.command(press=(0, 0, -12))
        if tick.time > 3:
            return {"height": tick.position[2]}
"""


def shade(level):
    return images.to_jpeg(np.full((48, 84, 3), level, np.uint8))


def write_views(folder, config, count):
    """Two cameras whose pictures brighten, and a question for each after 2.5 s."""
    bag = BagWriter(folder, "", 0, config)
    bag.event(Event(0.0, "begin", ""))
    for second in range(count):
        ns = second * 10**9
        bag.write(topics.WRENCH, ns, wire.WRENCH.pack(ns, *[0] * 6))
        bag.write(topics.TOOL_POSE, ns, wire.POSE.pack(ns, *[0] * 6, 1))
        for topic, level in ((topics.JPEG, 10 * second), (topics.WRIST_JPEG, 100 + 10 * second)):
            bag.write(topic, ns, wire.compressed(second, images.JPEG, shade(level % 256)))
        if second == 3:
            bag.event(Event(2.5, "view", f"wrist: Is it in? {MARKUP}"))
            bag.event(Event(2.5, "view", "fixed: Is it shut?"))
            bag.event(Event(2.5, "path", "[[0.123, 0, 0], [0, 0, 1]]"))
    bag.event(Event(count, "end", "completed"))
    bag.close()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run whose first rollout overloads, and whose second works and has a diagnostic."""
    folder = tmp_path_factory.mktemp("run")
    setup = prepare("surface", out=folder)
    with contextlib.closing(LockstepHost(setup)) as host:
        stage = host.stage(0)
        for number, source in enumerate((RAM, PRESS), 1):
            papers = {
                "diagnosis.txt": f"It rammed. {MARKUP}",
                "program.diff": f"--- before\n+++ after\n@@ -1 +1 @@\n-{MARKUP}\n+press",
            }
            changes = {
                "folder": folder / f"rollout-00{number}",
                "papers": papers if number > 1 else {},
            }
            stage.prepare()
            job = setup.assignment.job(source, "model").model_copy(update=changes)
            outcome = stage.run(job, lambda *_: None, threading.Event())
            save_truth(outcome, 0, host.truth(outcome.bag))
    check = folder / "rollout-002" / "diagnostic-1"
    write_views(check / "bag", setup.cell, 6)
    evidence = [{"part": "pressed", "source": "force", "finding": MARKUP}]
    for file, content in {
        check / "outcome.json": {"status": "completed", "author": "model"},
        check / "truth.json": {"undone": True},
        check.parent / "review.json": {"accepted": False, "comment": MARKUP},
        folder / "run.json": {
            "assignment": {"brief": {"name": "surface", "instruction": MARKUP}},
            "ending": {"status": "completed", "reason": MARKUP, "evidence": evidence},
        },
    }.items():
        file.write_text(json.dumps(content))
    (check / "diagnosis.txt").write_text("Whether it holds.")
    return folder


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(finished, tmp_path / "run")


def analyze(capsys, *arguments):
    assert main(["analyze", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def kill(rollout):
    """Leaves what a kill at 60% would have."""
    for name in ("outcome.json", "truth.json", "bag/metadata.yaml"):
        (rollout / name).unlink()
    file = rollout / "bag" / "rollout.mcap"
    file.write_bytes(data := file.read_bytes()[: file.stat().st_size * 6 // 10])
    return file, data


@pytest.mark.parametrize("part", ["", "bag", "bag/rollout.mcap"])
def test_a_bag_gives_the_figures_of_its_rollout(run, part, capsys):
    outcome = json.loads((run / "rollout-002" / "outcome.json").read_text())
    row = analyze(capsys, run / "rollout-002" / part)
    assert row["metrics"] == pytest.approx(outcome["metrics"], abs=0.002)
    assert row["metrics"]["excess_force"] > 0.5
    assert (row["status"], row["duration"]) == ("completed", pytest.approx(outcome["duration"]))
    assert (row["events"][0]["kind"], row["events"][0]["line"]) == ("touch", 2)


def test_a_bag_alone_tells_why_it_ended_and_exports_its_samples(run, capsys, tmp_path):
    bare = shutil.copy(run / "rollout-001" / "bag" / "rollout.mcap", tmp_path / "sent.mcap")
    row = analyze(capsys, bare, "--csv", "out.csv")
    assert (row["status"], row["reason"][:7]) == ("stopped", "line 4:")
    recording, table = read_bag(bare), np.loadtxt("out.csv", delimiter=",", skiprows=1)
    assert table[:, 1:4] == pytest.approx(recording.force, abs=1e-6)
    assert table[:, 7:10] == pytest.approx(recording.position, abs=1e-6)


def test_an_interrupted_rollout_is_listed_and_recovered_and_left_alone(run, capsys, tmp_path):
    whole = read_bag(run / "rollout-002" / "bag")
    file, data = kill(run / "rollout-002")
    listed = analyze(capsys, run)["rollouts"]
    assert [rollout["status"] for rollout in listed] == ["stopped", "interrupted"]
    assert 1 < listed[1]["duration"] < whole.time[-1]
    assert main(["recover", str(run / "rollout-002")]) == 0
    recovered = read_bag(tmp_path / "rollout-002-recovered")
    assert np.array_equal(recovered.force, whole.force[: len(recovered.force)])
    assert not recovered.flaws
    with Reader(tmp_path / "rollout-002-recovered") as bag:
        assert bag.topics[topics.WRENCH.recorded].msgcount >= len(recovered.time) > 500
        assert bag.topics["/tf_static"].connections[0].ext.offered_qos_profiles
        assert len(list(bag.messages())) == bag.message_count
    assert main(["recover", str(run / "rollout-002")]) == 2
    assert (tmp_path / "rollout-002-recovered" / "metadata.yaml").exists()
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], data)


def test_a_finished_rollout_whose_bag_was_cut_is_listed_as_interrupted(run, capsys):
    file = run / "rollout-002" / "bag" / "rollout.mcap"
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    for row in (analyze(capsys, run)["rollouts"][1], analyze(capsys, file)):
        assert (row["status"], row["reason"].split()[-1]) == ("interrupted", "completed")


def test_a_tool_that_bobs_on_a_surface_does_not_slip():
    time = np.arange(0, 3, 0.002)
    position = np.column_stack([0.008 * time, 0 * time, 0.001 * np.sin(12 * time)])
    force, unused = np.tile((1.0, 0, -6), (len(time), 1)), np.zeros((0, 10))
    recording = Recording(time, force, force, position, unused, [], [], [], None, [], unused)
    assert contact_events(recording, 30) == []


def test_a_bag_may_be_cut_or_damaged_anywhere(run):
    file = run / "rollout-001" / "bag" / "rollout.mcap"
    data, whole = file.read_bytes(), read_bag(file)
    counts = []
    for size in [0, 5, 8, 20, *np.linspace(100, len(data) - 50, 12).astype(int)]:
        file.write_bytes(data[:size])
        cut = read_bag(file)
        assert cut.flaws
        assert np.array_equal(cut.position, whole.position[: len(cut.force)])
        counts.append(len(cut.time))
    assert (counts, counts[-1]) == (sorted(counts), len(whole.time))
    middle = len(data) // 2
    file.write_bytes(data[:middle] + bytes(len(data) - middle))
    assert 0 < len(read_bag(file).time) < len(whole.time)


@needs_data
@pytest.mark.parametrize(("name", "count"), [("mcap/multiple_files", 3177), ("sqlite3/talker", 20)])
def test_real_bags_are_recovered_whole(name, count, tmp_path):
    assert main(["recover", str(DATA / "rosbag2-bags" / name), "--out", str(tmp_path / "new")]) == 0
    with Reader(tmp_path / "new") as bag:
        assert len(list(bag.messages())) == bag.message_count == count
        assert all(connection.msgdef.data for connection in bag.connections)


def test_thinning_keeps_the_span_and_the_pictures_that_were_asked_for(tmp_path):
    write_views(tmp_path / "bag", prepare("surface").cell, 200)
    times = [time for time, _ in read_bag(tmp_path / "bag", most_images=20).wrist_images]
    assert len(times) <= 22
    assert {0, 3, 199} <= set(times)
    assert np.diff(times).max() < 50


def test_any_part_of_a_run_may_be_missing_or_broken(run):
    kill(run / "rollout-002")
    (run / "rollout-001" / "bag" / "rollout.mcap").write_text("not a bag")
    (run / "rollout-001" / "outcome.json").write_text('{"status": ')
    (run / "run.json").write_text("[]")
    (run / "rollout-003" / "bag").mkdir(parents=True)
    page = write_report(run).read_text()
    for told in ("neither an MCAP", "outcome.json cannot be read", "is cut off", "forca recover"):
        assert told in page
    (empty := run.parent / "empty").mkdir()
    assert "Nothing was rolled out" in write_report(empty).read_text()


def test_a_report_is_renewed_but_a_persons_own_file_stays(run, capsys):
    assert (
        analyze(capsys, run)["report"] == analyze(capsys, run)["report"] == str(run / "report.html")
    )
    (run / "report.html").write_text("mine")
    with pytest.raises(BadInput, match="not written by forca"):
        write_report(run)
    assert analyze(capsys, run)["report"].startswith("runs/")
    assert (run / "report.html").read_text() == "mine"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a file. The page must neither complain nor ask for anything else."""
    page, trouble = browser.new_page(offline=True, viewport={"width": 1300, "height": 1000}), []
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))
    yield lambda file: page.goto(file.absolute().as_uri()) and page
    page.close()
    assert trouble == []


def test_the_cursor_moves_the_frame_and_the_programs_line(run, visit):
    page = visit(write_report(run))
    page.click("nav a >> nth=0")
    sheet = page.locator("#sheet-1")
    assert "line 4" in sheet.locator(".reason").inner_text()
    assert "It rammed." in sheet.locator(".said").inner_text()
    line, frame = sheet.locator(".program .current"), sheet.locator("[data-camera=fixed] img")
    assert "robot.servo()" in line.inner_text()
    assert float(sheet.locator(".series.load output").inner_text().split()[0]) > 20
    at_the_stop = frame.get_attribute("src")
    sheet.locator(".plot").hover(position={"x": 200, "y": 80})
    assert "robot.probe" in line.inner_text()
    assert frame.get_attribute("src") != at_the_stop
    assert frame.evaluate("image => image.decode().then(() => image.naturalWidth)") > 400
    assert float(sheet.locator(".series.load output").inner_text().split()[0]) < 1.5
    sheet.locator(".plot").press("End")
    assert "robot.servo()" in line.inner_text()
    sheet.locator("[data-kind=touch]").first.click()
    assert "robot.probe" in line.inner_text()


def test_a_page_shows_every_paper_and_text_stays_text(run, visit):
    page = visit(write_report(run))
    assert page.locator("#planted").count() == 0
    for part in ("#outcome", "#evidence", ".instruction", ".removed", ".change p", ".views"):
        assert MARKUP in page.locator(part).inner_text(), part
    assert MARKUP in page.locator("#sheet-1 .program").text_content()
    assert "a person rejected it" in page.locator("#sheet-2").inner_text()
    assert "The twin's truth" in page.locator("#sheet-2 .truth").first.inner_text()
    diagnostic = page.locator(".diagnostic").inner_text()
    assert "Whether it holds." in diagnostic
    assert "the twin: it undid the result" in diagnostic
    assert "no outcome" not in diagnostic
    assert "0.123" not in diagnostic
    sources = [image.get_attribute("src") for image in page.locator(".views img").all()]
    pictures = [Image.open(io.BytesIO(base64.b64decode(s.partition(",")[2]))) for s in sources]
    assert [np.mean(picture) for picture in pictures] == pytest.approx([130, 30], abs=2)


def test_two_rollouts_share_one_plot(run, visit, capsys, tmp_path):
    row = analyze(capsys, run / "rollout-001", run / "rollout-002")
    assert row["change"]["peak_force"] < -10
    page = visit(tmp_path / row["report"])
    assert page.locator("#comparison .plot path").count() == 2
    assert "press=(0, 0, -12)" in " ".join(page.locator("#comparison .added").all_inner_texts())
