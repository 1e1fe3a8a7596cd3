"""The twin's camera, in the place of realsense2_camera. Rendering is dear, so it has its own process."""

from forca_cli.twin.hidden import SNAPSHOTS, Snapshot, TwinSettings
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
        self._color, self._depth = self.publisher(topics.COLOR), self.publisher(topics.DEPTH)
        self._infos = [self.publisher(topics.COLOR_INFO), self.publisher(topics.DEPTH_INFO)]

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
        color, depth = self._camera.color_and_depth(view.state)
        for publish in self._infos:
            publish(wire.camera_info(view.time, depth.shape, INTRINSICS))
        self._color(wire.image(view.time, color))
        self._depth(wire.image(view.time, depth))
