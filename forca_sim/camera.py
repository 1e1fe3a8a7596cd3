"""The D455s: rendered colour, and depth with the faults of a stereo camera."""

import atexit
import math
import os
from functools import cache
from typing import Any

import mujoco
import numpy as np

from forca_core import vec
from forca_core.config import CameraName, CameraPose
from forca_core.errors import BadInput
from forca_core.pose import Array
from forca_core.vision.observation import Intrinsics
from forca_sim.faults import HEALTHY, Faults
from forca_sim.world import IMAGE_SIZE, World

WIDTH, HEIGHT = IMAGE_SIZE
FOCAL_LENGTH = WIDTH / 2 / math.tan(math.radians(86 / 2))
INTRINSICS: Intrinsics = (FOCAL_LENGTH, FOCAL_LENGTH, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
RANGE = (0.34, 8.0)
NOISE_AT_ONE_METRE = 0.0025
BASELINE = 0.095
SHINY_HOLES = 0.2
HAND_EYE_SHIFT = (0.001, 0.002)
HAND_EYE_TURN = (0.0005, 0.0015)


class Camera:
    """Draws any state of one world. Neither camera is quite where the cell's file says."""

    intrinsics = INTRINSICS

    def __init__(self, world: World) -> None:
        self._world = world
        self._model = model = world.model
        self._data: Any = mujoco.MjData(model)
        self._shiny = [model.geom(name).id for name in world.scene.shiny]
        self._rng = world.rng("images")
        self.misplace(HEALTHY)
        self._gl = _gl_context()
        with self._gl.as_current():
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._view = mujoco.MjvScene(model, 500), mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._options = mujoco.MjvOption()
        self._options.sitegroup[:] = 0

    def close(self) -> None:
        with self._gl.as_current():
            self._context.free()

    def misplace(self, faults: Faults) -> None:
        config, rng = self._world.config, self._world.rng
        self._place("fixed", config.camera, rng("camera"), faults)
        if config.wrist_camera:
            self._place("wrist", config.wrist_camera, rng("wrist"), faults)

    def color(self, snapshot: list[float]) -> Array:
        self._pose(snapshot, self._world.config.cameras[0])
        return self._draw(None)

    def color_and_depth(
        self, snapshot: list[float], name: CameraName = "fixed"
    ) -> tuple[Array, Array]:
        self._pose(snapshot, name)
        depth = np.empty((HEIGHT, WIDTH), np.float32)
        color = self._draw(depth)
        return color, self._degrade(self._metres(depth), self._shiny_pixels(depth))

    def _place(
        self, name: CameraName, stated: CameraPose, rng: np.random.Generator, faults: Faults
    ) -> None:
        shift, turn = (
            vec.scale(vec.unit(vec.vec(rng.normal(size=3))), rng.uniform(*size))
            for size in (HAND_EYE_SHIFT, HAND_EYE_TURN)
        )
        shift = vec.add(shift, faults.camera_shift.get(name, vec.ZERO))
        turn = vec.add(turn, faults.camera_turn.get(name, vec.ZERO))
        right, down, ahead = vec.compose(
            vec.from_rotvec(turn), vec.from_quaternion(stated.quaternion)
        )
        x, y, z, w = vec.to_quaternion((right, vec.scale(down, -1), vec.scale(ahead, -1)))
        camera = self._model.camera(name)
        camera.pos, camera.quat = vec.add(stated.position, shift), (w, x, y, z)
        camera.fovy = math.degrees(2 * math.atan(HEIGHT / 2 / FOCAL_LENGTH))

    def _pose(self, snapshot: list[float], name: CameraName) -> None:
        model, data = self._model, self._data
        self._view.fixedcamid = model.camera(name).id
        restore(self._world, data, snapshot)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._view, everything, self._scene
        )

    def _draw(self, depth: Array | None) -> Array:
        color = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        self._render(color, depth)
        return np.ascontiguousarray(color[::-1])

    def _render(self, color: Array | None, depth: Array | None) -> None:
        viewport = mujoco.MjrRect(0, 0, WIDTH, HEIGHT)
        with self._gl.as_current():
            mujoco.mjr_render(viewport, self._scene, self._context)
            mujoco.mjr_readPixels(color, depth, viewport, self._context)

    def _shiny_pixels(self, depth: Array) -> Array:
        """Where drawing the shiny things alone gives the same depth."""
        if not self._shiny:
            return np.zeros(depth.shape, bool)
        for geom in self._scene.geoms[: self._scene.ngeom]:
            if geom.objid not in self._shiny:
                geom.type = mujoco.mjtGeom.mjGEOM_NONE
        alone = np.empty_like(depth)
        self._render(None, alone)
        mask: Array = (alone == depth) & (depth < 1)
        return mask[::-1]

    def _metres(self, buffer: Array) -> Array:
        near, far = self._model.vis.map.znear, self._model.vis.map.zfar
        metres: Array = near / (1 - buffer[::-1] * np.float32(1 - near / far))
        return metres

    def _degrade(self, depth: Array, shiny: Array) -> Array:
        # A pixel that the second lens cannot see has no depth: a shadow left of each near edge.
        matched = np.arange(WIDTH, dtype=np.float32) - FOCAL_LENGTH * BASELINE / depth
        hidden = matched > np.minimum.accumulate(matched[:, ::-1], axis=1)[:, ::-1] + 0.5
        speckle, patches = self._smooth_noise(), self._smooth_noise()
        holes = hidden | (depth < RANGE[0]) | (depth > RANGE[1]) | (patches > 2.9)
        if shiny.any():
            holes[shiny] |= patches[shiny] < np.quantile(patches[shiny], SHINY_HOLES)
            speckle[shiny] *= 1.5
            rows, columns = np.nonzero(shiny)
            ray = np.hypot(FOCAL_LENGTH, np.hypot(rows - INTRINSICS[3], columns - INTRINSICS[2]))
            depth[shiny] += self._world.scene.depth_error * FOCAL_LENGTH / ray
        depth += speckle * np.float32(NOISE_AT_ONE_METRE) * depth**2
        return np.where(holes, 0, depth * 1000 + 0.5).astype(np.uint16)

    def _smooth_noise(self) -> Array:
        """Unit noise in blobs of a few pixels, as block matching leaves it."""
        coarse = self._rng.standard_normal((HEIGHT // 2, WIDTH // 2), np.float32)
        padded = np.pad(coarse, (1, 0), "edge")
        pairs = padded[1:] + padded[:-1]
        blurred: Array = (pairs[:, 1:] + pairs[:, :-1]) / 2
        return blurred.repeat(2, axis=0).repeat(2, axis=1)


_VISIBLE = (
    mujoco.mjtState.mjSTATE_QPOS
    | mujoco.mjtState.mjSTATE_MOCAP_POS
    | mujoco.mjtState.mjSTATE_MOCAP_QUAT
    | mujoco.mjtState.mjSTATE_USERDATA
)


def snapshot(model: Any, data: Any) -> list[float]:
    """The part of a state that a camera can see."""
    state = np.empty(mujoco.mj_stateSize(model, _VISIBLE))
    mujoco.mj_getState(model, data, state, _VISIBLE)
    values: list[float] = state.tolist()
    return values


def restore(world: World, data: Any, snapshot: list[float]) -> None:
    mujoco.mj_setState(world.model, data, np.array(snapshot), _VISIBLE)
    world.scene.dress(world.model, data)
    mujoco.mj_kinematics(world.model, data)
    mujoco.mj_camlight(world.model, data)


@cache
def _gl_context() -> Any:
    """One context serves every world of the process."""
    try:
        context = mujoco.GLContext(WIDTH, HEIGHT)
    except Exception as error:
        raise BadInput(
            f"The twin's camera cannot start OpenGL with MUJOCO_GL={os.environ['MUJOCO_GL']} "
            f"({error}). Run: sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri"
        ) from error
    atexit.register(context.free)
    return context
