"""The twin's cameras, in the place of realsense2_camera. Rendering is dear, so it has its own process."""

from forca_cli.twin.hidden import SNAPSHOTS, Snapshot, TwinSettings
from forca_cli.twin.outlets import Outlets
from forca_core.config import CameraName
from forca_sim.camera import INTRINSICS, Camera
from forca_sim.faults import Faults, Stream
from forca_sim.world import World
from forca_skills import topics, wire
from forca_skills.ros.node import GraphNode


class TwinCameraNode(GraphNode):
    def __init__(self, settings: TwinSettings) -> None:
        super().__init__("camera", "twin")
        self._settings = settings
        self._seed = settings.hidden.seed
        self._camera = self._open()
        self._snapshots = self.inbox(SNAPSHOTS, raw=False)
        self._names = settings.cell.cameras
        streams: dict[topics.Topic, Stream] = (
            {topics.DEPTH_INFO: "fixed"} if "fixed" in self._names else {}
        )
        streams |= {topic: name for name in self._names for topic in topics.CAMERAS[name][:3]}
        self._outlets = Outlets(self, streams)
        self._outlets.adopt(Faults(**settings.hidden.faults))
        self._stamps: dict[CameraName, float] = {}

    def run(self) -> None:
        while not self.stopping.is_set():
            self._snapshots.wait(0.1)
            if message := self._snapshots.latest():
                self._draw(Snapshot.model_validate_json(message.data))
        self._camera.close()

    def _open(self) -> Camera:
        hidden = self._settings.hidden
        return Camera(World(self._settings.cell, hidden.scene, hidden.conditions, self._seed))

    def _draw(self, view: Snapshot) -> None:
        if view.seed != self._seed:
            self._camera.close()
            self._seed = view.seed
            self._camera = self._open()
        faults, send = view.faults, self._outlets.send
        self._outlets.adopt(faults)
        self._camera.misplace(faults)
        for name in self._names:
            colors, depths, infos, *_ = topics.CAMERAS[name]
            if name != self._names[0] and not self._outlets.wanted(colors):
                continue
            if name not in faults.frozen or name not in self._stamps:
                self._stamps[name] = view.time + faults.camera_clock_offset
            stamp = self._stamps[name]
            color, depth = self._camera.color_and_depth(view.state, name)
            send(infos, info := wire.camera_info(stamp, depth.shape, INTRINSICS, name))
            send(colors, wire.image(stamp, color, name))
            if name not in faults.unaligned:
                send(depths, wire.image(stamp, depth, name))
                if name == "fixed":
                    send(topics.DEPTH_INFO, info)
