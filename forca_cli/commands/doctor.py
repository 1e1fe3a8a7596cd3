"""`forca doctor`: checks a cell's set-up, and moves nothing."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Iterator

from forca_agent.doctor.machine import check_disk, check_model, check_sandbox
from forca_cli.cell_file import require_arm
from forca_cli.commissioning.checkup import check_cell
from forca_cli.commissioning.draft import load_draft
from forca_cli.commissioning.drivers import open_drivers
from forca_cli.options import configured_model
from forca_cli.output import Printer
from forca_core.doctor.findings import Finding, fail
from forca_core.errors import BadInput, Halt


def main(args: Namespace) -> int:
    require_arm(args.cell, "doctor")
    printer, levels = Printer(as_json=args.json), []
    for finding in _findings(args):
        levels.append(finding.level)
        if args.json:
            print(json.dumps(finding._asdict()), flush=True)
        else:
            printer.result(_shown(finding))
    printer.result(f"{levels.count('fail')} failed, {levels.count('warn')} warned")
    return 1 if "fail" in levels else 0


def _findings(args: Namespace) -> Iterator[Finding]:
    draft, model = load_draft(args.cell), configured_model(args.model)
    yield check_disk(args.out)
    yield check_sandbox()
    yield check_model(model)
    try:
        with open_drivers(draft.cell) as visit:
            yield from check_cell(draft, visit, push=args.push or not draft.cell.real)
    except (BadInput, Halt) as error:
        yield fail("drivers", str(error))


def _shown(finding: Finding) -> str:
    level = finding.level if finding.sound else finding.level.upper()
    head = f"{level:5}{finding.check:19}"
    return textwrap.fill(
        finding.text, 100, initial_indent=head, subsequent_indent=" " * len(head),
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip
