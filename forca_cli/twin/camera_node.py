"""The twin's cameras, in the place of realsense2_camera. Rendering is dear, so it has its own process."""

from forca_cli.twin.hidden import SNAPSHOTS, Snapshot, TwinSettings
from forca_core.config import CameraName
from forca_sim.camera import INTRINSICS, Camera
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
        self._names: list[CameraName] = (
            ["fixed", "wrist"] if settings.cell.wrist_camera else ["fixed"]
        )
        self._publish = {
            topic: self.publisher(topic)
            for name in self._names
            for topic in topics.CAMERAS[name][:3]
        }
        self._depth_info = self.publisher(topics.DEPTH_INFO)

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
        for name in self._names:
            colors, depths, infos, *_ = topics.CAMERAS[name]
            if name == "wrist" and not self.node.count_subscribers(colors.name):
                continue
            color, depth = self._camera.color_and_depth(view.state, name)
            self._publish[infos](info := wire.camera_info(view.time, depth.shape, INTRINSICS, name))
            if name == "fixed":
                self._depth_info(info)
            self._publish[colors](wire.image(view.time, color, name))
            self._publish[depths](wire.image(view.time, depth, name))
