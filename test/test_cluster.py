"""`forca bench --cluster`, on a scheduler and a worker in this process, on loopback."""

import numpy as np
import pytest

from forca_agent.recording.reader import read_bag
from forca_cli import cluster
from forca_cli.options import prepare
from forca_cli.trials import orders_for, run_trials
from forca_core.errors import BadInput

distributed = pytest.importorskip("distributed")
TIMED = {"bag", "wall", "late_ticks"}


@pytest.fixture(scope="module")
def address():
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as local:
        yield local.scheduler_address


def test_a_cluster_gives_the_local_result_and_sends_its_files_home(address, tmp_path):
    (program := tmp_path / "lift.py").write_text("def run(robot): robot.move_by((0, 0, 0.002))")
    setups, seeds = [prepare("surface", program=program)], range(3, 4)
    (here,) = run_trials(setups, seeds, tmp_path / "here", 1)
    (there,) = cluster.run_on_cluster(address, orders_for(setups, seeds, tmp_path / "there"))
    assert there.outcome.bag == tmp_path / "there/surface/seed-3/rollout-001/bag"
    assert there.outcome.model_dump(exclude=TIMED) == here.outcome.model_dump(exclude=TIMED)
    assert there.truth == here.truth
    assert np.array_equal(*(read_bag(trial.outcome.bag).force for trial in (here, there)))


def test_a_worker_with_other_code_is_refused(address, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_fingerprint", iter("ab").__next__)
    orders = orders_for([prepare("surface")], range(1), tmp_path)
    with pytest.raises(BadInput, match="another version of forca"):
        list(cluster.run_on_cluster(address, orders))
