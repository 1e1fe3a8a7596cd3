"""`forca up`: the graph, until Ctrl-C."""

from argparse import Namespace

from forca_cli.commands.common import cancel_on_signals, setup_from
from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import Process, plan
from forca_cli.graph.supervisor import Supervisor
from forca_cli.options import standing_task
from forca_cli.output import say


def main(args: Namespace) -> int:
    args.task = standing_task(args.task, args.cell)
    setup = setup_from(args)
    interfaces.activate()
    domain = Domain.joinable(setup.part)
    processes, subject = plan(setup, domain), args.task or args.cell
    what = "graph" if setup.part == "all" else setup.part
    say(f"starting the {what} for {subject} in ROS domain {domain.number}; Ctrl-C ends it")
    return keep_up(processes)


def keep_up(processes: list[Process]) -> int:
    cancel = cancel_on_signals()
    with Supervisor(processes) as supervisor:
        while not supervisor.over.wait(0.05) and not cancel.is_set():
            pass
    if supervisor.died:
        say(supervisor.died)
    return 1 if supervisor.died else 0
