"""`forca check`: the checks alone. Nothing moves, so the lockstep twin gives the scene."""

from argparse import Namespace

from forca_agent.jobs import Job
from forca_cli.commands.common import cancel_on_signals, setup_from
from forca_cli.files import load_program
from forca_cli.hosts import open_host
from forca_cli.output import harmless


def main(args: Namespace) -> int:
    setup = setup_from(args)
    job = Job(
        source=load_program(args.file),
        author="user",
        time_limit=setup.assignment.brief.time_limit,
        force=args.force,
    )
    cancel = cancel_on_signals()
    with open_host(setup, cancel, fast=True) as host:
        stage = host.stage(args.seed)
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
