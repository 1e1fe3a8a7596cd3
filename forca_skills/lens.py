"""A real camera's messages as the pinhole frame that perception takes."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from forca_core.vision.observation import Frame
from forca_skills import wire


class Exposure(NamedTuple):
    """The colour, depth and camera_info messages of one instant."""

    color: bytes
    depth: bytes
    info: bytes

    @property
    def time(self) -> float:
        return wire.stamp_ns(self.color) * 1e-9

    def raw(self) -> Frame:
        """As the camera_info describes it. Raises `ValueError` if forca cannot use it."""
        color, depth = wire.read_image(self.color), wire.read_image(self.depth)
        if color.shape != (*depth.shape, 3):
            raise ValueError("The depth is not aligned to the colour: their shapes differ.")
        intrinsics = wire.read_intrinsics(self.info)
        if not (intrinsics[0] > 0 and intrinsics[1] > 0):
            raise ValueError("Its camera_info has no focal length.")
        return Frame(self.time, color, depth, intrinsics)

    def raw_and_rectified(self) -> tuple[Frame, Frame]:
        """The driver leaves the lens's distortion in the colour, and in the depth aligned to it."""
        frame, distortion = self.raw(), np.array(wire.read_distortion(self.info))
        if not distortion.any():
            return frame, frame
        fx, fy, cx, cy = frame.intrinsics
        pinhole, size = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), frame.depth_mm.shape[::-1]
        maps = cv2.initUndistortRectifyMap(
            pinhole, distortion, np.eye(3), pinhole, size, cv2.CV_32FC1
        )
        return frame, replace(
            frame,
            color=cv2.remap(frame.color, *maps, cv2.INTER_LINEAR),
            # A blend across an edge or a hole would be a point in mid-air.
            depth_mm=cv2.remap(frame.depth_mm, *maps, cv2.INTER_NEAREST),
        )
