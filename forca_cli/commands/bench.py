"""`forca bench`: the library's programs over many seeds."""

import json
from argparse import Namespace
from itertools import groupby

from forca_agent.run_folder import new_run_folder
from forca_cli import tables
from forca_cli.cluster import run_on_cluster
from forca_cli.options import prepare
from forca_cli.output import Printer, row, say
from forca_cli.task_file import built_in_tasks
from forca_cli.trials import orders_for, run_trials
from forca_core.errors import BadInput


def main(args: Namespace) -> int:
    options = {
        "conditions": args.conditions,
        "force": args.force,
        "out": args.out,
        "program": args.program,
    }
    names = args.tasks or [name for name in built_in_tasks() if name != "surface"]
    if args.program and len(names) != 1:
        raise BadInput("--program needs exactly one task.")
    setups = [prepare(name, args.cell, **options) for name in names]
    if any(setup.cell.real for setup in setups):
        raise BadInput("`forca bench` scores on the twin, and this cell is real.")
    if len({setup.assignment.brief.name for setup in setups}) < len(setups):
        raise BadInput("Two of these tasks have the same scene. Bench them one after the other.")
    seeds, printer = range(args.seed, args.seed + args.trials), Printer(as_json=args.json)
    folder = new_run_folder(args.out.absolute(), "bench")
    settings = " ".join([*(args.conditions or ()), *([] if args.force else ["--no-force"])])
    whose = args.program or "The library"
    heading = f"{whose} on the twin, seeds {seeds[0]} to {seeds[-1]}. {settings}".strip()
    finished = (
        run_on_cluster(args.cluster, orders_for(setups, seeds, folder))
        if args.cluster
        else run_trials(setups, seeds, folder, args.jobs)
    )
    statuses, all_good = set(), True
    with (folder / "trials.jsonl").open("w") as rows, (folder / "tables.md").open("w") as page:
        print(heading, file=page)
        for task, group in groupby(finished, lambda t: t.task):
            trials = []
            for trial in group:
                trials.append(trial)
                line = json.dumps(
                    {"task": task, "attempts": trial.attempts}
                    | row(trial.outcome, trial.seed, trial.truth)
                )
                print(line, file=rows, flush=True)
                if args.json:
                    print(line, flush=True)
                verdict = "succeeded" if trial.succeeded else f"failed {trial.outcome.reason}"
                say(f"[{task} {len(trials)}/{len(seeds)}] seed {trial.seed} {verdict}")
            table = tables.table(trials)
            tables.plot(trials, folder / f"{task}.png")
            print(f"\n{table}\n\n![forces]({task}.png)", file=page, flush=True)
            printer.result(f"{table}\n")
            statuses |= {trial.outcome.status for trial in trials}
            all_good &= all(trial.succeeded for trial in trials)
    printer.result(f"{heading}\nsaved in {folder}")
    return 2 if "refused" in statuses else 0 if all_good else 1
