"""The graph in two parts, on loopback. benchmarks/two_hosts.py puts a network between them."""

import contextlib
import os
import shutil
import threading
from pathlib import Path
from typing import get_args
from unittest import mock

import pytest
from helpers import assert_still_and_unloaded

from forca_agent.jobs import Job
from forca_agent.nodes.link import Greeting, Part
from forca_agent.run_folder import saved_outcomes
from forca_cli.graph import interfaces
from forca_cli.graph.network import PROFILE, Domain, join
from forca_cli.graph.plan import plan
from forca_cli.graph.supervisor import Supervisor
from forca_cli.options import prepare
from forca_core.errors import BadInput, Halt, Rejected

CELL = """
kind: twin
paced: true
timeouts: {pause: 20, sensor: 30, runner: 30, tick: 30, thinking: 60, camera: 90, link: 3}
"""
PRESSING = "def run(robot):\n    for tick in robot.servo(): tick.command(press=(0, 0, -6))"


def test_a_silent_agent_stops_the_cell_and_then_gets_the_rollout(tmp_path):
    interfaces.activate()
    from forca_agent.nodes.distant import DistantStage  # noqa: PLC0415
    from forca_skills.ros.node import GraphNode  # noqa: PLC0415

    (tmp_path / "cell.yaml").write_text(CELL)
    setup = prepare("surface", str(tmp_path / "cell.yaml"), out=tmp_path / "cell", part="cell")
    cancel, run = threading.Event(), tmp_path / "agent"
    with mock.patch.dict(os.environ), contextlib.ExitStack() as stack:
        stack.callback((domain := Domain(private=True)).release)
        supervisor = stack.enter_context(Supervisor(plan(setup, domain)))
        join(os.environ, setup.cell, domain)
        node = stack.enter_context(contextlib.closing(GraphNode("test")))

        def alive():
            assert not supervisor.died

        patient = setup.cell.timeouts.model_copy(update={"link": 120})
        other = DistantStage(
            node, setup.cell.model_copy(update={"timeouts": patient}), "door", alive
        )
        node.await_peers(other.peers, alive)
        with pytest.raises(BadInput, match="set up for 'surface', not 'door'"):
            other.greet(cancel)
        other._task = "surface"
        with pytest.raises(BadInput, match="other settings for timeouts"):
            other.greet(cancel)

        stage = DistantStage(node, setup.cell, "surface", alive)

        def fall_silent_in_the_loop(phase, text):
            if "servo" in text:
                stage._beat = lambda _: None

        stage.prepare(cancel)
        job = Job(source=PRESSING, author="user", time_limit=60, folder=run / "rollout-001")
        outcome = stage.run(job, fall_silent_in_the_loop, cancel)
        assert (outcome.status, outcome.bag) == ("fault", run / "rollout-001" / "bag")
        assert "agent's host was silent" in outcome.reason
        assert_still_and_unloaded(outcome.bag)

        with pytest.raises(Halt, match="was silent"):  # As a goal that a healed network delivers.
            stage.run(job.model_copy(update={"folder": run / "rollout-002"}), print, cancel)

        def contents(folder):
            files = (f for f in folder.rglob("*.*") if f.name != "outcome.json")
            return {file.relative_to(folder): file.read_bytes() for file in files}

        shutil.rmtree(run)
        stage.collect(run)
        assert contents(run) == contents(stage.greet(cancel).place(run))
        assert saved_outcomes(run) == {1: outcome}
        assert f'"{outcome.bag}"' in (run / "rollout-001" / "outcome.json").read_text()


@pytest.mark.parametrize("path", ["/runs/../../secret", "runs"])
def test_the_cell_keeps_and_gives_nothing_outside_its_store(tmp_path, path):
    with pytest.raises(Rejected, match="not a plain, absolute path"):
        Greeting(task="", cell={}, store=tmp_path).place(Path(path))


def test_the_parts_make_up_the_graph_and_only_the_agents_has_the_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    (domain := Domain(private=True)).release()
    whole, cell, agent = (plan(prepare("surface", part=p), domain) for p in get_args(Part))
    assert [p.name for p in cell + agent] == [p.name for p in whole]
    assert [p.name for p in agent] == ["agent"]
    assert "sk-secret" not in str(cell)
    with pytest.raises(BadInput, match="--fast is for a twin on this host"):
        prepare("surface", part="agent", fast=True)


def test_an_open_network_keeps_a_labs_own_profile():
    (domain := Domain(private=True)).release()
    cell = prepare("surface").cell.model_copy(update={"network": "open"})
    theirs, ours = {PROFILE: "/lab/dds.xml"}, {}
    for environment, images in ((theirs, False), (ours, False), (ours, True)):
        join(environment, cell, domain, images=images)
        assert environment is theirs or Path(ours[PROFILE]).is_file()
    assert (theirs[PROFILE], Path(ours[PROFILE]).name) == ("/lab/dds.xml", "open-images.xml")
