"""ROS's `launch` is not on PyPI, so here its actions only record what they are given."""

import runpy
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from helpers import ROOT

from forca_cli.graph.declaration import NODES, SETTINGS_VARIABLE
from forca_cli.graph.network import Domain
from forca_cli.graph.plan import plan
from forca_cli.options import prepare
from forca_core.errors import BadInput


@pytest.fixture
def launch(monkeypatch):
    actions = SimpleNamespace(
        DeclareLaunchArgument=lambda name, default_value, description: {name: default_value},
        OpaqueFunction=lambda function: function,
        ExecuteProcess=dict,
        Shutdown=dict,
    )
    monkeypatch.setitem(
        sys.modules, "launch", SimpleNamespace(LaunchContext=object, LaunchDescription=list)
    )
    monkeypatch.setitem(sys.modules, "launch.actions", actions)
    monkeypatch.setenv("ROS_DOMAIN_ID", "231")
    held = {}

    def start(**given):
        module = runpy.run_path(str(ROOT / "launch" / "bringup.launch.py"))
        *arguments, start_nodes = module["generate_launch_description"]()
        values = {name: value for argument in arguments for name, value in argument.items()}
        return start_nodes(
            SimpleNamespace(launch_configurations=values | given, extend_globals=held.update)
        )

    yield SimpleNamespace(start=start, held=held)
    for domain in held.values():
        domain.release()


@pytest.mark.xdist_group("launch")
def test_the_launch_file_starts_what_forca_up_starts(launch):
    started = launch.start(task="surface")
    setup = prepare("surface")
    expected = plan(setup, launch.held["forca_domain"])
    assert [(p["name"], p["cmd"], p["env"]) for p in started] == [tuple(p) for p in expected]
    assert [p["name"] for p in started] == [node.name for node in NODES]
    assert all(p["on_exit"] for p in started)
    with pytest.raises(BadInput, match="Another forca already uses DDS domain 231"):
        Domain(private=False)


@pytest.mark.xdist_group("launch")
def test_the_launch_file_refuses_a_real_cell(launch, tmp_path):
    (tmp_path / "lab.yaml").write_text("robot_ip: the-arm")
    with pytest.raises(BadInput, match="real cell is refused"):
        launch.start(cell=str(tmp_path / "lab.yaml"))


def test_only_the_twin_learns_the_seed_and_only_the_agent_the_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    setup, domain = prepare("surface", seed=987654), Domain(private=True)
    processes = plan(setup, domain)
    domain.release()
    assert [p.name for p in processes if "987654" in p.environment[SETTINGS_VARIABLE]] == [
        "twin",
        "twin_camera",
    ]
    assert [p.name for p in processes if "sk-secret" in str(p)] == ["agent"]


def test_the_package_declares_the_nine_packages_of_its_design():
    declared = {entry.text for entry in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    assert declared >= {
        "rclpy", "python3-numpy", "python3-openai-pip", "python3-yaml", "ur_robot_driver",
        "realsense2_camera", "rosbag2_py", "moveit_py", "tf_transformations",
    }  # fmt: skip
