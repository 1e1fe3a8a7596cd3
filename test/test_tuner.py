import numpy as np
import pytest
from helpers import forca, rows
from hypothesis import given
from hypothesis import strategies as st

from forca_agent.tuning import propose, skeleton, tunables, with_values

TWO = 'é = "é"; A = tunable("a", -1, -2, 2)\r\nB = tunable(name="b", low=0, high=1,\n value=.9)  # .9\n'
DEPTH = """
DEPTH = tunable("depth", 0.0005, 0.0002, 0.004)

def run(robot):
    top = robot.probe((0, 0, -1), 0.06, force=2, speed=0.02).position
    robot.move_to(top - (0, 0, DEPTH), max_force=28)
    robot.score(-abs(-robot.force[2] - 10))
"""


@given(st.floats(-5, 5), st.floats(-5, 5))
def test_only_the_values_change_and_they_stay_in_range(a, b):
    changed = with_values(TWO, (a, b))
    assert [t.value for t in tunables(changed)] == pytest.approx(
        [np.clip(a, -2, 2), np.clip(b, 0, 1)], abs=1e-3
    )
    assert skeleton(changed) == skeleton(TWO)
    assert changed.endswith("  # .9\n")


@pytest.mark.parametrize("seed", range(5))
def test_it_nears_the_top_of_a_noisy_hill_in_twelve_tries(seed):
    rng = np.random.default_rng(seed)
    top, source, tried, misses = rng.uniform((-1, 0.3), (1, 0.8)), TWO, [], []
    for _ in range(12):
        misses.append(np.linalg.norm(([t.value for t in tunables(source)] - top) / (4, 1)))
        tried.append((source, -misses[-1] + rng.normal(0, 0.01)))
        source = propose(TWO, tried)
    assert min(misses) < 0.08


def test_it_tunes_a_program_with_no_model(tmp_path):
    (tmp_path / "p.py").write_text(DEPTH)
    options = ("--tune", "p.py", "--max-rollouts", 6, "--set", "stiffness=5000")
    process = forca("run", "surface", "--fast", "--json", *options, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert [row["author"] for row in rows(process)] == ["tuner"] * 6
    assert rows(process)[0]["score"] < -7
    (best,) = tunables(next(tmp_path.glob("runs/*/best.py")).read_text())
    assert best.value == pytest.approx(10 / 5000 + 10 / 75e3, abs=0.0003)
