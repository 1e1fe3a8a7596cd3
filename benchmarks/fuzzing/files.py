"""Cell files, task files and scenes: the repository's own, with a few changes each.

What is accepted must also start: the twin is reset, looks, and moves a little.
"""

import contextlib
import json
import re
from pathlib import Path
from typing import Any

import yaml
from hypothesis import strategies as st

from benchmarks.fuzzing.mutation import changed
from forca_cli.cell_file import with_defaults
from forca_cli.options import Setup, prepare
from forca_cli.task_file import built_in_tasks
from forca_cli.twin.host import LockstepHost
from forca_core.goals import Move
from forca_skills.share import share

BUTTON = Path(__file__).parents[2] / "examples" / "button"
SCENE = (BUTTON / "button.xml").read_text()
NUMBERS = [0, 1, -1, 0.001, 0.5, 3, 1e-12, 1e-320, 1e9, 1e300, 10**30, float("nan"), float("inf")]
WORDS = [
    "",
    " ",
    "none",
    "real",
    "twin",
    "stylus",
    "~nobody",
    "a\0b",
    "x" * 5000,
    ".",
    "²",
    "$x",
    "<",
]
SCALAR = st.sampled_from([*NUMBERS, *NUMBERS, *WORDS, None, True]) | st.text(max_size=5)
VALUE = SCALAR | st.one_of(
    st.lists(SCALAR, max_size=4),
    st.lists(st.sampled_from(NUMBERS), min_size=2, max_size=4),
    st.dictionaries(st.sampled_from(["x", "a.b", "", "0", "length", "body"]), SCALAR),
)
YAML_PIECES = [
    *("&a ", "*a ", "<<: ", "? ", "- ", ": ", "\t", "\r", "\n", "---\n", "\ufeff", "\x00", "\x85"),
    *(
        "!!binary ",
        "!!set ",
        "!!int ",
        "!!float ",
        "!!timestamp ",
        "!!bool ",
        "!!null ",
        "!!seq ",
        "!x ",
    ),
    *(
        "[",
        "]",
        "{",
        "}",
        '"',
        '"\\ud800"',
        '"\\UFFFFFFFF"',
        "= ",
        "%YAML 9.9\n",
        "9" * 5000,
        "[" * 3000,
    ),
    "\na: &a [1, 1, 1, 1]\nb: &b [*a, *a, *a, *a]\nc: &c [*b, *b, *c]\n",
    "\n? [a, b]\n: 1\n",
]
XML_PIECES = [
    *("<", '"', "$", "${x}", "\x00", "&a;", "<freejoint/>", '<joint type="ball"/>', "<body/>"),
    *('<site name="button"/>', '<geom name="geom 1" size="0.01"/>', '<geom size="9"/>'),
    *(
        '<include file="scene.xml"/>',
        '<include file="absent.xml"/>',
        '<geom type="plane" size="1 1 1"/>',
    ),
    *('<body mocap="true"/>', '<camera name="fixed"/>', "<body>" * 3000 + "</body>" * 3000),
    '<replicate count="1000000"><geom size="0.01"/></replicate>',
    '<replicate count="300"><replicate count="300"><site/></replicate></replicate>',
    '<flexcomp name="f" type="grid" count="2000 2000 1" spacing="0.01 0.01 0.01" dim="2"/>',
    '<flexcomp name="f" type="grid" count="3 3 1" spacing="0.01 0.01 0.01" dim="2"/>',
]
XML_SECTIONS = [
    *(
        '<size memory="900G"/>',
        '<size nkey="100000000"/>',
        '<option timestep="1" gravity="0 0 9"/>',
    ),
    '<asset><texture name="t" builtin="flat" type="2d" width="40000" height="40000"/></asset>',
    '<asset><hfield name="h" nrow="30000" ncol="30000" size="1 1 1 1"/></asset>',
    '<asset><mesh file="absent.stl"/></asset>',
    '<keyframe><key qpos="0"/></keyframe>',
    '<actuator><motor joint="button"/></actuator>',
    '<sensor><jointpos name="s" joint="button"/></sensor>',
    '<extension><plugin plugin="absent"/></extension>',
    '<default><geom size="1e300"/></default>',
]


@st.composite
def documents(draw: st.DrawFn, samples: list[dict[str, Any]]) -> bytes:
    fields = draw(st.sampled_from(samples))
    for _ in range(draw(st.sampled_from([1, 1, 1, 1, 2]))):
        fields = draw(changed(fields, st.sampled_from(NUMBERS), VALUE))
    text = yaml.dump(fields, Dumper=yaml.CSafeDumper, default_flow_style=None)
    if draw(st.integers(0, 3)) == 3:
        starts = [0, *(match.end() for match in re.finditer(r"\s+", text))]
        cut = draw(st.sampled_from(starts))
        text = text[:cut] + draw(st.sampled_from(YAML_PIECES)) + text[cut:]
    return text.encode(draw(st.sampled_from(["utf-8"] * 20 + ["utf-16", "cp1252"])), "replace")


@st.composite
def scenes(draw: st.DrawFn) -> str:
    numbers = st.sampled_from(NUMBERS).map(str)
    pattern, pieces = draw(
        st.sampled_from(
            [
                (r"\d[\d.]*(?=[ \"])", numbers),
                (r'(?<==")[^"]*', numbers | st.sampled_from(WORDS)),
                (r"(?<=>)", st.sampled_from(XML_PIECES)),
                (r"(?<=<mujoco>)", st.sampled_from(XML_SECTIONS)),
            ]
        )
    )
    start, end = draw(st.sampled_from([match.span() for match in re.finditer(pattern, SCENE)]))
    return SCENE[:start] + draw(pieces) + SCENE[end:]


def _start(setup: Setup) -> None:
    Setup.model_validate_json(setup.model_dump_json())
    if setup.hidden is None:
        return
    with contextlib.closing(LockstepHost(setup)) as host:
        host.stage(0).prepare()
        host.cell.begin(1.0)
        try:
            host.cell.move(Move(position=(0, 0, 0.002), relative=True))
        finally:
            host.cell.end(None)
            json.dumps(list(host.cell.truths.values()))


def read_cell(data: bytes) -> None:
    Path("cell.yaml").write_bytes(data)
    _start(prepare("air-pick" if b"aerial" in data else "surface", "cell.yaml"))


def read_task(data: bytes, scene: str = SCENE) -> None:
    Path("scene.xml").write_text(scene)
    Path("task.yaml").write_bytes(data)
    _start(prepare("task.yaml"))


def read_scene(scene: str) -> None:
    read_task(yaml.safe_dump(OWN).encode(), scene)


def _fields(name: str) -> dict[str, Any]:
    return yaml.safe_load((share() / "config" / f"{name}.yaml").read_text())


TWIN = with_defaults({"kind": "twin"})
STYLUS = {"stylus": TWIN["tools"]["stylus"]}
CELLS = [
    TWIN | {"tools": STYLUS},
    _fields("cells/stand-in") | {"mounted": "stylus", "tools": STYLUS},
    _fields("cells/air"),
]
OWN = yaml.safe_load((BUTTON / "button.yaml").read_text()) | {"mjcf": "scene.xml"}
TASKS = [_fields(f"tasks/{name}") for name in built_in_tasks()]
TASKS = [{key: value for key, value in task.items() if key != "cell"} for task in TASKS]
TARGETS = {
    "cell-files": (documents(CELLS), read_cell),
    "task-files": (documents([*TASKS, *[OWN] * len(TASKS)]), read_task),
    "scene-files": (scenes(), read_scene),
}
