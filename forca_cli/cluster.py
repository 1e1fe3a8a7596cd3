"""Runs trials on a Dask cluster. Its workers need the same forca, and none of our files."""

import hashlib
import io
import tempfile
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import forca_agent
import forca_cli
import forca_core
import forca_sim
import forca_skills
from forca_agent.run_folder import OUTCOME, read_outcome, save_outcome
from forca_cli.options import Setup
from forca_cli.output import say
from forca_cli.trials import Order, Trial, run_trial
from forca_core.errors import BadInput

CONNECT_SECONDS = 10
AHEAD = 256
"""So many trials are handed out at once. A finished one waits, with its bag, in its worker's memory."""


def run_on_cluster(address: str, orders: Sequence[Order]) -> Iterator[Trial]:
    """In order, with each trial's files brought into its folder here."""
    try:
        from distributed import Client, KilledWorker  # noqa: PLC0415
    except ImportError:
        raise BadInput(
            "--cluster needs Dask. Install forca's `dask` extra: see docs/install.md."
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"No Dask scheduler answers at {address}: {error}.") from None
    with client:
        if not client.nthreads():
            say(f"waiting for a worker to join {address}")
        ours = _fingerprint()
        handed_out = (client.submit(_run_packed, s, n, ours, pure=False) for s, n, _ in orders)
        futures = deque(islice(handed_out, AHEAD))
        for _, seed, folder in orders:
            try:
                trial, files = futures.popleft().result()
            except KilledWorker as error:
                raise BadInput(f"Seed {seed} ended every worker that tried it: {error}") from None
            futures.extend(islice(handed_out, 1))
            yield _unpack(trial, files, folder)


def _fingerprint() -> str:
    packages = (forca_agent, forca_cli, forca_core, forca_sim, forca_skills)
    files = (file for p in packages for file in sorted(Path(p.__path__[0]).rglob("*.py")))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _run_packed(setup: Setup, seed: int, fingerprint: str) -> tuple[Trial, bytes]:
    if fingerprint != _fingerprint():
        raise BadInput("A worker has another version of forca. Install this one on every worker.")
    with tempfile.TemporaryDirectory() as scratch:
        trial = run_trial(setup, seed, folder := Path(scratch) / "trial")
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for file in folder.rglob("*"):
                archive.write(file, file.relative_to(folder))
    return trial, packed.getvalue()


def _unpack(trial: Trial, files: bytes, folder: Path) -> Trial:
    with zipfile.ZipFile(io.BytesIO(files)) as archive:
        archive.extractall(folder)
    for file in folder.rglob(OUTCOME):
        save_outcome(file.parent, read_outcome(file.parent))
    if trial.outcome.bag is None:
        return trial
    return replace(trial, outcome=read_outcome(folder / trial.outcome.bag.parent.name))
