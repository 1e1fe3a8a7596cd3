"""The commands, each in a process of its own, as a user runs them."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import yaml

from benchmarks.speed.bench import FORCA, PROGRAMS, Bench, Row, heading, show
from forca_agent import library
from forca_agent.jobs import Outcome
from forca_cli.graph.network import Domain
from forca_cli.graph.visitor import visiting
from forca_cli.twin.hidden import LOAD
from forca_skills.share import share

ARM_TASKS = ("surface", "drawer", "door", "wipe", "peel", "knock", "align", "insert", "pick-place")
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "speed", "version": "1"},
    },
}
PATIENCE = 120.0


def one_off(bench: Bench) -> Iterator[Row]:
    def row(what: str, *inputs: tuple[str, list[object]], goal: str = "") -> Row:
        cells = [f"{show(bench.forca(*words)[0])} {name}".strip() for name, words in inputs]
        return Row(f"`{what}`", *cells, goal=goal)

    def each(what: str, **inputs: list[object]) -> Row:
        named = [(f"({name})", [*what.split(), *words]) for name, words in inputs.items()]
        return row(what, *named, goal="1 s" * (what == "check"))

    def program(task: str) -> list[object]:
        return [library.PROGRAMS / f"{task.replace('-', '_')}.py", "--task", task, *seed]

    def out() -> list[object]:
        return ["--out", bench.new_place()]

    seed = ["--seed", bench.seed]
    bench.forca("check", *program("surface"))  # Fills the caches of files and bytecode.
    yield heading("command")
    for words in ("--help", "env"):
        yield row(words, ("", [words]))
    yield each("library", show=["show", "surface"], list=[])
    yield each("check", drawer=program("drawer"), pick_place=program("pick-place"))
    short, long, run = out(), out(), out()
    pressing = [PROGRAMS / "pressing.py", "--task", "surface", *seed]
    yield each("exec --fast", surface=program("surface") + short, minute=pressing + long)
    yield each("run --fast", surface=["surface", *seed, *run], drawer=["drawer", *seed, *out()])
    yield each("resume", finished=[_only(run[1], "*")])
    yield each(
        "bench --trials 2", **{task: [task, *seed, *out()] for task in ("surface", "drawer")}
    )
    bags = {"surface": _only(short[1], "*/*/bag"), "minute": _only(long[1], "*/*/bag")}
    yield each("analyze", **{n: [bag, "--report", bench.new_place()] for n, bag in bags.items()})
    yield each("recover", **{name: [bag, *out()] for name, bag in bags.items()})
    yield each("doctor", twin=out())
    yield each("calibrate", board=["board", "--pdf", bench.new_place()], tip=["tip", *seed, *out()])
    tours = {what: [what, *seed, *out()] for what in ("payload", "hand-eye")}
    yield each("calibrate", **tours)


def standing(bench: Bench) -> Iterator[Row]:
    """The commands that run until they are ended, each until it can be used."""
    yield heading("command, until it is ready", "surface", "pick-place")
    tasks = [["--task", task, "--seed", str(bench.seed)] for task in ("surface", "pick-place")]
    hello = json.dumps(HELLO) + "\n"
    yield Row("`mcp --fast`", *(_until("serverInfo", hello, "mcp", "--fast", *t) for t in tasks))
    up = ["up", "--cell", str(bench.cell), "--out", str(bench.new_place())]
    with _free_domain():
        yield Row("`up`", *(_until("ready: send goals", "", *up, *t) for t in tasks), "3 s")
    with _free_domain() as domain, visiting(None, "speed") as node:
        cell = yaml.safe_load((share() / "config/cells/stand-in.yaml").read_text())
        cell["gripper"]["port"] = domain.gripper_port
        (file := bench.folder / "stand-in.yaml").write_text(yaml.safe_dump(cell))

        def until_seen(name: str, *words: str, **options: Any) -> str:
            began = time.monotonic()
            with _running(*words, stdout=subprocess.PIPE, **options) as process:
                while not any(name in n for n, _ in node.node.get_node_names_and_namespaces()):
                    if process.poll() is not None or time.monotonic() > began + PATIENCE:
                        process.send_signal(signal.SIGINT)
                        raise SystemExit(f"forca {words[0]} never joined:\n{process.stdout.read()}")
                    time.sleep(0.01)
                if words[0] == "stand-in":
                    node.await_peers([node.service(LOAD)])
                return show(time.monotonic() - began)

        seconds = until_seen("arm", "stand-in", "--cell", str(file), *tasks[1])
        yield Row("`stand-in`", large=seconds)
        near, far = pty.openpty()
        with open(near), open(far):
            at_a_terminal = partial(os.login_tty, far)
            seconds = until_seen("attend", "attend", preexec_fn=at_a_terminal)
        yield Row("`attend`, until it joins", seconds)
        unseen = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
        yield Row("`panel`, until it joins", until_seen("panel", "panel", env=unseen))


def fast(bench: Bench) -> Iterator[Row]:
    yield heading("`exec --fast`, times real time", "the rollout", "the whole command")
    for task in ARM_TASKS:
        options = ("--task", task, "--seed", bench.seed, "--out", bench.new_place())
        seconds, printed = bench.forca("exec", "--fast", "--json", *options, may_fail=True)
        row = json.loads(printed.splitlines()[0])
        good = Outcome(status=row["status"], author="user").succeeded(row["truth"])
        what = f"{task}: {row['duration']:.0f} s, {'succeeded' if good else 'did not succeed'}"
        yield Row(what, *(f"{row['duration'] / wall:.1f}" for wall in (row["wall"], seconds)))


def _only(folder: Any, pattern: str) -> Path:
    (found,) = Path(folder).glob(pattern)
    return found


@contextlib.contextmanager
def _free_domain() -> Iterator[Domain]:
    """Never the user's own, where a real robot may be."""
    (domain := Domain(private=True)).release()
    with mock.patch.dict(os.environ, ROS_DOMAIN_ID=str(domain.number)):
        yield domain


@contextlib.contextmanager
def _running(*words: str, **options: Any) -> Iterator[Any]:
    with subprocess.Popen(
        [*FORCA, *words], stderr=subprocess.STDOUT, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def _until(sign: str, typed: str, *words: str) -> str:
    began, printed = time.monotonic(), ""
    with _running(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        print(typed, end="", file=process.stdin, flush=True)
        for line in process.stdout:
            if sign in (printed := printed + line):
                return show(time.monotonic() - began)
    raise SystemExit(f"forca {words[0]} ended early:\n{printed}")
