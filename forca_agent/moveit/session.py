"""Every call to moveit_py. It runs in the worker's process, which alone imports MoveIt."""

# ruff: noqa: PLC0415
# mypy: disable-error-code="import-not-found, import-untyped"

import copy
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from forca_agent.moveit.description import GROUP, STANDING_LINKS, TIP, TOOL_MAY_TOUCH, WORLD, srdf
from forca_agent.moveit.problem import Problem, Scene
from forca_core.pose import Array
from forca_core.state import Joints
from forca_skills.share import share

SECONDS = 3.0
TABLE = (10.0, 10.0, 1.0)
CHECK_EVERY = 0.0002
"""Of the sum of all the joints' ranges: 0.014 rad, or about a centimetre."""
NO_PATH = ("PLANNING_FAILED", "TIMED_OUT", "START_STATE_INVALID", "GOAL_STATE_INVALID")


def solve(problem: Problem) -> list[Joints] | None:
    from moveit.planning import PlanRequestParameters
    from moveit_msgs.msg import MoveItErrorCodes

    moveit = _start(problem.scene.urdf)
    with moveit.get_planning_scene_monitor().read_only() as empty:
        scene = copy.copy(empty)
    _furnish(scene, problem.scene)
    # Copies of the scene's state, because a start state without the tool would detach it.
    start, goal = copy.copy(scene.current_state), copy.copy(scene.current_state)
    for state, joints in ((start, problem.start), (goal, problem.goal)):
        state.set_joint_group_positions(GROUP, np.array(joints, float))
        state.update()
    arm = moveit.get_planning_component(GROUP)
    arm.set_start_state(robot_state=start)
    arm.set_goal_state(robot_state=goal)
    arm.set_path_constraints(_constraints(problem))
    result = arm.plan(
        single_plan_parameters=PlanRequestParameters(moveit, ""), planning_scene=scene
    )
    if not result:
        if (code := result.error_code.val) in [getattr(MoveItErrorCodes, name) for name in NO_PATH]:
            return None
        raise RuntimeError(f"MoveItErrorCodes {code}")
    path = result.trajectory.get_robot_trajectory_msg().joint_trajectory
    columns = [path.joint_names.index(name) for name in problem.ranges]
    return [tuple(point.positions[column] for column in columns) for point in path.points]


@cache
def _start(urdf: str) -> Any:
    from moveit.planning import MoveItPy

    _keep_off_the_graph()
    parameters = {
        "robot_description": urdf,
        "robot_description_semantic": srdf(),
        "planning_pipelines": {"pipeline_names": ["ompl"]},
        "plan_request_params": {
            "planning_pipeline": "ompl",
            "planning_time": SECONDS,
            "planning_attempts": 1,
        },
        # No adapters: they would only time the path, and publish it.
        "ompl": {
            "planning_plugins": ["ompl_interface/OMPLPlanner"],
            "planner_configs": {
                # MoveIt reads `interpolate` as text, and takes only 0 or 1.
                "Connect": {"type": "geometric::RRTConnect", "range": 0.6, "interpolate": 0}
            },
            GROUP: {
                "default_planner_config": "Connect",
                "longest_valid_segment_fraction": CHECK_EVERY,
                "enforce_joint_model_state_space": True,
            },
        },
    }
    return MoveItPy(
        node_name="forca_planner", config_dict=parameters, provide_planning_service=False
    )


def _keep_off_the_graph() -> None:
    """MoveIt makes a node, which would listen to a lab's own MoveIt, and open sockets to the network."""
    for name in [name for name in os.environ if name.startswith(("ROS_", "FASTDDS_"))]:
        del os.environ[name]
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="OFF",
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
        FASTRTPS_DEFAULT_PROFILES_FILE=str(share() / "config" / "dds" / "loopback.xml"),
    )


def _furnish(target: Any, scene: Scene) -> None:
    from moveit_msgs.msg import AttachedCollisionObject

    table = _box((0.0, 0.0, scene.table_height - TABLE[2] / 2), TABLE)
    for name, shapes in (("table", table), ("things", _spheres(scene.things))):
        if shapes["primitives"]:
            target.apply_collision_object(_object(name, WORLD, shapes))
        for link in STANDING_LINKS:
            target.allowed_collision_matrix.set_entry(name, link, True)
    tool = AttachedCollisionObject(
        link_name=TIP, object=_object("tool", TIP, _spheres(scene.tool)), touch_links=TOOL_MAY_TOUCH
    )
    if not target.process_attached_collision_object(tool):
        raise RuntimeError("MoveIt refused the tool.")


def _constraints(problem: Problem) -> Any:
    from moveit_msgs.msg import BoundingVolume, Constraints, JointConstraint, PositionConstraint

    joints = [
        JointConstraint(
            joint_name=name,
            position=(low + high) / 2,
            tolerance_above=(high - low) / 2,
            tolerance_below=(high - low) / 2,
            weight=1.0,
        )
        for name, (low, high) in problem.ranges.items()
    ]
    corners = np.array([problem.scene.workspace.low, problem.scene.workspace.high], float)
    region = BoundingVolume(**_box(corners.mean(axis=0).tolist(), np.ptp(corners, axis=0).tolist()))
    workspace = PositionConstraint(link_name=TIP, constraint_region=region, weight=1.0)
    workspace.header.frame_id = WORLD
    return Constraints(joint_constraints=joints, position_constraints=[workspace])


def _object(name: str, frame: str, shapes: dict[str, list[Any]]) -> Any:
    from moveit_msgs.msg import CollisionObject

    message = CollisionObject(id=name, operation=CollisionObject.ADD, **shapes)
    message.header.frame_id = frame
    return message


def _box(centre: Sequence[float], size: Sequence[float]) -> dict[str, list[Any]]:
    return _shapes("BOX", [[*centre, *size]])


def _spheres(rows: Array) -> dict[str, list[Any]]:
    return _shapes("SPHERE", rows.tolist())


def _shapes(kind: str, rows: list[list[float]]) -> dict[str, list[Any]]:
    from geometry_msgs.msg import Point, Pose
    from shape_msgs.msg import SolidPrimitive

    code = getattr(SolidPrimitive, kind)
    return {
        "primitives": [SolidPrimitive(type=code, dimensions=row[3:]) for row in rows],
        "primitive_poses": [Pose(position=Point(x=x, y=y, z=z)) for x, y, z, *_ in rows],
    }
