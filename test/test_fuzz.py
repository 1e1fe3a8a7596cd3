"""A few inputs for each target of the fuzzer, and each kind of crash that it has found."""

import math
import struct

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.fuzz import TARGETS, attempt
from benchmarks.fuzzing.files import SCENE, read_cell, read_scene
from benchmarks.fuzzing.gripper import obey
from forca_agent.jobs import Job
from forca_agent.sandbox.process import take_request
from forca_core.errors import BadInput, Halt
from forca_core.wsg import Command, Limits, encode
from forca_skills.gripper import GripperDriver


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", [name for name in TARGETS if name != "scene-files"])
@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_nothing_but_a_proper_error_comes_out(name, data):
    attempt(name, data.draw(TARGETS[name][0]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kind: "\\UFFFFFFFF"', "stands for no character"),
        ("kind: twin\nlimits:\n\tforce: 20", "Line 3 is indented with a tab"),
        ("kind:\xa0twin\npaced: true", "Line 1 has a no-break space"),
        ("```yaml\nkind: twin\n```", "Line 1 is a Markdown fence"),
    ],
)
def test_what_breaks_the_yaml_is_named(text, message):
    with pytest.raises(BadInput, match=message):
        read_cell(text.encode())


def test_a_body_that_cannot_exist_is_bad_input():
    with pytest.raises(BadInput, match="inertia"):
        read_cell(b"{kind: twin, body: aerial, flight: {inertia: [0.09, 3, 0.15]}}")


def test_a_scene_cannot_take_the_machines_memory():
    field = '<asset><hfield name="h" nrow="30000" ncol="30000" size="1 1 1 1"/></asset>'
    with pytest.raises(BadInput, match=r"1 GiB|memory"):
        read_scene(SCENE.replace("<mujoco>", "<mujoco>" + field))


@pytest.mark.parametrize("number", [math.nan, math.inf, -1e4, 1e30])
def test_the_driver_believes_no_absurd_limit_or_width(number):
    driver = GripperDriver()
    driver.receive(encode(Command.WIDTH, struct.pack("<Hf", 0, 40)))
    driver.receive(encode(Command.WIDTH, struct.pack("<Hf", 0, number)))
    driver.receive(encode(Command.LIMITS, struct.pack("<H8f", 0, *Limits(stroke=number))))
    assert (driver.limits, driver.grasp.width) == (Limits(), 0.04)


@pytest.mark.parametrize("command", [Command.SET_FORCE, Command.SET_ACCELERATION])
def test_the_twins_gripper_takes_no_nan(command):
    move = encode(Command.MOVE, struct.pack("<xff", 20, 50))
    obey([encode(command, struct.pack("<f", math.nan)), move, b""])


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999"])
def test_a_number_that_cannot_be_stored_is_refused_where_it_comes_in(number):
    for field in ("result", "memory"):
        message = f'{{"call": "done", "{field}": {{"a": [{number}]}}}}'.encode()
        with pytest.raises(Halt, match="protocol"):
            take_request(bytearray(struct.pack("<I", len(message)) + message))
    job = f'{{"source": "", "author": "user", "time_limit": 1, "memory": {{"a": {number}}}}}'
    with pytest.raises(ValueError, match="memory"):
        Job.model_validate_json(job)
