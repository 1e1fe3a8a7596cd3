"""ros2 launch forca bringup.launch.py [cell:=twin|FILE] [task:=drawer]"""

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    ResetLaunchConfigurations,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource

from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import Process, plan
from forca_cli.options import prepare, standing_task

ARGUMENTS = {
    "cell": ("default", "twin, or a cell's file; by default, the task's own twin"),
    "task": ("default", "a built-in task, or a task's file; by default drawer, or none if real"),
    "seed": ("0", "of the twin's world"),
    "model": ("default", "needs OPENAI_API_KEY or OPENAI_BASE_URL"),
    "out": ("runs", "where run folders go"),
    "part": ("all", "on two hosts: cell, or agent"),
}


def start_nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    cell, task, model = (
        None if given[name] == "default" else given[name] for name in ("cell", "task", "model")
    )
    setup = prepare(
        standing_task(task, cell),
        cell,
        seed=int(given["seed"]),
        model=model,
        out=Path(given["out"]),
        part=given["part"],
    )
    interfaces.activate()
    domain = Domain.joinable(setup.part)
    context.extend_globals({"forca_domain": domain})  # It is held for as long as the launch lives.
    return [include(p) if p.driver else execute(p) for p in plan(setup, domain)]


def execute(process: Process) -> Action:
    return ExecuteProcess(
        cmd=process.argv,
        name=process.name,
        env=dict(process.environment),
        output="screen",
        on_exit=Shutdown(reason=f"{process.name} ended"),
    )


def include(process: Process) -> Action:
    """In a scope of its own, with the graph's DDS settings and none of our launch arguments."""
    driver, environment = process.driver, process.environment
    file = get_package_share_path(driver.package) / "launch" / driver.launch_file
    return GroupAction(
        [
            ResetLaunchConfigurations(),
            *(UnsetEnvironmentVariable(name) for name in os.environ if name not in environment),
            *(
                SetEnvironmentVariable(name, value)
                for name, value in environment.items()
                if os.environ.get(name) != value
            ),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(file)), launch_arguments=driver.arguments.items()
            ),
        ]
    )


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
