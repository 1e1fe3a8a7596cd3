"""A ChArUco board: its picture for the printer, and its pose in an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial import distance
from scipy.spatial.transform import Rotation

from forca_core.calibration import samples
from forca_core.errors import BadInput
from forca_core.pose import Array, Pose
from forca_core.vision.observation import Intrinsics

MIN_CORNERS = 8
SQUARE_PIXELS = 360
MARGIN = 0.01
INCH = 0.0254


class Print(NamedTuple):
    """Grey pixels, which have the board's true size at `dpi`."""

    pixels: Array
    dpi: float


class Sighting(NamedTuple):
    pose: Pose
    """In the optical frame. The origin is the print's top left; x runs right and y down it."""
    corners: Array
    """Column and row of each corner that was found."""
    residual: float
    """In pixels, as a root mean square."""


@dataclass(frozen=True)
class Board:
    """Sides are in metres. The default fits on A4 and on Letter."""

    columns: int = 5
    rows: int = 7
    square: float = 0.035
    marker: float = 0.026
    dictionary: str = "DICT_5X5_250"

    def __post_init__(self) -> None:
        names = [name for name in dir(cv2.aruco) if name.startswith("DICT_")]
        if self.dictionary not in names:
            raise BadInput(f"No dictionary is called {self.dictionary!r}. Use: {', '.join(names)}.")
        if not 0 < self.marker < self.square < 1:
            raise BadInput(
                "A board's markers must be smaller than its squares, and both in metres."
            )
        most = 2 * len(self._markers().bytesList)
        corners = max(self.columns - 1, 0) * max(self.rows - 1, 0)
        if min(self.columns, self.rows) < 3 or corners < MIN_CORNERS:
            raise BadInput("A board needs at least 4x4 or 3x5 squares.")
        if self.columns * self.rows > most:
            raise BadInput(f"{self.dictionary} has markers for at most {most} squares.")

    def picture(self) -> Print:
        size = (self.columns * SQUARE_PIXELS, self.rows * SQUARE_PIXELS)
        margin = round(MARGIN / self.square * SQUARE_PIXELS)
        pixels = np.pad(self._pattern().generateImage(size), margin, constant_values=255)
        return Print(pixels, SQUARE_PIXELS / self.square * INCH)

    def find(
        self,
        image: Array,
        intrinsics: Intrinsics,
        distortion: Sequence[float] = (),
        *,
        max_residual: float = 1.5,
    ) -> Sighting:
        """`image` is 8-bit grey or RGB, and `distortion` is the `d` of its `CameraInfo`."""
        fx, fy, cx, cy = intrinsics
        lens = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float), np.array(distortion, float)
        if not (fx > 0 and fy > 0 and all(np.isfinite(part).all() for part in lens)):
            raise BadInput(
                f"The camera's intrinsics {intrinsics} or distortion are not calibrated."
            )
        if len(distortion) not in (0, 4, 5, 8):
            raise BadInput(f"A distortion has 4, 5 or 8 coefficients, not {len(distortion)}.")
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise BadInput(f"The image must be 8-bit grey or RGB, not {image.dtype} {image.shape}.")
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
        pattern = self._pattern()
        corners, ids, _, markers = cv2.aruco.CharucoDetector(pattern).detectBoard(grey)
        if ids is None or len(ids) < MIN_CORNERS or pattern.checkCharucoCornersCollinear(ids):
            raise BadInput(
                f"The image shows too little of the board: {0 if markers is None else len(markers)} "
                f"markers and {0 if ids is None else len(ids)} corners, of which {MIN_CORNERS} are "
                "needed, not all in a line. Bring it nearer and out of glare, and check that it has "
                f"{self.columns} columns and {self.rows} rows of {self.dictionary}."
            )
        points, pixels = pattern.matchImagePoints(self._refined(grey, corners), ids)
        _, turn, shift = cv2.solvePnP(points, pixels, *lens, flags=cv2.SOLVEPNP_IPPE)
        turn, shift = cv2.solvePnPRefineLM(points, pixels, *lens, turn, shift)
        misses = cv2.projectPoints(points, turn, shift, *lens)[0] - pixels
        if not (residual := samples.rms(misses.reshape(-1, 2))) <= max_residual:
            raise BadInput(
                f"The board's corners stray by {residual:.1f} pixels, and {max_residual:g} are "
                "allowed. Check that it is flat and sharp, and that the intrinsics are this image's."
            )
        pose = Pose(shift.ravel(), Rotation.from_rotvec(turn.ravel()).as_quat())
        return Sighting(pose, pixels.reshape(-1, 2), residual)

    def _refined(self, grey: Array, corners: Array) -> Array:
        """OpenCV 4.11's ChArUco corners lie half a pixel off the convention of intrinsics."""
        side = distance.pdist(corners[:, 0]).min()
        clear_of_markers = max(2, round(side * (1 - self.marker / self.square) / 2))
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.001)
        return cv2.cornerSubPix(grey, corners, (clear_of_markers,) * 2, (-1, -1), until)

    def _markers(self) -> Any:
        return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, self.dictionary))

    def _pattern(self) -> Any:
        size = (self.columns, self.rows)
        return cv2.aruco.CharucoBoard(size, self.square, self.marker, self._markers())
