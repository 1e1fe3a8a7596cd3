"""What a lab would measure and write into the cell's file, read from robosuite's model.

That is the arm's dimensions, the payload, the sensor's mounting, the camera's pose and the table's
height. Nothing here reads a task's objects. Every limit keeps forca's default.
"""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from forca_cli.cell_file import with_defaults
from forca_core.config import CellConfig

CAMERA = "agentview"
SENSOR = "gripper0_right_ft_frame"
QUARTER = np.pi / 2
R_HF = Rotation.from_euler("z", QUARTER)
"""forca's flange in robosuite's hand: its fingers open along x, and robosuite's along y."""
WORKSPACE = {"low": (0.15, -0.5, -0.02), "high": (0.85, 0.5, 0.75)}
"""It reaches below the table, since robosuite's wiper works by sinking into it."""

TOOLS = {
    "Robotiq85Gripper": {
        "description": "robosuite's Robotiq 85.",
        "length": 0.154,
        "fingers": (-0.055, 0.0, 0.011),
        "spheres": [(0, 0, -0.12, 0.05), (-0.042, 0, -0.078, 0.04), (0.042, 0, -0.078, 0.04)],
    },
    "WipingGripper": {
        "description": "robosuite's wiper: a flat pad, 120 mm along the tool's x axis by 60 mm.",
        "length": 0.03,
        "fingers": (-0.03, -0.02, 0.01),
        "spheres": [
            (x, y, -0.015, 0.026) for x in (-0.045, -0.015, 0.015, 0.045) for y in (-0.015, 0.015)
        ],
    },
}


def describe(env: Any) -> CellConfig:
    """forca has the arm stand on the table, so its world starts under robosuite's pedestal."""
    model, data = env.sim.model._model, env.sim.data._data
    base, hand, sensor = (
        data.body("robot0_base").xpos,
        data.body("robot0_right_hand"),
        data.site(SENSOR),
    )
    origin = np.array([*base[:2], env.table_offset[2]])
    R_FW = (Rotation.from_matrix(hand.xmat.reshape(3, 3)) * R_HF).inv()
    tool = model.site(SENSOR).bodyid[0]
    payload = {
        "mass": model.body_subtreemass[tool],
        "centre_of_mass": R_FW.apply(data.subtree_com[tool] - hand.xpos).tolist(),
    }
    camera = data.camera(CAMERA)
    fields = {
        "arm": {"origins": _origins(model, pedestal=base[2] - origin[2])},
        "workspace": WORKSPACE,
        "tools": {"robosuite": TOOLS[type(env.robots[0].gripper["right"]).__name__] | payload},
        "mounted": "robosuite",
        "sensor": {
            "separate": True,
            "frame": SENSOR,
            "sign": "by_tool",
            "position": R_FW.apply(sensor.xpos - hand.xpos).tolist(),
            "quaternion": (R_FW * Rotation.from_matrix(sensor.xmat.reshape(3, 3)))
            .as_quat()
            .tolist(),
        },
        "camera": {
            "position": (camera.xpos - origin).tolist(),
            "quaternion": Rotation.from_matrix(camera.xmat.reshape(3, 3) * (1, -1, -1))
            .as_quat()
            .tolist(),
        },
        "wrist_camera": "none",
    }
    return CellConfig.model_validate(with_defaults(fields))


def _origins(model: Any, pedestal: float) -> list[tuple[float, ...]]:
    """As a factory calibration gives them. robosuite's lengths are up to 1.6 mm off a UR5e's."""
    links = ("shoulder", "upper_arm", "forearm", "wrist_1", "wrist_2", "wrist_3")
    shoulder, upper, fore, first, second, third = (
        model.body(f"robot0_{k}_link").pos for k in links
    )
    return [
        (0, 0, pedestal + shoulder[2], 0, 0, 0),
        (0, 0, 0, QUARTER, 0, 0),
        (-fore[2], 0, 0, 0, 0, 0),
        (-first[2], 0, upper[1] + fore[1] + second[1], 0, 0, 0),
        (0, -third[2], 0, QUARTER, 0, 0),
        (0, model.body("robot0_right_hand").pos[1], 0, 0, QUARTER, QUARTER),
    ]
