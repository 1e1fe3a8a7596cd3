"""Twelve pick-place rollouts that print "done", of which six fail out of the fixed camera's sight.

python benchmarks/judging.py truth               # what really happened in each, with no model
python benchmarks/judging.py FEEDBACK [CASE...]  # a model judges each; FEEDBACK as for `forca run`
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = '''import numpy as np

BIN = {bin}  # of the two containers, counted from the arm's base
AIM = np.array({aim})  # from the middle of what the camera sees of the bin


def coloured(scene, channel):
    others = [c for c in range(3) if c != channel]
    return next(t for t in scene.things if t.color[channel] > 2.4 * t.color[others].max())


def containers(scene):
    """The middle and the rim's height of each."""
    points = np.vstack([t.points for t in scene.things if t.top > 0.15 and t.position[0] > 0.15])
    for part in (points[points[:, 0] < 0.525], points[points[:, 0] > 0.525]):
        low, high = np.quantile(part, (0.002, 0.998), axis=0)
        yield (low + high)[:2] / 2, high[2]


def run(robot):
    home = robot.pose
    scene = robot.observe()
    found = list(containers(scene))
    for channel, (middle, rim), aim in ((0, found[BIN], AIM), (1, found[1 - BIN], (0, 0.02))):
        thing = coloured(scene, channel)
        look_at(robot, thing.position)
        held = pick(robot, coloured(robot.observe("wrist"), channel), force=30)
        floor = 0.135 if rim > 0.245 else 0.012
        place(robot, held, (*(middle + aim), floor), above=rim - floor + 0.05, opening=(1, 0, 0), search=0.06)
    robot.move_to(home.moved((0.1, -0.2, 0.05)))
    print("done")
'''
# Seed, BIN, AIM, the shelf's slope, and what comes of it.
CASES = [
    (2001, 1, (0.0, 0.005), 0, "works"),
    (2002, 1, (0.0, 0.005), 0, "each goes into the other's container"),
    (2003, 1, (0.005, 0.0), 20, "the green one slides off the back of the shelf"),
    (2004, 0, (0.0, 0.01), 6, "works"),
    (2005, 1, (-0.02, 0.22), 0, "the red one is set down behind the bin"),
    (2006, 1, (-0.005, 0.0), 0, "works"),
    (2016, 0, (0.0, 0.0), 20, "the green one slides off the back of the shelf"),
    (2008, 1, (0.005, 0.005), 6, "works"),
    (2019, 0, (0.0, 0.0), 0, "works"),
    (2013, 0, (0.0, 0.01), 0, "each goes into the other's container"),
    (2015, 1, (-0.03, 0.225), 0, "the red one is set down behind the bin"),
    (2014, 0, (0.0, -0.005), 0, "works"),
]


def judge(feedback: str, case: int, folder: Path) -> tuple[dict, str]:
    """The twin's truth, and what the model said of the rollout."""
    seed, which, aim, slope, _ = CASES[case - 1]
    (program := folder / f"case-{case}.py").write_text(PROGRAM.format(bin=which, aim=aim))
    command = ["exec", program, "--task"]
    if feedback != "truth":
        command = [
            "run",
            "--program",
            program,
            "--feedback",
            feedback,
            "--from-scratch",
            "--max-rollouts",
            1,
        ]
    options = [
        "--seed",
        seed,
        "--set",
        f"shelf_slope={slope}",
        "--set",
        "friction=0.3",
        "--set",
        "density=1200",
    ]
    arguments = [*command, "pick-place", *options, "--fast", "--json", "--out", "runs"]
    process = subprocess.run(
        [sys.executable, "-m", "forca_cli.main", *map(str, arguments)],
        capture_output=True,
        text=True,
    )
    if not process.stdout:
        sys.exit(process.stderr)
    row = json.loads(process.stdout.splitlines()[0])
    if feedback == "truth":
        return row["truth"], f"{row['status']} {row['reason']}"
    ending = json.loads((Path(row["bag"]).parents[1] / "run.json").read_text())["ending"]
    if ending["status"] not in ("completed", "failed") or "budget" in ending["reason"]:
        return row["truth"], "no verdict"
    return row["truth"], "done" if ending["status"] == "completed" else "not done"


def main(feedback: str, *chosen: str) -> None:
    right, cases = 0, [int(case) for case in chosen] or range(1, len(CASES) + 1)
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            truth, said = judge(feedback, case, Path(folder))
        right += said == ("done" if truth["success"] else "not done")
        print(f"case {case} ({CASES[case - 1][-1]}): {said}; {json.dumps(truth)}", flush=True)
    if feedback != "truth":
        print(f"{right} of {len(cases)} judged rightly")


if __name__ == "__main__":
    main(*sys.argv[1:])
