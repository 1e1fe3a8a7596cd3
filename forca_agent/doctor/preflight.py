"""The doctor's quick checks, before each rollout on a real cell."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from forca_agent.doctor.machine import check_disk
from forca_core.config import BodyName, CellConfig
from forca_core.doctor.examination import examine
from forca_core.doctor.findings import Finding, refuse_failures
from forca_core.doctor.samples import Listener
from forca_skills.push_record import push_status

SECONDS = 0.5


def _examine_arm(config: CellConfig, listener: Listener) -> list[Finding]:
    findings = examine(config, listener.listen(SECONDS, config.cameras))
    # A diagnostic may begin in contact. Before any other rollout, zeroing judges the bias.
    return [finding for finding in findings if finding.check != "bias"]


class Checks(NamedTuple):
    permits: Sequence[Callable[[CellConfig], Finding]] = ()
    examinations: Sequence[Callable[[CellConfig, Listener], list[Finding]]] = ()


CHECKS: dict[BodyName, Checks] = {"arm": Checks([push_status], [_examine_arm]), "aerial": Checks()}
"""A flight stack is checked all the time by the monitor, and by the skills' node in a hover."""


def require_permit(config: CellConfig, folder: Path) -> None:
    """What takes no time, and so comes before a person is asked for approval."""
    refuse_failures(
        [*(permit(config) for permit in CHECKS[config.body].permits), check_disk(folder)]
    )


def preflight(config: CellConfig, listener: Listener) -> list[Finding]:
    """Raises a fault, or returns the warnings. The runner itself tries the sandbox and the gripper."""
    permits, examinations = CHECKS[config.body]
    findings = [finding for look in examinations for finding in look(config, listener)]
    refuse_failures([*(permit(config) for permit in permits), *findings])
    return [finding for finding in findings if not finding.sound]
