"""All of the doctor's checks on a cell's drivers, in the order in which a person mends things."""

from collections.abc import Iterator

from forca_cli.commissioning.draft import COMMANDS, Draft
from forca_cli.commissioning.drivers import Visit
from forca_cli.commissioning.gripper import check_gripper
from forca_cli.commissioning.hands import choose_hand
from forca_core.config import CellConfig
from forca_core.doctor.examination import examine
from forca_core.doctor.findings import Finding, fail, skip
from forca_core.doctor.push import CHECK, push_test
from forca_core.doctor.samples import Samples
from forca_skills.push_record import push_status, record_push

SECONDS = 5.0


def check_cell(draft: Draft, visit: Visit, *, push: bool) -> Iterator[Finding]:
    cell = draft.cell
    for part in draft.unmeasured:
        yield fail("file", f"Its values for `{part}` are still empty. Run `{COMMANDS[part]}`.")
    samples = visit.listener.listen(SECONDS, cell.cameras)
    yield from examine(cell, samples, draft.unmeasured)
    if cell.gripper.driver == "own":
        yield skip("gripper", "its driver is your own")
    else:
        yield check_gripper(visit.node, visit.gripper, 3 * cell.timeouts.runner)
    if push:
        yield (finding := _push(cell, visit, samples))
        if cell.real and finding.level != "skip":
            record_push(cell, passed=finding.level == "ok")
            return
    if cell.real:
        yield push_status(cell)


def _push(cell: CellConfig, visit: Visit, samples: Samples) -> Finding:
    if not samples.at_rest:
        return skip(CHECK, "It needs the joints of an arm at rest.")
    return push_test(cell, visit.listener, choose_hand(cell, visit.node, samples.flange(cell)[1]))
