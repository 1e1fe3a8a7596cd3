"""The twin on the graph, in the place of ur_robot_driver and the WSG-50."""

import json
import math
import threading
import time
from collections import OrderedDict

from rclpy.serialization import serialize_message
from std_msgs.msg import Bool, Float64

from forca_cli.twin.gripper_port import GripperPort
from forca_cli.twin.hidden import LOAD, SCORE, SNAPSHOTS, Snapshot, TwinSettings
from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Rejected
from forca_core.kinematics import BASE, Chain
from forca_sim.camera import snapshot
from forca_sim.twin import Reading, Twin
from forca_sim.world import World
from forca_skills import frames, topics, wire
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.settings import EVENT_DEPTH

LINGER_SECONDS = 0.7
MAX_DEBT = 0.05
"""Further behind the wall clock than this, the twin gives the time up."""
PACED_PATIENCE = 5.0
KEPT_SCORES = 100


class TwinNode(GraphNode):
    def __init__(self, settings: TwinSettings) -> None:
        super().__init__("arm", "twin")
        self._settings, self._lock = settings, threading.Lock()
        self._twin = Twin(self._world(settings.hidden.seed))
        self._port = GripperPort(settings.gripper_address, self._twin.gripper)
        self._commands = self.inbox(topics.COMMANDS, raw=False)
        self._events = self.inbox(topics.EVENTS, EVENT_DEPTH)
        self._publish = {
            topic: self.publisher(topic)
            for topic in (
                topics.JOINTS,
                topics.RAW_WRENCH,
                topics.TCP_POSE,
                topics.SPEED_SCALING,
                topics.TF,
                SNAPSHOTS,
            )
        }
        self.publisher(topics.TF_STATIC)(wire.transforms(time.time(), frames.DRIVERS_STATIC))
        self.publisher(topics.PROGRAM_RUNNING)(serialize_message(Bool(data=True)))
        self._full_speed = serialize_message(Float64(data=100.0))
        self._flange, self._pose_wanted = Chain(0.0), False
        self._frame_ticks = round(1 / settings.cell.camera.frame_rate / PERIOD)
        self._scoring: str | None = None
        self._scores: OrderedDict[str, str] = OrderedDict()
        self.serve(topics.RESET, self._reset)
        self.serve(topics.ZERO_SENSOR, lambda _: self._twin.zero_sensor())
        self.serve(LOAD, self._load)
        self.serve(SCORE, self._score)

    def run(self) -> None:
        paced = self._settings.cell.paced
        due, ns, tick, until = time.monotonic(), time.time_ns(), 0, math.inf
        commanded = False
        while (now := time.monotonic()) < until:
            if self.stopping.is_set():
                until = min(until, now + LINGER_SECONDS)
            if now - due > MAX_DEBT:
                ns += 0 if paced else round((now - due) / PERIOD) * 2_000_000
                due = now
            # While catching up, the graph still gets some time to answer each tick.
            time.sleep(max(due - now, PERIOD / 3))
            if paced and commanded:
                self._await_command()
            due, ns, tick = due + PERIOD, ns + 2_000_000, tick + 1
            with self._lock:
                if commanded := bool(command := self._commands.latest()):
                    self._twin.command(command.data)
                reading = self._twin.step()
                self._publish[topics.JOINTS](wire.joint_state(ns, reading.joints, reading.speeds))
                self._publish[topics.RAW_WRENCH](wire.RAW_WRENCH.pack(ns, *reading.wrench))
                self._slower_work(tick, ns, reading)
        self._port.close()

    def _await_command(self) -> None:
        """Only during a rollout, whose end is the one good reason for the commands to stop."""
        deadline = time.monotonic() + PACED_PATIENCE
        while self._scoring and not self._commands.wait(0.02) and time.monotonic() < deadline:
            with self._lock:
                self._follow_rollouts()
            if self.stopping.is_set():
                return

    def _slower_work(self, tick: int, ns: int, reading: Reading) -> None:
        """Spread over the ticks, so that none is much longer than the rest."""
        if self._pose_wanted:
            position, rotation = self._flange.frames(reading.joints)[-1]
            pose = (*vec.rotate(BASE, position), *vec.to_quaternion(vec.compose(BASE, rotation)))
            self._publish[topics.TCP_POSE](wire.POSE_IN_BASE.pack(ns, *pose))
        if tick % 5 == 1:
            self._port.serve()
        elif tick % 5 == 2:
            self._publish[topics.SPEED_SCALING](self._full_speed)
            self._follow_rollouts()
        elif tick % 25 == 3:
            self._publish[topics.TF](wire.transforms(ns * 1e-9, frames.arm_links(reading.joints)))
        elif tick % 250 == 4:
            self._pose_wanted = self.node.count_subscribers(topics.TCP_POSE.name) > 0
        if tick % self._frame_ticks == 0:
            twin = self._twin
            view = Snapshot(
                time=ns * 1e-9, seed=twin.world.seed, state=snapshot(twin.model, twin.data)
            )
            self._publish[SNAPSHOTS](wire.text(view.model_dump_json()))

    def _follow_rollouts(self) -> None:
        for event in map(wire.read_event, self._events):
            if event.kind == "begin":
                self._scoring = event.text
                self._twin.begin_scoring()
            elif event.kind == "end" and self._scoring:
                self._scores[self._scoring], self._scoring = (
                    json.dumps(self._twin.end_scoring()),
                    None,
                )
                if len(self._scores) > KEPT_SCORES:
                    self._scores.popitem(last=False)

    def _world(self, seed: int) -> World:
        hidden = self._settings.hidden
        return World(self._settings.cell, hidden.scene, hidden.conditions, seed)

    def _reset(self, _: Fields) -> None:
        with self._lock:
            self._follow_rollouts()
            self._twin.reset()

    def _load(self, request: Fields) -> None:
        world = self._world(request["seed"])
        with self._lock:
            self._twin = Twin(world, self._twin.gripper)

    def _score(self, request: Fields) -> Reply:
        with self._lock:
            self._follow_rollouts()
            if request["bag"] not in self._scores:
                raise Rejected("No such rollout was scored.")
            return {"truth_json": self._scores[request["bag"]]}
