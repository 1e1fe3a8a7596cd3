import math

import numpy as np
import pytest

from forca_skills.program.contact.following import Follower
from forca_skills.program.readings import Tick

OVER_THE_BELLY = """
    def run(robot):
        robot.observe()
        robot.move_to((TOP[0], TOP[1], robot.position[2]))
        robot.move_to((TOP[0], TOP[1], TOP[2] + 0.015))
        follower = Follower([TOP, (TOP[0], TOP[1] - 0.025, TOP[2]), (TOP[0], TOP[1] - 0.05, TOP[2] - 0.02)])
        for tick in robot.servo():
            if follower.step(tick):
                return {"normal": follower.normal, "axis": tick.pose.rotation[:, 2]}
"""


@pytest.mark.parametrize(("friction", "sway"), [(0.1, 0), (0.7, 0), (0.45, 0.01)])
def test_the_tool_turns_to_the_normal_whatever_the_friction(bench, friction, sway):
    cell = bench("wipe", seed=2, friction=friction, sway=sway)
    twin = cell.cell.twin
    vase = twin.data.geom("vase")
    mesh = twin.model.mesh_vert @ vase.xmat.reshape(3, 3).T + vase.xpos
    top = mesh[mesh[:, 2].argmax()].tolist()
    outcome = cell.run(f"    TOP = {top}{OVER_THE_BELLY}")
    assert outcome.status == "completed", outcome.reason
    true_normal = twin.data.geom("tangent").xmat.reshape(3, 3)[:, 2]
    assert true_normal[2] < math.cos(math.radians(30))
    for direction in (outcome.result["normal"], np.negative(outcome.result["axis"])):
        assert true_normal @ direction > math.cos(math.radians(14))
    assert cell.truth["peak_force"] < 11


def seconds_until_it_lifts(rise):
    """The tool presses at the path's end, on a surface whose upward speed is `rise(time)`."""
    follower, pressing = Follower([(0, 0, 0)]), {"quaternion": (1, 0, 0, 0), "force": (0, 0, -5)}
    for time in np.arange(0, 5, 0.01):
        state = pressing | {"time": time, "position": (0, 0, 0), "velocity": (0, 0, rise(time))}
        if follower.step(Tick(state, 0.0)) and time > 0.05:
            return time
    return math.inf


def test_it_waits_for_the_crest_of_a_slow_sway_but_not_for_foam_to_stop_sinking():
    assert seconds_until_it_lifts(lambda time: -0.0002) < 1
    # By 2 mm at 0.25 Hz: down first, through a trough at 0.8 s, and up to a crest at 2.8 s.
    swaying = seconds_until_it_lifts(lambda time: 0.003 * math.sin(math.pi / 2 * (time - 0.8)))
    assert swaying == pytest.approx(2.85, abs=0.1)


def test_with_nothing_to_land_on_it_stops(bench):
    outcome = bench("wipe").run("def run(robot): follow(robot, [robot.position])")
    assert outcome.status == "stopped"
    assert "no surface" in outcome.reason


@pytest.mark.parametrize(
    "arguments",
    [([],), ([(0, 0)],), ([(0, 0, math.nan)],), ([(0, 0, 0), (50, 0, 0)],), ([(0, 0, 0)], 0.5)],
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=r"path|force"):
        Follower(*arguments)
