"""The twin on the graph, in the place of ur_robot_driver and the WSG-50."""

import json
import math
import threading
import time
from collections import OrderedDict

import yaml
from rclpy.serialization import serialize_message
from std_msgs.msg import Float64

from forca_cli.twin import announcements
from forca_cli.twin.gripper_port import GripperPort
from forca_cli.twin.hidden import INJECT, LOAD, SCORE, SNAPSHOTS, Snapshot, TwinSettings
from forca_cli.twin.outlets import Outlets
from forca_cli.twin.window import FRAME_EVERY, Window
from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Rejected
from forca_sim.camera import snapshot
from forca_sim.faults import HEALTHY, Faults, Stream
from forca_sim.readout import Reading
from forca_sim.twin import Twin
from forca_sim.world import World
from forca_skills import frames, topics, wire
from forca_skills.ros.driver import streaming_controller
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.settings import EVENT_DEPTH

STREAMS: dict[topics.Topic, Stream] = {
    topics.JOINTS: "joints",
    topics.RAW_WRENCH: "wrench",
    topics.TCP_POSE: "tcp_pose",
    topics.SPEED_SCALING: "speed_scaling",
    **dict.fromkeys(announcements.STATUS, "status"),
}
LINGER_SECONDS = 0.7
MAX_DEBT = 0.05
"""Further behind the wall clock than this, the twin gives the time up."""
PACED_PATIENCE = 5.0
PACED_GRACE = 0.1
KEPT_SCORES = 100


class TwinNode(GraphNode):
    def __init__(self, settings: TwinSettings) -> None:
        super().__init__("arm", "twin")
        self._settings, self._lock = settings, threading.Lock()
        self._twin = Twin(self._world(settings.hidden.seed))
        self._port = GripperPort(settings.gripper_address, self._twin.gripper)
        self._commands = self.inbox(topics.COMMANDS, raw=False)
        self._events = self.inbox(topics.EVENTS, EVENT_DEPTH)
        self._outlets = Outlets(self, STREAMS)
        self._publish = {t: self.publisher(t) for t in (topics.TF, topics.DESCRIPTION, SNAPSHOTS)}
        static = frames.DRIVERS_STATIC + frames.wrist_driver_static(settings.cell)
        self.publisher(topics.TF_STATIC)(wire.transforms(time.time(), static))
        self._pose_wanted = False
        self._window = Window(settings.cell, settings.hidden) if settings.hidden.watch else None
        self._adopt(Faults(**settings.hidden.faults))
        self._frame_ticks = round(1 / settings.cell.camera.frame_rate / PERIOD)
        self._scoring: str | None = None
        self._scores: OrderedDict[str, str] = OrderedDict()
        self.serve(topics.RESET, self._reset)
        self.serve(topics.ZERO_SENSOR, lambda _: self._twin.zero_sensor())
        self.serve(topics.SWITCH_CONTROLLER, self._switch)
        self.serve(INJECT, self._inject)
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
                self._stream(ns + self._clock_offset, reading)
                self._slower_work(tick, ns, reading)
        self._port.close()

    def _await_command(self) -> None:
        """Long only during a rollout. Its first commands come before the event that begins it."""
        began = time.monotonic()
        while not self._commands.wait(0.02):
            if time.monotonic() - began > (PACED_PATIENCE if self._scoring else PACED_GRACE):
                return
            with self._lock:
                self._follow_rollouts()
            if self.stopping.is_set():
                return

    def _stream(self, ns: int, reading: Reading) -> None:
        twin, send = self._twin, self._outlets.send
        readout, tick = twin.readout, twin.ticks
        if readout.sends("joints", tick):
            send(topics.JOINTS, wire.joint_state(ns, reading.joints, reading.speeds))
        if readout.sends("wrench", tick) and readout.sampled(tick):
            send(topics.RAW_WRENCH, wire.raw_wrench(readout.frame).pack(ns, *reading.wrench))
        if self._pose_wanted and readout.sends("tcp_pose", tick):
            position, rotation = twin.tcp_pose()
            pose = wire.POSE_IN_BASE.pack(ns, *position, *vec.to_quaternion(rotation))
            send(topics.TCP_POSE, pose)

    def _slower_work(self, tick: int, ns: int, reading: Reading) -> None:
        """Spread over the ticks, so that none is much longer than the rest."""
        if tick % 5 == 1:
            self._port.serve()
        elif tick % 5 == 2:
            self._outlets.send(topics.SPEED_SCALING, self._scaling)
            self._follow_rollouts()
        elif tick % 25 == 3:
            links = frames.arm_links(reading.joints, self._settings.cell.chain)
            self._publish[topics.TF](wire.transforms((ns + self._clock_offset) * 1e-9, links))
        elif tick % 50 == 4:
            self._pose_wanted = self._outlets.wanted(topics.TCP_POSE)
        if self._window and tick % FRAME_EVERY == 0:
            self._window.show(self._twin)
        if tick % self._frame_ticks == 0:
            twin = self._twin
            view = Snapshot(
                time=ns * 1e-9,
                seed=twin.world.seed,
                state=snapshot(twin.model, twin.data),
                faults=twin.faults,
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
            faults, self._twin = self._twin.faults, Twin(world, self._twin.gripper)
            self._twin.inject(faults)

    def _adopt(self, faults: Faults) -> None:
        cell, port = self._settings.cell, self._port
        self._twin.inject(faults)
        self._outlets.adopt(faults)
        self._clock_offset = round(faults.clock_offset * 1e9)
        self._scaling = serialize_message(Float64(data=100 * (faults.status.speed_scale or 0.0)))
        for topic, data in announcements.statuses(cell, faults):
            self._outlets.send(topic, data)
        self._publish[topics.DESCRIPTION](wire.text(announcements.description(cell, faults)))
        (port.unplug if faults.gripper == "unplugged" else port.plug_in)()

    def _inject(self, request: Fields) -> None:
        try:
            changes = dict(yaml.safe_load(request["faults"]) or {})
            turns = [float(turn) for turn in changes.pop("jog", ())]
        except (yaml.YAMLError, TypeError, ValueError):
            raise Rejected("Give the faults as a mapping, such as {stop: protective}.") from None
        with self._lock:
            faults = (HEALTHY if request["heal"] else self._twin.faults).changed(changes)
            if turns and (len(turns) != 6 or faults.status.speed_scale):
                raise Rejected("A jog takes six angles, and an arm that is stopped.")
            self._adopt(faults)
            if turns:
                self._twin.jog(turns)

    def _switch(self, request: Fields) -> None:
        ours = streaming_controller(self._settings.cell)
        if ours in request["deactivate_controllers"]:
            with self._lock:
                self._adopt(self._twin.faults.changed({"controller": "inactive"}))
            return
        if request["activate_controllers"] != [ours]:
            raise Rejected("The twin can switch only the streaming controller.")
        with self._lock:
            faults = self._twin.faults
            if faults.controller == "broken" or not faults.status.program_running:
                raise Rejected("The controller failed to activate.")
            if (
                not faults.listening
                and announcements.RIVAL not in request["deactivate_controllers"]
            ):
                raise Rejected(f"{announcements.RIVAL} already claims the joints.")
            self._adopt(faults.changed({"controller": "active"}))

    def _score(self, request: Fields) -> Reply:
        with self._lock:
            self._follow_rollouts()
            if request["bag"] not in self._scores:
                raise Rejected("No such rollout was scored.")
            return {"truth_json": self._scores[request["bag"]]}
