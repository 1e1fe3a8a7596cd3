"""How a force sensor sits on the arm, and in which axes it reports."""

from collections.abc import Sequence

from forca_core import vec
from forca_core.config import Sensor
from forca_core.kinematics import BASE
from forca_core.vec import IDENTITY, Rot

FLANGE_FRAMES = ("tool0", "tool0_controller")
FIXED_FRAMES: dict[str, Rot] = {"base": BASE, "base_link": IDENTITY, "world": IDENTITY}


class Mounting:
    def __init__(self, sensor: Sensor) -> None:
        self._sensor, self._R_FS = sensor, vec.from_quaternion(sensor.quaternion)
        self.labels = (sensor.frame,) if sensor.separate else (*FLANGE_FRAMES, *FIXED_FRAMES)
        """The frames that a wrench may name."""
        self.ready = () if sensor.separate or sensor.sign == "by_tool" else FLANGE_FRAMES
        """Those for which `on_flange` changes nothing."""

    def on_flange(self, wrench: Sequence[float], frame: str, R_WF: Rot) -> Sequence[float]:
        """A reading, as what acts on the tool, about the flange and in its axes."""
        sensor = self._sensor
        k = -1.0 if sensor.sign == "by_tool" else 1.0
        force = (k * wrench[0], k * wrench[1], k * wrench[2])
        torque = (k * wrench[3], k * wrench[4], k * wrench[5])
        if sensor.separate:
            force = vec.rotate(self._R_FS, force)
            x, y, z = vec.rotate(self._R_FS, torque)
            u, v, w = vec.cross(sensor.position, force)
            torque = (x + u, y + v, z + w)
        elif frame in FIXED_FRAMES:
            force = vec.unrotate(R_WF, vec.rotate(FIXED_FRAMES[frame], force))
            torque = vec.unrotate(R_WF, vec.rotate(FIXED_FRAMES[frame], torque))
        return (*force, *torque)
