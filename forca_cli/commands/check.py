"""`forca check`: the checks alone. The lockstep twin gives the scene, or a real cell as it stands."""

from argparse import Namespace

from forca_cli.commands.common import cancel_on_signals, setup_from
from forca_cli.hosts import open_host
from forca_cli.output import harmless
from forca_cli.program_file import load_program


def main(args: Namespace) -> int:
    setup = setup_from(args)
    job = setup.assignment.job(load_program(args.file), "user")
    cancel = cancel_on_signals()
    with open_host(setup.model_copy(update={"fast": not setup.cell.real}), cancel) as host:
        stage = host.stage(args.seed)
        if not setup.cell.real:
            stage.prepare()
        outcome = stage.run(job, lambda phase, text: None, cancel)
    if args.json:
        print(outcome.model_dump_json(include={"status", "reason", "findings"}))
    else:
        for finding in outcome.findings:
            print(harmless(f"{args.file}: {'error' if finding.error else 'note'}: {finding}"))
        verdict = {"completed": "passed", "refused": "refused"}.get(outcome.status, outcome.reason)
        print(harmless(f"{args.file}: {verdict}"))
    return {"completed": 0, "refused": 2}.get(outcome.status, 1)
