"""Seeds faults into the library's programs, and counts those that the checks stop before motion.

./forca --dev python benchmarks/checks.py [SEED]
"""

import ast
import contextlib
import random
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from forca_agent import library
from forca_agent.jobs import Outcome
from forca_cli.options import prepare
from forca_cli.task_file import built_in_tasks
from forca_cli.twin.host import LockstepHost

TASKS = ("drawer", "door", "knock", "wipe", "peel")
FAULTS = 40
EXAMPLES = Path(__file__).parents[1] / "examples"
Mutation = Callable[[ast.Module, random.Random], None]


def calls(tree: ast.Module, *names: str) -> list[ast.Call]:
    found = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return [call for call in found if getattr(call.func, "attr", "") in names and call.args]


def parse(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def misspelt(tree: ast.Module, rng: random.Random) -> None:
    call = rng.choice(calls(tree, "move_to", "move_by", "probe", "strike"))
    call.func = parse(ast.unparse(call.func) + "_point")


def wrong_keyword(tree: ast.Module, rng: random.Random) -> None:
    call = rng.choice(calls(tree, "move_to", "move_by", "probe"))
    call.keywords.append(ast.keyword("velocity", ast.Constant(0.1)))


def undefined(tree: ast.Module, rng: random.Random) -> None:
    names = [n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    rng.choice(names).id += "_2"


def target(template: str) -> Mutation:
    """Changes where one of the program's own moves goes."""

    def mutate(tree: ast.Module, rng: random.Random) -> None:
        call = rng.choice(calls(tree, "move_to", "move_by"))
        old = ast.unparse(call.args[0])
        call.args[0] = parse(template.format(f"np.array(getattr(t := {old}, 'position', t))"))

    return mutate


def inserted(text: str) -> Mutation:
    """Adds a statement anywhere in `run`, before its last."""

    def mutate(tree: ast.Module, rng: random.Random) -> None:
        run = next(node for node in tree.body if getattr(node, "name", "") == "run")
        assert isinstance(run, ast.FunctionDef)
        run.body.insert(rng.randrange(len(run.body)), ast.parse(text).body[0])

    return mutate


KINDS: dict[str, Mutation] = {
    "unknown call": misspelt,
    "wrong keyword": wrong_keyword,
    "undefined name": undefined,
    "millimetres": target("1000 * {}"),
    "NaN target": target("{} * np.nan"),
    "two numbers": target("{}[:2]"),
    "under the table": target("{} - (0, 0, 0.9)"),
    "out of reach": inserted("robot.move_to((0.94, 0.49, 0.74))"),
    "too much force": inserted("robot.probe((0, 0, -1), 0.01, force=45)"),
    "file": inserted("np.savetxt('trace.txt', robot.position)"),
    "import": inserted("import os"),
    "wrong numpy": inserted("np.normalize(robot.position)"),
    "bad index": inserted("robot.note('z', z=robot.position[3])"),
    "through the table": inserted("robot.move_to(robot.position * (1, 1, 0) - (0, 0, 0.004))"),
}


def check(task: str, source: str, seed: int, *, force: bool = True) -> Outcome:
    setup = prepare(task, force=force)
    with contextlib.closing(LockstepHost(setup)) as host:
        stage = host.stage(seed)
        stage.prepare()
        return stage.run(setup.assignment.job(source, "user"), lambda *_: None, threading.Event())


def main(seed: int) -> None:
    rng, stopped = random.Random(seed), 0
    for number in range(FAULTS):
        task, kind = rng.choice(TASKS), list(KINDS)[number % len(KINDS)]
        tree = ast.parse(library.program_for(task, force=True))
        KINDS[kind](tree, rng)
        outcome = check(task, ast.unparse(tree), seed + number)
        stopped += outcome.status == "refused"
        if outcome.status != "refused":
            print(f"missed: {kind} in {task}: {outcome.findings[-1]}")
    print(f"{stopped} of {FAULTS} faulty programs were stopped before motion")

    files = [*library.PROGRAMS.glob("*.py"), *EXAMPLES.glob("*.py")]
    refused = 0
    for number, file in enumerate(sorted(files)):
        force = "no_force" not in file.stem
        task = max(
            (t for t in built_in_tasks() if file.stem.startswith(t.replace("-", "_"))), key=len
        )
        outcome = check(task, file.read_text(), seed + number, force=force)
        refused += outcome.status != "completed"
        if outcome.status != "completed":
            print(f"refused: {file.name}: {outcome.reason}")
    print(f"{refused} of {len(files)} working programs were refused")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
