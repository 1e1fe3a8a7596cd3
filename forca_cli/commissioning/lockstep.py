"""The twin's drivers in this process, and a hand that freedrives its arm."""

from collections.abc import Sequence

import numpy as np

from forca_core import vec
from forca_core.config import PERIOD, CameraName
from forca_core.doctor.samples import Samples, Shot, Stream
from forca_core.errors import BadInput
from forca_core.kinematics import Frame
from forca_core.pose import Array
from forca_sim.camera import INTRINSICS, Camera, snapshot
from forca_sim.twin import Twin
from forca_sim.world import World
from forca_skills import wire

SETTLE_TICKS = 150


class LockstepDrivers:
    """It has the faults of what is measured. Those of how it is delivered exist only on the graph."""

    def __init__(self, world: World) -> None:
        self.twin, self.camera, self._config = Twin(world), Camera(world), world.config

    def close(self) -> None:
        self.camera.close()

    def inject(self, **changes: object) -> None:
        self.twin.inject(self.twin.faults.changed(changes))
        self.camera.misplace(self.twin.faults)

    def place(self, tip: Frame) -> None:
        joints = tuple(self.twin.data.qpos[:6].tolist())
        if (target := self._config.chain.solve(joints, *tip)) is None:
            raise BadInput("The twin's arm cannot reach a pose of this calibration.")
        self.inject(controller="inactive")
        self.twin.jog(np.subtract(target, joints).tolist())
        for _ in range(SETTLE_TICKS):
            self.twin.step()
        self.inject(controller="active")

    def listen(self, seconds: float, cameras: Sequence[CameraName] = ()) -> Samples:
        twin, names = self.twin, self._config.topics
        ticks = twin.ticks + 1 + np.arange(round(seconds / PERIOD))
        rows = np.array([twin.step() for _ in ticks]).reshape(len(ticks), -1)
        position, rotation = twin.tcp_pose()
        poses = np.tile([*position, *vec.to_quaternion(rotation)], (len(ticks), 1))

        def stream(name: str, values: Array, frame: str) -> Stream:
            sent = [twin.readout.sends(name, tick) for tick in ticks.tolist()]
            return Stream(getattr(names, name), PERIOD * ticks[sent], values[sent], frame)

        return Samples(
            joints=stream("joints", rows[:, :12], ""),
            wrench=stream("wrench", rows[:, 12:], twin.readout.frame),
            tcp_pose=stream("tcp_pose", poses, "base"),
            cameras={name: self._shot(name, PERIOD * ticks[[0, -1]]) for name in cameras},
            status=twin.faults.status,
        )

    def _shot(self, name: CameraName, stamps: Array) -> Shot:
        color, depth = self.camera.color_and_depth(snapshot(self.twin.model, self.twin.data), name)
        films = (Stream(name, stamps, image, wire.CAMERA_FRAMES[name]) for image in (color, depth))
        return Shot(next(films), next(films), INTRINSICS, (), depth.shape)
