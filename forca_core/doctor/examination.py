"""Every check that needs only the drivers' topics."""

from collections.abc import Collection

from forca_core.config import CellConfig
from forca_core.doctor.arm import judge_arm
from forca_core.doctor.cameras import judge_cameras
from forca_core.doctor.findings import Finding
from forca_core.doctor.samples import Samples
from forca_core.doctor.wrench import judge_wrench


def examine(
    config: CellConfig, samples: Samples, unmeasured: Collection[str] = ()
) -> list[Finding]:
    """`unmeasured` are the sections of the cell's file that have no values yet."""
    findings = [
        *judge_arm(config, samples),
        *judge_wrench(config, samples),
        *judge_cameras(config, samples, unmeasured),
    ]
    needs_mass = "payload" in unmeasured and config.sensor.includes_weight
    return [finding for finding in findings if not (needs_mass and finding.check == "bias")]
