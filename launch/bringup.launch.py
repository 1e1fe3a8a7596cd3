"""ros2 launch forca bringup.launch.py [cell:=twin|FILE] [task:=drawer]"""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import plan
from forca_cli.options import prepare

ARGUMENTS = {
    "cell": ("default", "twin, or a cell's file; by default, the task's own twin"),
    "task": ("drawer", "a built-in task, or a task's file"),
    "seed": ("0", "of the twin's world"),
    "model": ("default", "needs OPENAI_API_KEY or OPENAI_BASE_URL"),
    "out": ("runs", "where run folders go"),
}


def start_nodes(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    cell, model = (None if given[name] == "default" else given[name] for name in ("cell", "model"))
    setup = prepare(
        given["task"], cell, seed=int(given["seed"]), model=model, out=Path(given["out"])
    )
    interfaces.activate()
    domain = Domain(private=False)
    context.extend_globals({"forca_domain": domain})  # It is held for as long as the launch lives.
    return [
        ExecuteProcess(
            cmd=process.argv,
            name=process.name,
            env=dict(process.environment),
            output="screen",
            on_exit=Shutdown(reason=f"{process.name} ended"),
        )
        for process in plan(setup, domain)
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
