"""The commands that put another front on forca: a window, and a coding assistant."""

from forca_cli.arguments import TASK_HELP, Command, whole_number


def add(command: Command) -> None:
    panel = command("panel", "a window to start, watch, approve and stop runs on a running graph")
    panel.add_argument("--cell", metavar="FILE", help="the graph's cell (default: twin)")

    mcp = command(
        "mcp", "serve the agent's tools to a coding assistant, over stdio", "cell", "fast", "out"
    )
    mcp.add_argument("--task", help=f"{TASK_HELP} (default on the twin: drawer)")
    mcp.add_argument("--say", metavar="TEXT", help="an instruction in place of the task's own")
    mcp.add_argument(
        "--from-scratch",
        dest="hide_library",  # `from_scratch` would ask for a model of forca's own.
        action="store_true",
        help="hide every kept program, routine and note",
    )
    mcp.add_argument(
        "--max-rollouts", type=whole_number(1, 20), metavar="N", help="in each run (default: 20)"
    )
    mcp.add_argument(
        "--max-minutes", type=whole_number(1, 240), metavar="N", help="of each run (default: 240)"
    )
