import io

import pytest
from PIL import Image

from forca_agent.evidence.analysis import analyse
from forca_agent.evidence.contacts import contact_events
from forca_agent.evidence.properties import estimates
from forca_agent.evidence.report import gather
from forca_agent.recording.reader import read_bag

HOP = """
def run(robot):
    robot.probe((0, 0, -1), 0.07, force=4)
    for tick in robot.servo():
        if tick.time > 6:
            return {"x": tick.position[0]}
        if 2 < tick.time < 2.5:
            tick.command(velocity=(0, 0, 0.01))
        else:
            tick.command(velocity=(0.02, 0, 0), press=(0, 0, -6))
"""
# Grasps the handle where the library's program does, then pulls in its own way.
PULL = """
from library.drawer import run as open_drawer

def run(robot):
    open_drawer(robot)
    out = -robot.pose.rotation[:, 2]
    robot.move_by(-0.03 * out)
    robot.gripper.close(force={grip})
    start = robot.position
    for tick in robot.servo():
        if tick.force @ out > 20 or tick.time > 6:
            break
        tick.command(velocity=0.02 * out)
"""


def found(outcome):
    values = {}
    for estimate in estimates(read_bag(outcome.bag)):
        values.setdefault(estimate.name, estimate)
    return values


def kinds(outcome):
    return [(event.kind, event.line) for event in contact_events(read_bag(outcome.bag), 30)]


@pytest.mark.parametrize(("stiffness", "friction"), [(1500, 0.2), (8000, 0.35), (40_000, 0.5)])
def test_the_truth_lies_within_each_stated_error(bench, stiffness, friction):
    cell = bench("surface", stiffness=stiffness, friction=friction)
    measured = found(cell.run())
    truth = {"height": cell.truth["surface_height"], "stiffness": stiffness, "friction": friction}
    useful = {"height": 0.0005, "stiffness": 0.4 * stiffness, "friction": 0.1}
    for name, value in truth.items():
        assert abs(measured[name].value - value) < measured[name].error < useful[name], measured[
            name
        ]


@pytest.mark.parametrize(("thing", "mass"), [("cube", 0.0619), ("cylinder", 0.6636)])
def test_a_strike_reveals_the_mass_and_is_not_taken_for_a_touch(bench, thing, mass):
    estimate = found(outcome := bench("knock", object=thing).run())["mass"]
    assert {kind for kind, _ in kinds(outcome)} == ({"overload"} if mass > 0.5 else set())
    assert abs(estimate.value - mass) < estimate.error


def test_a_loss_is_tied_to_its_line_its_place_and_a_picture(bench):
    cell = bench("surface")
    first, second = cell.run(), cell.run(HOP)
    assert ("loss", 4) in kinds(second)
    assert {kind for kind, _ in kinds(first)} == {"touch", "release"}
    evidence = gather(second, first, cell.setup.cell, force=True)
    loss = next(line for line in evidence.text.splitlines() if " loss: " in line)
    assert "L4" in loss
    assert "at (0.5" in loss
    assert loss.endswith("]")
    assert "contact_loss: 0.0 -> 0." in evidence.text
    assert Image.open(io.BytesIO(evidence.images["close-ups of the tip"])).height == 300


def test_an_end_stop_is_found_and_a_plain_pull_has_none(bench):
    cell = bench("drawer", pull_force=9)
    outcome = cell.run(PULL.format(grip=35))
    assert [event for event in kinds(outcome) if event[0] in ("end stop", "slip")] == [
        ("end stop", 10)
    ]
    drag = found(outcome)["drag"]
    assert abs(drag.value - 9) < drag.error + 0.3


def test_a_slipping_grasp_is_found(bench):
    assert ("slip", 10) in kinds(bench("drawer", pull_force=14).run(PULL.format(grip=8)))


def test_an_overload_is_found(bench):
    outcome = bench("surface").run(
        "def run(robot):\n    for t in robot.servo(): t.command((0, 0, -0.02))"
    )
    assert ("overload", 2) in kinds(outcome)


def test_a_stall_is_found(bench):
    outcome = bench("surface").run("""
        def run(robot):
            robot.limit(speed=0.001)
            for tick in robot.servo():
                tick.command((0.05, 0, 0))
                if tick.time > 1:
                    break
    """)
    assert kinds(outcome) == [("stall", 4)]


def test_analysis_code_sees_the_data_and_plots_it_but_reaches_nothing_else(bench, tmp_path):
    outcome = bench("surface").run()
    code = "print(round(np.linalg.norm(r.force, axis=1).max(), 3), r.image(1e9).shape)\n"
    code += "plt.plot(r.time, r.force); plt.title('$F_z$'); plt.figure(); plt.imshow(r.image(0)); plt.colorbar()"
    text, figures = analyse(code, {3: outcome.bag}, force=True)
    assert text == f"{round(outcome.metrics.peak_force, 3)} (480, 848, 3)"
    assert [Image.open(io.BytesIO(figure)).format for figure in figures] == ["PNG", "PNG"]
    secret = outcome.bag.parent / "program.py"
    assert (
        "line 1: PermissionError"
        in analyse(f"open({str(secret)!r})", {1: outcome.bag}, force=True)[0]
    )
    assert "no attribute 'force'" in analyse("r.force", {1: outcome.bag}, force=False)[0]
    assert "too much" in analyse("while True: print('x' * 9999)", {1: outcome.bag}, force=True)[0]
