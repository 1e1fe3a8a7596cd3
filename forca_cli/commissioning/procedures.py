"""Each calibration: its poses, what it takes from each, and the lines that it gives for the file."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from forca_core import vec
from forca_core.calibration.board import Board
from forca_core.calibration.hand_eye import fit_hand_eye
from forca_core.calibration.payload import fit_payload
from forca_core.calibration.pivot import fit_tip
from forca_core.config import CameraName, CellConfig, Sphere
from forca_core.doctor.cameras import KEYS
from forca_core.doctor.samples import Samples
from forca_core.errors import BadInput
from forca_core.pose import Array, Pose
from forca_core.vec import Vec

OFF_AXIS = 0.002
LEAST_ERROR = 0.002
"""A D455's depth is no better than this, however well its pose is known."""


class Result(NamedTuple):
    """`values` go into the cell's file. `figures` are in SI units, and `remarks` tell them."""

    values: dict[str, Any]
    figures: dict[str, float]
    remarks: list[str]


class Procedure(ABC):
    advice: str
    """For a person who moves the arm."""
    turns: Sequence[Vec]
    """Rotation vectors in degrees from the first pose, in `world`: only tilts show a weight."""
    cameras: Sequence[CameraName] = ()
    carried: Sequence[Sphere] = ()
    """What else is on the tool meanwhile."""

    def __init__(self, cell: CellConfig) -> None:
        self._cell = cell
        self.flanges: list[Pose] = []

    def add(self, samples: Samples) -> None:
        """Raises `BadInput` for a pose that is of no use."""
        if not samples.at_rest:
            raise BadInput("The arm was not at rest.")
        self._measure(samples)
        self.flanges.append(samples.flange_pose(self._cell))

    def _measure(self, samples: Samples) -> None:  # noqa: B027
        """Keep what else this pose shows. A later one may replace it, by `len(self.flanges)`."""

    @abstractmethod
    def solve(self) -> Result: ...


def _ring(tilt: float, spins: Sequence[float], first: float = 0.0) -> list[Vec]:
    angles = first + np.arange(len(spins)) * math.tau / len(spins)
    return [(tilt * math.cos(a), tilt * math.sin(a), s) for a, s in zip(angles, spins, strict=True)]


class Payload(Procedure):
    advice = (
        "Take seven poses or more, with nothing touching the tool: upright, tilted by 45° or more "
        "to each side, and upright again. Do not press Play between them: that zeroes the sensor."
    )
    turns = (vec.ZERO, *_ring(30, [0] * 4), vec.ZERO, *_ring(30, [0] * 4, 0.8)[::-1], vec.ZERO)

    def __init__(self, cell: CellConfig, pendant: tuple[float, Vec] | None) -> None:
        """`pendant` is the mass and centre that the robot takes out, if it does."""
        super().__init__(cell)
        self._pendant = pendant
        self._readings: list[tuple[float, Array]] = []

    def _measure(self, samples: Samples) -> None:
        if not samples.wrench.usable:
            raise BadInput(f"No wrench came on {samples.wrench.topic}. Run `forca doctor`.")
        reading = samples.joints.stamps.mean(), samples.on_flange(self._cell)
        self._readings[len(self.flanges) :] = [reading]

    def solve(self) -> Result:
        readings, (mass, centre) = (
            self._readings[: len(self.flanges)],
            self._pendant or (None, vec.ZERO),
        )
        fit = fit_payload(
            [flange.rotation for flange in self.flanges],
            [wrench for _, wrench in readings],
            times=[time for time, _ in readings],
            subtracted_mass=mass,
            subtracted_centre=centre,
        )
        tool = {"mass": round(fit.mass, 3), "centre_of_mass": _rounded(fit.centre_of_mass, 4)}
        remarks = [
            f"residual: {fit.force_residual:.2f} N and {fit.torque_residual:.3f} N·m",
            f"mass: {fit.mass:.3f} ± {fit.mass_uncertainty:.3f} kg",
            f"the sensor's bias, which forca zeroes away: {vec.show(_rounded(fit.force_bias, 1))} N",
        ]
        if self._pendant:
            millimetres = vec.show(_rounded(vec.scale(fit.centre_of_mass, 1e3), 0))
            remarks.append(
                f"The tool is {fit.mass_error:+.3f} kg from the pendant's payload. Set that to "
                f"{fit.mass:.2f} kg at {millimetres} mm too: it is the robot that takes it out."
            )
        figures = {
            "residual": fit.force_residual,
            "torque_residual": fit.torque_residual,
            "uncertainty": fit.mass_uncertainty,
        }
        return Result({"tools": {self._cell.mounted: tool}}, figures, remarks)


class Tip(Procedure):
    advice = (
        "Fix a sharp point to the table. Take five poses or more with the tool's tip on it, tilted "
        "by 20° or more to different sides."
    )
    turns = (vec.ZERO, *_ring(30, [20, -20] * 3))

    def solve(self) -> Result:
        fit = fit_tip(self.flanges)
        if fit.tip[2] <= 0:
            raise BadInput(
                f"The point that stood still, {vec.show(fit.tip)}, is behind the flange."
            )
        remarks = [
            f"residual: {fit.residual * 1e3:.2f} mm",
            f"tip: {vec.show(_rounded(vec.scale(fit.tip, 1e3), 1))} ± {fit.uncertainty * 1e3:.1f} mm",
        ]
        if (aside := math.hypot(*fit.tip[:2])) > OFF_AXIS:
            remarks.append(
                f"The tip is {aside * 1e3:.1f} mm off the flange's axis, where forca takes it to be. "
                "Straighten the tool, or allow for that in your programs."
            )
        values = {"tools": {self._cell.mounted: {"length": round(fit.tip[2], 4)}}}
        return Result(values, {"residual": fit.residual, "uncertainty": fit.uncertainty}, remarks)


class HandEye(Procedure):
    turns = (vec.ZERO, *_ring(22, [25, -25] * 4), *_ring(12, [-30, 30] * 3, 0.4)[::-1])

    def __init__(self, cell: CellConfig, camera: CameraName, board: Board) -> None:
        super().__init__(cell)
        if camera == "wrist" and not cell.wrist_camera:
            raise BadInput("The cell's file says that there is no wrist camera.")
        self._board, self.cameras = board, [camera]
        self._targets: list[Pose] = []
        where = "Lay the board flat on the table"
        if camera == "fixed":
            where = "Clamp the board in the fingers by a short edge"
            width, length = board.columns * board.square, board.rows * board.square
            self.carried = [(0.0, 0.0, length / 2, math.hypot(width, length) / 2 + 0.02)]
        self.advice = (
            f"{where}, 0.3 to 0.5 m from the camera. Take twelve poses or more that show it, turned "
            "by 20° or more about all three axes."
        )

    def _measure(self, samples: Samples) -> None:
        shot = samples.cameras[self.cameras[0]]
        if not (shot.color.usable and shot.intrinsics):
            raise BadInput(f"No new image came on {shot.color.topic}. Run `forca doctor`.")
        sighting = self._board.find(shot.color.values, shot.intrinsics, shot.distortion)
        self._targets[len(self.flanges) :] = [sighting.pose]

    def solve(self) -> Result:
        fit = fit_hand_eye(self.flanges, self._targets[: len(self.flanges)], self.cameras[0])
        key = KEYS[self.cameras[0]]
        mount = getattr(self._cell, key)
        lines = {
            "parent": mount.parent,
            "child": mount.child,
            "position": _rounded(fit.camera.position, 5),
            "quaternion": dict(zip("xyzw", _rounded(fit.camera.quaternion, 6), strict=True)),
            "calibration_error": round(max(LEAST_ERROR, fit.residual, 2 * fit.uncertainty), 4),
        }
        remarks = [
            f"residual: {fit.residual * 1e3:.2f} mm and {math.degrees(fit.angle_residual):.2f}°",
            f"the camera is known to {fit.uncertainty * 1e3:.2f} mm and "
            f"{math.degrees(fit.angle_uncertainty):.2f}°, if the board's squares measure "
            f"{self._board.square * 1e3:g} mm",
        ]
        figures = {
            "residual": fit.residual,
            "angle_residual": fit.angle_residual,
            "uncertainty": fit.uncertainty,
        }
        return Result({key: lines}, figures, remarks)


def _rounded(values: Iterable[float], digits: int) -> list[float]:
    return [round(float(value), digits) + 0.0 for value in values]
