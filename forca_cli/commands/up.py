"""`forca up`: the graph, until Ctrl-C."""

from argparse import Namespace

from forca_cli.commands.common import cancel_on_signals, setup_from
from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import plan
from forca_cli.graph.supervisor import Supervisor
from forca_cli.output import say


def main(args: Namespace) -> int:
    setup = setup_from(args)
    interfaces.activate()
    domain, cancel = Domain(private=False), cancel_on_signals()
    say(
        f"starting the graph for {setup.assignment.brief.name} in ROS domain {domain.number}; Ctrl-C ends it"
    )
    with Supervisor(plan(setup, domain)) as supervisor:
        while not supervisor.over.wait(0.05) and not cancel.is_set():
            pass
    if supervisor.died:
        say(supervisor.died)
    return 1 if supervisor.died else 0
