"""robosuite's Robotiq 85 behind the twin's WSG-50 firmware, the one gripper that forca can drive."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD
from forca_sim.gripper import Wsg50

PADS = [f"gripper0_right_{side}_fingerpad_collision" for side in ("left", "right")]
PAD_THICKNESS = 0.002
OPEN_WIDTH = 0.109
WIDTH_PER_RADIAN = 0.125
"""Of the motors' target, while the fingers are free."""
NEWTONS_PER_RADIAN = 235.0
"""On each pad, roughly, as the target passes blocked fingers."""
TRIM_RATE = 8.0
DRAG = 0.04
"""Radians of the target that the linkage's own friction can take up."""
SMOOTHING = 0.1
"""The linkage has no damping, and the firmware tells a grasp by fingers that stand still."""


class Fingers(Wsg50):
    """The firmware works a stand-in motor, and robosuite's two position motors follow that.

    The width comes from the fingers' own joints. A tool without fingers reports them shut.
    """

    def __init__(self) -> None:
        super().__init__()
        self._limit, self._pads = np.zeros((1, 2)), []
        self._stand_in = SimpleNamespace(
            joint=lambda _: SimpleNamespace(),
            **{
                k: [0.0] for k in ("ctrl", "actuator_length", "actuator_velocity", "actuator_force")
            },
        )
        stand_in_model = SimpleNamespace(
            actuator=lambda _: SimpleNamespace(id=0),
            actuator_forcerange=self._limit,
            actuator_gainprm=np.array([[NEWTONS_PER_RADIAN / WIDTH_PER_RADIAN]]),
        )
        self.attach(stand_in_model, self._stand_in)

    def take_over(self, data: Any) -> None:
        self._motors, self._trim = data.ctrl[6:], 0.0
        self._pads = [data.geom(pad).xpos for pad in PADS] if len(self._motors) else []
        self._stand_in.actuator_length[0] = width = self._gap() if self._pads else 0.0
        self.reset(width)

    def step(self) -> None:
        super().step()
        if not self._pads:
            return
        motor = self._stand_in
        change = SMOOTHING * (self._gap() - motor.actuator_length[0])
        width = motor.actuator_length[0] = motor.actuator_length[0] + change
        aim, most = motor.ctrl[0], self._limit[0, 1] / NEWTONS_PER_RADIAN + DRAG
        trim = self._trim + TRIM_RATE * PERIOD * (width - aim) / WIDTH_PER_RADIAN
        self._trim = vec.clip(trim, max(-DRAG, (aim - OPEN_WIDTH) / WIDTH_PER_RADIAN), DRAG)
        squeeze = vec.clip((width - aim) / WIDTH_PER_RADIAN + self._trim, -most, most)
        self._motors[:] = (OPEN_WIDTH - width) / WIDTH_PER_RADIAN + squeeze
        motor.actuator_velocity[0] = change / PERIOD
        motor.actuator_force[0] = -squeeze * NEWTONS_PER_RADIAN

    def _gap(self) -> float:
        return max(0.0, float(np.linalg.norm(self._pads[0] - self._pads[1])) - PAD_THICKNESS)
