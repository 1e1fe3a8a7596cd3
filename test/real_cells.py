"""Files for real cells whose hardware is the twin. Every address in them is 127.0.0.1."""

from pathlib import Path

import numpy as np
import yaml
from helpers import PACED, ROOT

from forca_cli.cell_file import CALIBRATED_LINKS
from forca_cli.documents import merged
from forca_core.arms import ARMS
from forca_core.kinematics import nominal_origins

STAND_IN = ROOT / "config" / "cells" / "stand-in.yaml"
AIR_STAND_IN = STAND_IN.with_name("air-stand-in.yaml")
PATIENT = yaml.safe_load(Path(PACED).read_text()) | {"kind": "real"}
STYLUS = {
    "mounted": "stylus",
    "tools": {"stylus": {"length": 0.24, "mass": 1.22, "centre_of_mass": [0, 0, 0.072]}},
}
SEPARATE_SENSOR = {
    "separate": True,
    "includes_weight": True,
    "frame": "ft_sensor",
    "rate": 250,
    "sign": "by_tool",
    "position": [0.0, 0.01, 0.03],
    "quaternion": [0.0, 0.0, 0.70711, 0.70711],
}


def write_cell(folder, like=STAND_IN, **changes):
    """A built-in cell, with these changes."""
    file = folder / "lab.yaml"
    file.write_text(yaml.safe_dump(merged(yaml.safe_load(like.read_text()), changes)))
    return file


def write_calibration(folder, model="ur5e"):
    """As ur_calibration writes it: each joint is up to 0.5 mm and 2 mrad from nominal."""
    errors = np.random.default_rng(0).uniform(-1, 1, (6, 6)) * np.repeat([0.0005, 0.002], 3)
    links = {
        name: dict(zip(("x", "y", "z", "roll", "pitch", "yaw"), origin.tolist(), strict=True))
        for name, origin in zip(
            CALIBRATED_LINKS, nominal_origins(ARMS[model]) + errors, strict=True
        )
    }
    file = folder / "calibration.yaml"
    file.write_text(yaml.safe_dump({"kinematics": links | {"hash": "calib_1"}}))
    return file
