"""ROS's `launch` is not on PyPI, so here its actions only record what they are given."""

import runpy
import shutil
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from helpers import ROOT
from real_cells import write_calibration, write_cell

from forca_cli.graph.declaration import NODES, SETTINGS_VARIABLE, STAND_INS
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
        GroupAction=list,
        IncludeLaunchDescription=lambda file, launch_arguments: (file, dict(launch_arguments)),
        ResetLaunchConfigurations=lambda: ("reset", None),
        SetEnvironmentVariable=lambda name, value: (name, value),
        UnsetEnvironmentVariable=lambda name: (name, None),
    )
    for name, module in {
        "launch": SimpleNamespace(Action=object, LaunchContext=object, LaunchDescription=list),
        "launch.actions": actions,
        "launch.launch_description_sources": SimpleNamespace(PythonLaunchDescriptionSource=str),
    }.items():
        monkeypatch.setitem(sys.modules, name, module)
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
    assert [(p["name"], p["cmd"], p["env"]) for p in started] == [p[:3] for p in expected]
    assert [p["name"] for p in started] == [node.name for node in NODES]
    assert all(p["on_exit"] for p in started)
    with pytest.raises(BadInput, match="Another forca already uses DDS domain 231"):
        Domain(private=False)


@pytest.fixture
def lab(tmp_path):
    """A cell whose drivers forca is to start. Nothing here does start them."""
    return write_cell(
        tmp_path,
        drivers="start",
        arm={"address": "127.0.0.1", "kinematics": str(write_calibration(tmp_path))},
        camera={"serial": "012345"},
        wrist_camera={"serial": 67890},
    )


@pytest.mark.xdist_group("launch")
def test_a_real_cell_includes_its_drivers_as_forca_up_starts_them(launch, lab, monkeypatch):
    prefix = lab.parent
    for package, file in (
        ("ur_robot_driver", "ur_control.launch.py"),
        ("realsense2_camera", "rs_launch.py"),
    ):
        for path in (
            f"share/{package}/launch/{file}",
            f"share/ament_index/resource_index/packages/{package}",
            "ros2",
        ):
            (prefix / path).parent.mkdir(parents=True, exist_ok=True)
            (prefix / path).touch(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(prefix), prepend=":")
    monkeypatch.setenv("PATH", str(prefix), prepend=":")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    arm, fixed, wrist, *nodes = launch.start(cell=str(lab))
    assert [p["name"] for p in nodes] == [node.name for node in NODES if node not in STAND_INS]
    file, arguments = arm[-1]
    assert file.endswith("ur_robot_driver/launch/ur_control.launch.py")
    assert arguments["initial_joint_controller"] == "forward_position_controller"
    assert arguments["kinematics_params_file"] == str(prefix / "calibration.yaml")
    assert [(c[-1][1]["camera_name"], c[-1][1]["serial_no"]) for c in (fixed, wrist)] == [
        ("camera", "_012345"),
        ("wrist_camera", "_67890"),
    ]
    processes = plan(prepare(None, str(lab)), launch.held["forca_domain"])
    for group, process in zip((arm, fixed, wrist), processes, strict=False):
        given = dict(word.split(":=") for word in process.argv if ":=" in word)
        assert given == group[-1][1]
        assert dict(group[:-1])["OPENAI_API_KEY"] is None
        profile = process.environment["FASTRTPS_DEFAULT_PROFILES_FILE"]
        assert profile.endswith("loopback.xml" if group is arm else "loopback-images.xml")


@pytest.mark.xdist_group("launch")
def test_a_missing_driver_is_named_before_anything_starts(launch, lab, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "ros2" else name)
    with pytest.raises(BadInput, match="install ros-jazzy-ur-robot-driver"):
        launch.start(cell=str(lab))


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
