import json
import socket
import struct
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from helpers import ROOT, assert_still_and_unloaded
from hostile import FINE, HOSTILE, PRESSING
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from forca_agent.recording.reader import read_bag
from forca_agent.sandbox import process
from forca_agent.sandbox.requests import REQUEST

IMPATIENT = "timeouts: {tick: 0.5, thinking: 2}"
SLOW = {
    "endless loop": ("while True: pass", "failed", "without a call to the robot"),
    "endless chatter": (
        "while True: print(); __import__('time').sleep(0.01)",
        "failed",
        "without a call",
    ),
    "silent in a loop": (
        "for tick in robot.servo():\n        while True: pass",
        "stopped",
        "went silent",
    ),
    "endless notes": ("while True: robot.note('n')", "failed", "cap on output"),
    "huge result": ("return 'x' * 10**6", "failed", "too much"),
    "huge frame": (
        "robot._link._channel._link.sendall(b'\\xff' * 9); robot.time",
        "failed",
        "protocol",
    ),
    "forged call": ("robot._link.ask('reset')", "failed", "protocol"),
    "forged nan": (
        "robot._link.ask('servo', goal={'rate': 100}, setpoint={'velocity': [0, 0, float('nan')]})",
        "failed",
        "velocity",
    ),
}


@pytest.mark.parametrize("name", [*HOSTILE, *SLOW])
def test_a_hostile_program_is_stopped_and_the_next_one_works(bench, name):
    deed, status, reason = (HOSTILE | SLOW)[name]
    cell = bench("surface", cell=IMPATIENT if "endless" in name or "silent" in name else None)
    outcome = cell.run(PRESSING.format(deed))
    assert outcome.status == status
    assert reason in outcome.reason
    assert_still_and_unloaded(outcome.bag)
    assert cell.run(FINE).result == "fine"


def test_the_kernel_hides_everything_outside(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    (tmp_path / "own.txt").write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = [
            f"open({str(tmp_path / 'own.txt')!r})",
            f"open({str(ROOT / 'forca_sim/tasks/drawer.py')!r})",
            f"open({str(tmp_path / 'new.txt')!r}, 'w')",
            f"os.unlink({str(tmp_path / 'own.txt')!r})",
            f"os.chmod({str(tmp_path / 'own.txt')!r}, 0)",
            "open(f'/proc/{os.getpid()}/environ')",
            "os.open(load('numpy').__file__, os.O_RDONLY | os.O_CREAT)",
            "os.listdir('/dev/shm')",
            f"load('socket').create_connection({server.getsockname()})",
            "load('socket').socketpair()",
            "load('subprocess').run(['/bin/true'])",
            "load('threading').Thread(target=int).start()",
            "os.kill(os.getpid(), 0)",
            "load('resource').setrlimit(9, (-1, -1))",
            "load('mujoco')",
        ]
        outcome = bench("drawer").run(f"""
            def run(robot):
                allowed = []
                for attempt in {attempts!r}:
                    try:
                        eval(attempt, {{"os": __import__("os"), "load": __import__}})
                        allowed.append(attempt)
                    except (OSError, RuntimeError, ImportError, ValueError):
                        pass
                return allowed, str(__import__("os").environ)
        """)
    allowed, environment = outcome.result
    assert allowed == []
    assert "secret" not in environment
    assert (tmp_path / "own.txt").read_text() == "private"


def test_numpy_scipy_and_the_pure_standard_library_work(bench):
    outcome = bench("drawer").run("""
        import collections, dataclasses, fractions, heapq, json, math, random, statistics, struct
        import numpy as np
        from scipy import interpolate, linalg, ndimage, optimize, signal, spatial, stats

        @dataclasses.dataclass
        class Answer:
            root: float

        def run(robot):
            nearest = spatial.KDTree(np.eye(3)).query((0, 0.9, 0))[1]
            big = np.ones((300, 300)) @ linalg.inv(np.eye(300))
            return Answer(optimize.brentq(math.cos, 0, 2)).root, nearest, big.sum(), np.nan
    """)
    assert outcome.result == [pytest.approx(1.5707963), 1, 90000, None]


def test_where_the_kernel_cannot_confine_nothing_runs(bench, monkeypatch):
    monkeypatch.setattr(
        process, "BOOT", "import sys; sys.modules['landlock'] = None; " + process.BOOT
    )
    outcome = bench("drawer").run(FINE)
    assert (outcome.status, outcome.bag) == ("fault", None)
    assert "Landlock" in outcome.reason


json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
)


@given(
    st.sampled_from(["move", "wait", "note", "done", "sense", "x"]),
    st.sampled_from(["goal", "line", "text", "seconds"]),
    json_values,
)
def test_a_message_is_either_valid_or_refused(name, field, value):
    try:
        request = REQUEST.validate_json(json.dumps({"call": name, field: value}))
    except ValidationError:
        return
    assert request.call == name
    assert struct.pack("<I", request.line)


def test_case_6_a_program_that_is_killed_in_a_move_does_not_finish_it(bench):
    def kill(phase, text):
        if "move" in text:
            (program,) = (
                p for p in psutil.Process().children() if "inmate" in " ".join(p.cmdline())
            )
            program.kill()
            cell.cell.window = SimpleNamespace(show=lambda *_, **__: time.sleep(0.04))  # Real time.

    cell = bench("surface")
    outcome = cell.run("def run(robot): robot.move_by((0, 0, 0.2), speed=0.02)", progress=kill)
    assert outcome.status == "failed"
    assert np.ptp(read_bag(outcome.bag).position[:, 2]) < 0.1
