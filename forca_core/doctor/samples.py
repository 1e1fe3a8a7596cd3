"""What the drivers published during a short while."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from forca_core import vec
from forca_core.config import CameraName, CellConfig
from forca_core.kinematics import Frame
from forca_core.mounting import Mounting
from forca_core.pose import Array, Pose
from forca_core.robot_status import UNHEARD, RobotStatus
from forca_core.state import Joints
from forca_core.vision.observation import Intrinsics

STILL_RAD = 0.002


@dataclass(frozen=True)
class Stream:
    """One topic. `values` has a row for each of `stamps`; of images, it is only the last."""

    topic: str
    stamps: Array = field(default_factory=lambda: np.empty(0))
    values: Array = field(default_factory=lambda: np.empty(0))
    frame: str = ""
    age: float = 0.0
    """Of the freshest message on arrival, by this machine's clock; of an image, by the arm's."""
    publishers: int = 1
    latched: bool = True
    unreadable: str = ""
    """Why what is published there is of no use."""
    alternatives: Sequence[str] = ()
    """Other topics of the same type."""

    @property
    def usable(self) -> bool:
        return bool(len(self.stamps) and np.isfinite(self.values).all())


@dataclass(frozen=True)
class Shot:
    color: Stream
    depth: Stream
    intrinsics: Intrinsics | None = None
    distortion: Sequence[float] = ()
    size: tuple[int, int] = (0, 0)
    """The rows and columns that the intrinsics are for."""


@dataclass(frozen=True)
class Samples:
    joints: Stream
    """Six angles, then six speeds."""
    wrench: Stream
    tcp_pose: Stream
    """A position, then a quaternion."""
    cameras: Mapping[CameraName, Shot] = field(default_factory=dict)
    status: RobotStatus = UNHEARD
    status_topic: Stream = field(default_factory=lambda: Stream(""))
    description: str | None = None
    commanders: int = 0
    """Nodes other than forca's that publish joint commands."""

    @property
    def angles(self) -> Joints:
        return tuple(self.joints.values[:, :6].mean(axis=0).tolist())

    @property
    def at_rest(self) -> bool:
        joints = self.joints
        return joints.usable and bool(np.ptp(joints.values[:, :6], axis=0).max() < STILL_RAD)

    def flange(self, config: CellConfig) -> Frame:
        return config.chain.frames(self.angles)[-2]

    def flange_pose(self, config: CellConfig) -> Pose:
        position, rotation = self.flange(config)
        return Pose(position, vec.to_quaternion(rotation))

    def on_flange(self, config: CellConfig) -> Array:
        """The mean wrench as the cell's file reads it: on the tool, about the flange, in its axes."""
        mean, R_WF = self.wrench.values.mean(axis=0).tolist(), self.flange(config)[1]
        return np.array(Mounting(config.sensor).on_flange(mean, self.wrench.frame, R_WF))


class Listener(Protocol):
    def listen(self, seconds: float, cameras: Sequence[CameraName] = ()) -> Samples:
        """From now on, for `seconds` of the arm's time. It gives up on what stays silent."""
