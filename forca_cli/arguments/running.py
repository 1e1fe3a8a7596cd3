"""The commands that write, check and run programs."""

from pathlib import Path

from forca_cli.arguments import TASK_HELP, Command, whole_number

ON_A_REAL_CELL = "optional on a real cell"
EVERYTHING = ("cell", "json", "fast", "out", "model", "budget", "watch")


def add(command: Command) -> None:
    run = command("run", "write, roll out and revise a program until the task is done", *EVERYTHING)
    run.add_argument("task", nargs="?", metavar="TASK", help=f"{TASK_HELP}; {ON_A_REAL_CELL}")
    run.add_argument("--say", metavar="TEXT", help="an instruction in place of the task's own")
    run.add_argument(
        "--from-scratch", action="store_true", help="hide every kept program, routine and note"
    )
    run.add_argument(
        "--basic-skills", dest="basic", action="store_true", help="no press and no contact skills"
    )
    run.add_argument(
        "--feedback",
        choices=("console", "trace", "active"),
        default="active",
        help="what the model gets: printed output and final pictures; also calls and force "
        "evidence; or also diagnostics (default)",
    )
    run.add_argument(
        "--program",
        type=Path,
        metavar="FILE",
        help="roll this out first, for the model to judge and revise",
    )
    run.add_argument(
        "--tune", type=Path, metavar="FILE", help="tune this program's numbers; needs no model"
    )

    resume = command(
        "resume",
        "go on with an interrupted run; no motion is repeated unasked",
        "json",
        "model",
        "budget",
    )
    resume.add_argument("folder", type=Path, metavar="DIR")

    library = command("library", "list, show, export or remove the programs that have been kept")
    library.add_argument(
        "action", nargs="?", default="list", choices=("list", "show", "export", "remove")
    )
    library.add_argument(
        "name", nargs="?", metavar="NAME", help="an entry; for list, words to search for"
    )
    library.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="for export (default: NAME.py)"
    )

    execute = command(
        "exec", "check one program and roll it out", "cell", "json", "fast", "out", "watch"
    )
    execute.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="default: the library's program"
    )
    execute.add_argument("--task", help=f"{TASK_HELP}; {ON_A_REAL_CELL}")
    execute.add_argument(
        "--trials",
        type=whole_number(1, 100_000),
        default=1,
        metavar="N",
        help="seeds, from --seed on",
    )

    check = command("check", "check a program without moving anything", "cell", "json")
    check.add_argument("file", type=Path, metavar="FILE")
    check.add_argument("--task", help=f"{TASK_HELP}; {ON_A_REAL_CELL}")

    bench = command(
        "bench", "run the library's programs over many seeds, in lockstep", "cell", "json", "out"
    )
    bench.add_argument("tasks", nargs="*", metavar="TASK", help="default: every task with a goal")
    bench.add_argument(
        "--trials",
        type=whole_number(1, 100_000),
        default=20,
        metavar="N",
        help="seeds, from --seed on (default: 20)",
    )
    where = bench.add_mutually_exclusive_group()
    where.add_argument(
        "--cluster", metavar="ADDRESS", help="of a Dask scheduler, whose workers run the trials"
    )
    where.add_argument(
        "--jobs",
        type=whole_number(1, 1024),
        default=-1,
        metavar="N",
        help="default: one for each core",
    )

    bench.add_argument("--program", type=Path, metavar="FILE", help="in place of the library's")

    up = command("up", "start the node graph, until Ctrl-C", "cell", "out", "model", "watch")
    up.add_argument("--task", help=f"{TASK_HELP} (default on the twin: drawer)")
    up.add_argument(
        "--part",
        choices=("all", "cell", "agent"),
        default="all",
        help="on two hosts: every node but the agent, or the agent alone",
    )
    for visiting in (run, execute):
        visiting.add_argument(
            "--remote",
            dest="part",
            action="store_const",
            const="agent",
            default="all",
            help="use the cell that `forca up --part cell` runs, on another host",
        )

    stand_in = command("stand-in", "run the twin's drivers alone, for a real cell to attach to")
    stand_in.add_argument(
        "--cell", metavar="FILE", help="default: stand-in, or air-stand-in for an aerial task"
    )
    stand_in.add_argument("--task", help=f"{TASK_HELP} (default: drawer, or air-pick)")
    stand_in.add_argument("--seed", type=whole_number(0, 2**62), default=0, metavar="N")
    for option, name, text in (
        ("--set", "conditions", "fix one of the task's conditions"),
        ("--fault", "faults", "start with a fault, such as speed_slider=0.3 or silent=[wrench]"),
    ):
        stand_in.add_argument(option, dest=name, action="append", metavar="KEY=VALUE", help=text)

    command("env", 'print what ros2 needs to find forca; use as: eval "$(forca env)"')
