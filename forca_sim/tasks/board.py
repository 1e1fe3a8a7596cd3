"""The calibration board, for `forca calibrate`. It is no task, and has no file in config/tasks."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import mujoco
import numpy as np
from PIL import Image

from forca_core import vec
from forca_core.calibration import board
from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_sim.robot import FINGER_END
from forca_sim.scene import Allowed, Contact, Scene

THICKNESS = 0.003
COARSER = 4
"""Than the print, which is far finer than any camera sees it."""


class Board(Scene):
    """It is only seen: in the gripper it is a clamped sheet with no weight, which touches nothing."""

    ALLOWED: ClassVar[dict[str, Allowed]] = {"place": frozenset({"table", "gripper"})}

    def __init__(self, conditions: Mapping[str, Any], rng: np.random.Generator) -> None:
        self._held = conditions["place"] == "gripper"
        self.start_width = THICKNESS if self._held else 0.11
        self._centre = (rng.uniform(0.52, 0.56), rng.uniform(-0.03, 0.03), THICKNESS)
        self._spin = rng.uniform(-0.2, 0.2)
        pixels, dpi = board.Board().picture()
        self._half_height, self._half_width = np.multiply(pixels.shape, board.INCH / dpi / 2)
        self._picture = Image.fromarray(pixels).resize(
            (pixels.shape[1] // COARSER, pixels.shape[0] // COARSER), Image.Resampling.BOX
        )
        self._folder = tempfile.TemporaryDirectory()

    def assets(self) -> str:
        self._picture.convert("RGB").save(file := Path(self._folder.name) / "board.png")
        return f"""<asset><texture name="board" type="2d" file="{file}"/>
          <material name="board" texture="board" specular="0" emission="0.3"/></asset>"""

    def bodies(self) -> str:
        size = f"{self._half_width} {self._half_height} {THICKNESS / 2}"
        return f"""<body name="board" mocap="true">
          <geom type="box" size="{size}" material="board" class="look"/></body>"""

    def contacts(self) -> list[Contact]:
        return []

    def start(self, model: Any, data: Any, rng: np.random.Generator) -> Pose:
        shift = rng.uniform(-0.01, 0.01, 3)
        if self._held:
            return Pose.facing(
                np.add(shift, (0.5, -0.1, 0.45)), (0, -0.6, -0.75), (-0.2, -0.75, 0.6)
            )
        return Pose.facing(np.add(shift, (*self._centre[:2], 0.24)), (0, 0, -1), (0, 1, 0))

    def dress(self, model: Any, data: Any) -> None:
        position, rotation = self._centre, vec.from_rotvec((0.0, 0.0, self._spin))
        if self._held:
            mujoco.mj_kinematics(model, data)
            flange = data.site("flange")
            x, y, z = map(vec.vec, flange.xmat.reshape(3, 3).T)
            rotation = vec.compose((y, z, x), vec.from_rotvec((0.0, 0.0, self._spin / 4)))
            position = vec.add_scaled(
                vec.vec(flange.xpos), z, FINGER_END + self._half_height - 0.01
            )
        *axis, w = vec.to_quaternion(rotation)
        data.mocap_pos[0], data.mocap_quat[0] = position, (w, *axis)

    def step(self, time: float, force: float) -> None:
        """Nothing here moves by itself."""

    def score(self, trace: Trace) -> dict[str, Any]:
        return {"success": None}
