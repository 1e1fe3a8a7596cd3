import importlib.util
import math

import numpy as np
import pytest

from forca_agent import library
from forca_agent.recording.reader import read_bag
from forca_core.errors import Rejected
from forca_core.vision.observation import project
from forca_core.vision.things import Things

PARTS = library.program_for("pick-place", force=True)


def program(*lines):
    return PARTS + "\ndef run(robot):\n" + "".join(f"    {line}\n" for line in lines)


def truths(cell):
    twin = cell.cell.twin
    count = sum(twin.model.body(i).name.startswith("thing") for i in range(twin.model.nbody))
    geoms = [twin.model.geom(f"thing{i}") for i in range(count)]
    return [(twin.data.geom(g.name).xpos.copy(), g) for g in geoms]


def pixel_of(position, seen):
    return [float(value) for value in project(position, seen.frame.intrinsics, seen.camera)[:2]]


def test_the_library_program_puts_both_away_and_weighs_them(bench):
    cell = bench("pick-place", seed=1040)  # Its first touch-down is so stiff that a probe bounces.
    outcome = cell.run()
    assert outcome.status == "completed", outcome.reason
    assert cell.truth["success"]
    for index, report in enumerate(outcome.result):
        assert report["mass"] == pytest.approx(
            cell.cell.twin.model.body(f"thing{index}").mass[0], abs=0.02
        )
    recording = read_bag(outcome.bag)
    assert any(event.kind == "detour" for event in recording.events)
    assert recording.load.max() < 25

    cell.cell.wait(0.1)
    cell.cell.twin.data.qpos[:6] = (
        -1.2,
        -1.7,
        2.0,
        -1.9,
        -1.57,
        0,
    )  # The arm must not be what hides them.
    red, green, blue = np.moveaxis(cell.cell.observe().frame.color.astype(float), -1, 0)
    assert ((red > 3 * green) & (red > 3 * blue) & (red > 40)).sum() < 10
    assert ((green > 2.5 * red) & (green > 2.5 * blue)).sum() < 10


def test_the_scorer_notices_a_drop(bench):
    cell = bench("pick-place", others=0)
    cell.run(
        program(
            "scene = robot.observe()",
            "floor, rim, side = survey(robot, scene, BLUE)",
            "pick(robot, find(scene, RED))",
            "robot.move_to((*floor[:2], rim + 0.1))",
            "robot.gripper.open()",
            "robot.wait(1)",
        )
    )
    assert (cell.truth["in_bin"], cell.truth["on_shelf"]) == (True, False)
    assert cell.truth["fall"] == pytest.approx(0.28, abs=0.04)


@pytest.mark.parametrize("seed", [0, 3])
def test_both_cameras_measure_each_thing_in_the_clutter(bench, seed):
    cell = bench("pick-place", seed=seed)
    outcome = cell.run(
        program(
            "scene = robot.observe()",
            "look_at(robot, find(scene, RED).position)",
            "looks = (scene, robot.observe('wrist'))",
            "return [[(t.position, t.size, t.error) for t in s.things if t.top < 0.1] for s in looks]",
        )
    )
    for things, least in zip(outcome.result, (0.7, 1.0), strict=True):
        good = []
        for position, geom in truths(cell):
            at, size, error = min(things, key=lambda thing: math.dist(thing[0], position))
            half = geom.size[[0, 0, 1]] if geom.size[2] == 0 else geom.size
            true_size = [*sorted(2 * half[:2], reverse=True), 2 * half[2]]
            good.append(
                math.dist(at, position) < error and np.allclose(size, true_size, atol=0.007)
            )
        assert np.mean(good) >= least


def test_a_point_or_a_box_picks_out_a_thing_and_bad_prompts_are_explained(bench):
    cell = bench("pick-place", others=0)
    cell.cell.reset()
    (red, _), (green, _) = truths(cell)
    u, v = pixel_of(red, seen := cell.cell.observe())
    corners = np.array([pixel_of(p, seen) for p in (red, green)])
    both = (*(corners.min(axis=0) - 30).tolist(), *(corners.max(axis=0) + 30).tolist())
    outcome = cell.run(f"""
        def run(robot):
            scene, said = robot.observe(), []
            for prompt in (dict(point=(5, 470)), dict(point=(900, 5)), dict(box=(9, 9, 1, 1)), dict(words="cup")):
                try:
                    scene.segment(**prompt)
                except Rejected as refusal:
                    said.append(str(refusal))
            one, two = scene.segment(({u}, {v})), scene.segment(box={both})
            return one.position, int(one.mask.sum()), int(two.mask.sum()), said
    """)
    position, one, two, said = outcome.result
    assert math.dist(position, red) < 0.012
    assert two > 1.3 * one
    for text, part in zip(
        said, ("no thing at pixel", "848x480", "left, top", "SAM 3"), strict=True
    ):
        assert part in text


@pytest.mark.skipif(not importlib.util.find_spec("transformers"), reason="needs the sam extra")
def test_sam_finds_the_same_thing_as_geometry(bench):
    cell = bench("pick-place", cell="segmenter: facebook/sam2.1-hiera-tiny")
    cell.cell.reset()
    u, v = pixel_of(truths(cell)[0][0] + (0, 0, 0.012), cell.cell.observe())
    outcome = cell.run(
        program(
            "scene = robot.observe()",
            "plain = find(scene, RED).mask",
            f"masks = [scene.segment(({u}, {v})).mask, scene.segment(box=({u - 22}, {v - 22}, {u + 22}, {v + 26})).mask]",
            "return [(mask & plain).sum() / (mask | plain).sum() for mask in masks]",
        )
    )
    assert outcome.status == "completed", outcome.reason
    assert min(outcome.result) > 0.75
    assert (
        "Words need SAM 3"
        in cell.run("def run(robot): robot.observe().segment(words='cup')").reason
    )


def test_each_proposed_grasp_is_square_and_central(bench):
    cell = bench("pick-place", seed=38)
    outcome = cell.run(
        program(
            "look_at(robot, find(robot.observe(), RED).position)",
            "scene = robot.observe('wrist')",
            "wide = max(robot.observe().things, key=lambda thing: thing.size[1])",
            "grasps = robot.grasps(find(scene, RED))",
            "return len(robot.grasps(wide)), [(g.pose.position, g.pose.rotation[:, 0], g.width) for g in grasps]",
        )
    )
    too_wide, grasps = outcome.result
    position, geom = truths(cell)[0]
    axes = cell.cell.twin.data.geom("thing0").xmat.reshape(3, 3)
    assert too_wide == 0
    assert grasps
    for at, closing, width in grasps:
        across = np.abs(closing @ axes)
        assert across.max() > math.cos(math.radians(9))
        assert width == pytest.approx(2 * geom.size[across.argmax()], abs=0.005)
        assert math.dist(at[:2], position[:2]) < 0.005


def test_weighing_and_carrying_cannot_hide_a_force_or_a_thing(bench):
    cell = bench("pick-place", others=0, density=8000)
    outcome = cell.run(
        program(
            "scene, said = robot.observe(), []",
            "def refused(call):",
            "    try: call()",
            "    except Rejected as refusal: said.append(str(refusal))",
            "refused(robot.weigh)",
            "refused(lambda: robot.carry(find(scene, RED)))",
            "held = pick(robot, find(scene, RED), force=40, lift=0.03)",
            "refused(lambda: robot.carry(find(scene, WOOD)))",
            "refused(lambda: robot.carry(find(scene, RED)))",
            "try: pick(robot, find(scene, GREEN))",
            "except RuntimeError as error: said.append(str(error))",
            "felt = robot.force[2]",
            "robot.probe((0, 0, -1), 0.05, force=2 * held.mass * 9.81, speed=0.003)",
            "refused(robot.weigh)",
            "robot.move_by((0, 0, 0.02))",
            "robot.memory.update(said=said, felt=felt, mass=held.mass)",
            "robot.limit(force=0.7 * held.mass * 9.81)",
            "robot.wait(0.5)",
        )
    )
    assert outcome.memory["mass"] > 0.25
    assert abs(outcome.memory["felt"]) < 0.7
    for text, part in zip(
        outcome.memory["said"],
        ("hold nothing", "hold nothing", "not between", "carry once", "already hold", "touches"),
        strict=True,
    ):
        assert part in text
    assert "The force passed its limit" in outcome.reason


@pytest.mark.parametrize(
    "aside",
    ["0.065 * -pose.rotation[:, 1]", "0.065 * pose.rotation[:, 0]"],
    ids=["camera", "corner"],
)
def test_a_move_that_would_ram_the_rim_is_refused_before_it_starts(bench, aside):
    cell = bench("pick-place", others=0)
    outcome = cell.run(
        program(
            "floor, rim, side = survey(robot, robot.observe(), BLUE)",
            "robot.move_to(pose := Pose.facing((*floor[:2], rim + 0.05), (0, 0, -1), side))",
            f"robot.move_by({aside})",
            "robot.move_by((0, 0, -0.24))",
        )
    )
    assert "would hit what the cameras saw" in outcome.reason
    assert not cell.truth or cell.truth["peak_force"] == 0


@pytest.mark.parametrize(
    "way_in",
    [
        "robot.move_to((0.36, 0.32, 0.12)); robot.move_to((0.36, 0.2, 0.13))",
        "robot.move_to((0.36, 0.2, 0.3)); [robot.move_by((0, 0, -0.015)) for _ in range(11)]",
    ],
    ids=["detour", "steps"],
)
def test_neither_a_detour_nor_small_steps_get_round_that_refusal(bench, way_in):
    cell = bench("pick-place")
    outcome = cell.run(
        program(
            "survey(robot, robot.observe(), BLUE)",
            "robot.move_to(Pose.facing((0.36, 0.32, 0.3), (0, 0, -1), (0, 1, 0)))",
            way_in,
        )
    )
    assert "Rejected" in outcome.reason or outcome.status == "refused"
    assert not cell.truth or cell.truth["peak_force"] == 0


def test_a_cell_without_a_wrist_camera_says_so(bench):
    cell = bench("surface", cell="wrist_camera: None")
    assert "no wrist camera" in cell.run("def run(robot): robot.observe('wrist')").reason
    assert cell.run("def run(robot): return robot.wrist_camera").result is None


def test_an_empty_table_has_no_things(bench):
    cell = bench("surface")
    cell.cell.reset()
    seen = cell.cell.observe()
    seen.frame.depth_mm[:] = 0
    things = Things(seen, cell.setup.cell.workspace)
    assert not things.labels.any()
    with pytest.raises(Rejected):
        things.within(0, 0, 100, 100)
