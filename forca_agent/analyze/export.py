"""A recording as a CSV table, which `forca analyze` reads back."""

from typing import TextIO

import numpy as np

from forca_agent.analyze.findings import Findings

BLOCK = 20_000


def write_csv(findings: Findings, file: TextIO) -> None:
    log, recording = findings.log, findings.recording
    parts = {"force_{} [N]": log.force, "torque_{} [Nm]": log.torque}
    if recording:
        parts |= {"position_{} [m]": recording.position, "quaternion_{}": recording.quaternion}
    there = {heading: values for heading, values in parts.items() if values is not None}
    headings = [h.format(axis) for h, values in there.items() for axis in "xyzw"[: values.shape[1]]]
    file.write(",".join(["time [s]", *headings]) + "\n")
    for first in range(0, len(log.time), BLOCK):
        rows = np.column_stack([v[first : first + BLOCK] for v in (log.time, *there.values())])
        np.savetxt(file, rows, ["%.6f", *["%.9g"] * len(headings)], delimiter=",")
