"""What the twins of all robots share: episodes, the gripper, faults and scoring."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import mujoco

from forca_core.metrics import Trace
from forca_core.pose import Pose
from forca_core.wsg import Flag
from forca_sim.faults import Faults
from forca_sim.gripper import Wsg50
from forca_sim.readout import Reading, Readout
from forca_sim.robot import FINGERS
from forca_sim.world import World


class Simulation(ABC):
    def __init__(self, world: World, readout: Readout, gripper: Wsg50 | None) -> None:
        """A `gripper` from an earlier world keeps its connection."""
        self.world, self.readout = world, readout
        self.model = model = world.model
        self.data: Any = mujoco.MjData(model)
        self.gripper = gripper or Wsg50()
        self.gripper.attach(model, self.data)
        self.ticks = 0
        self.episode = -1
        first = model.body("tool").id
        self._pushes = self.data.cfrc_ext[first : first + 1 + len(FINGERS), 3:]
        self._trace: Trace | None = None

    @abstractmethod
    def command(self, joints: Sequence[float]) -> None:
        """What the robot's own software does with a command."""

    @abstractmethod
    def step(self) -> Reading:
        """One period passes."""

    @abstractmethod
    def _place(self, pose: Pose) -> None:
        """Put the robot, at rest, where its tool has this pose."""

    def reset(self) -> None:
        """Start an episode: the same hidden physics, with new noise and a new start pose."""
        world, model, data = self.world, self.model, self.data
        self.episode += 1
        self._scored: tuple[Trace, bool | None] | None = None
        mujoco.mj_resetData(model, data)
        self._place(world.scene.start(model, data, world.rng("episode", self.episode)))
        self.gripper.reset(world.scene.start_width)
        self._force = 0.0
        world.scene.step(0.0, 0.0)
        mujoco.mj_forward(model, data)

    @property
    def faults(self) -> Faults:
        return self.readout.faults

    def inject(self, faults: Faults) -> None:
        """From now on the twin has these faults, and no others."""
        before = self.faults
        self.readout.adopt(faults)
        if faults.gripper != before.gripper:
            self._afflict_gripper(faults.gripper)

    def begin_scoring(self) -> None:
        self._trace = Trace()

    def end_scoring(self) -> dict[str, Any]:
        """The scorer's view of the rollout. It goes to the user, and nowhere else.

        Whatever runs after it, before a reset, is a diagnostic, and can only undo its success.
        """
        trace, self._trace = self._trace or Trace(), None
        peak = float(trace.columns()[1].max(initial=0.0))
        if self._scored:
            scored, succeeded = self._scored
            undone = bool(succeeded and not self.world.scene.score(scored)["success"])
            return {"undone": undone, "peak_force": peak}
        truth = self.world.scene.score(trace)
        self._scored = (trace, truth["success"])
        return truth | {"peak_force": peak}

    def _advance(self) -> None:
        data = self.data
        self.gripper.step()
        self.world.scene.step(data.time, self._force)
        mujoco.mj_step(self.model, data)
        self.ticks += 1
        (x, y, z), (lx, ly, lz), (rx, ry, rz) = self._pushes.tolist()
        self._force = math.hypot(x + lx + rx, y + ly + ry, z + lz + rz)
        if self._trace is not None:
            self._trace.add(data.time, self._force)

    def _afflict_gripper(self, fault: str) -> None:
        gripper = self.gripper
        gripper.remove_causes()
        gripper.line.silent = fault in ("silent", "unplugged")
        if fault == "fast_stop":
            gripper.fast_stop()
        elif fault == "overheated":
            gripper.raise_fault(Flag.TEMPERATURE_FAULT)
        elif fault == "unhomed":
            gripper.power_cycle()
