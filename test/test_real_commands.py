"""A real cell as a user starts it: `forca stand-in` in one terminal, a command in another."""

import signal
import subprocess

import pytest
from helpers import DONE, FORCA, call, forca, rows
from hostile import FINE
from real_cells import PATIENT, write_cell

from benchmarks.lab import agree_to_everything, commissioned
from forca_cli.graph.visitor import visiting
from forca_cli.main import main


def test_an_instruction_is_enough_and_nothing_is_scored(model, tmp_path):
    cell = str(write_cell(tmp_path, **PATIENT, gripper={"port": 21435}, wrist_camera="none"))
    server = model(call("run_program", source=FINE), *[call("finish", **DONE)] * 2)
    with (
        commissioned(tmp_path / "lab.yaml", 35),
        visiting(cell, "person") as node,
        subprocess.Popen([*FORCA, "stand-in", "--cell", cell]) as stand_in,
    ):
        asked = agree_to_everything(node)
        try:
            process = forca("run", "--cell", cell, "--say", "Go up.", "--json", cwd=tmp_path)
        finally:
            stand_in.send_signal(signal.SIGINT)
    assert (process.returncode, stand_in.returncode) == (0, 0), process.stderr
    assert [(row["status"], "truth" in row) for row in rows(process)] == [("completed", False)] * 2
    assert (asked[:2], asked[-1]) == (["reset", "approve"], "judge")
    assert "Go up." in server.requests[0]["messages"][1]["content"][0]["text"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --cell stand-in", "or an instruction with --say"),
        ("run --cell stand-in --say Wave.", "needs a model"),
        ("exec --cell stand-in", "Give a program's file"),
        ("bench drawer --cell stand-in", "this cell is real"),
        ("stand-in --cell twin", "drivers: attach"),
        ("stand-in --fault stop=sudden", "'protective'"),
    ],
)
def test_what_makes_no_sense_is_refused_before_anything_starts(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
