"""The twin on the graph, in the place of the robot's own software and the WSG-50."""

import contextlib
import json
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator

import yaml

from forca_cli.twin.fronts import FRONTS
from forca_cli.twin.gripper_port import GripperPort
from forca_cli.twin.hidden import INJECT, LOAD, SCORE, SNAPSHOTS, Snapshot, TwinSettings
from forca_cli.twin.window import FRAME_EVERY, Window
from forca_core.config import PERIOD
from forca_core.errors import Rejected
from forca_sim.camera import snapshot
from forca_sim.faults import HEALTHY, Faults
from forca_sim.readout import Reading
from forca_sim.simulation import Simulation
from forca_sim.twins import TWINS
from forca_sim.world import World
from forca_skills import topics, wire
from forca_skills.links import LINKS
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode, Reply
from forca_skills.settings import EVENT_DEPTH

LINGER_SECONDS = 0.7
MAX_DEBT = 0.05
"""Further behind the wall clock than this, the twin gives the time up."""
PACED_PATIENCE = 5.0
PACED_GRACE = 0.1
KEPT_SCORES = 100


class TwinNode(GraphNode):
    def __init__(self, settings: TwinSettings) -> None:
        cell = settings.cell
        super().__init__(cell.body, "twin")
        self._settings, self._lock = settings, threading.Lock()
        self._twin = TWINS[cell.body](self._world(settings.hidden.seed), None)
        self._port = GripperPort(settings.gripper_address, self._twin.gripper)
        self._events = self.inbox(topics.EVENTS, EVENT_DEPTH)
        self._front, self._link = FRONTS[cell.body](self, cell), LINKS[cell.body](cell)
        self._publish = {topic: self.publisher(topic) for topic in (topics.TF, SNAPSHOTS)}
        self.publisher(topics.TF_STATIC)(wire.transforms(time.time(), self._link.fixed_frames()))
        self._window = Window(settings.cell, settings.hidden) if settings.hidden.watch else None
        self._adopt(Faults(**settings.hidden.faults))
        self._frame_ticks = round(1 / settings.cell.camera.frame_rate / PERIOD)
        self._scoring: str | None = None
        self._scores: OrderedDict[str, str] = OrderedDict()
        self.serve(topics.RESET, self._reset)
        self._front.serve(self._holding, self._adopt)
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
                commanded = self._await_command()
            due, ns, tick = due + PERIOD, ns + 2_000_000, tick + 1
            with self._lock:
                commanded |= self._front.obey(self._twin)
                reading = self._twin.step()
                self._front.report(self._twin, ns + self._clock_offset, reading)
                self._slower_work(tick, ns, reading)
        self._port.close()

    def _await_command(self) -> bool:
        """Long only during a rollout. Its first commands come before the event that begins it."""
        began = time.monotonic()
        while not self._front.answered(0.02):
            if time.monotonic() - began > (PACED_PATIENCE if self._scoring else PACED_GRACE):
                return False
            with self._lock:
                self._follow_rollouts()
            if self.stopping.is_set():
                return False
        return True

    def _slower_work(self, tick: int, ns: int, reading: Reading) -> None:
        """Spread over the ticks, so that none is much longer than the rest."""
        if tick % 5 == 1:
            self._port.serve()
        elif tick % 5 == 2:
            self._follow_rollouts()
        elif tick % 25 == 3:
            links = self._link.moving_frames(reading.joints)
            self._publish[topics.TF](wire.transforms((ns + self._clock_offset) * 1e-9, links))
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
            faults, self._twin = (
                self._twin.faults,
                TWINS[world.config.body](world, self._twin.gripper),
            )
            self._twin.inject(faults)

    def _adopt(self, faults: Faults) -> None:
        port = self._port
        self._twin.inject(faults)
        self._front.adopt(faults)
        self._clock_offset = round(faults.clock_offset * 1e9)
        (port.unplug if faults.gripper == "unplugged" else port.plug_in)()

    def _inject(self, request: Fields) -> None:
        try:
            changes = dict(yaml.safe_load(request["faults"]) or {})
            turns = [float(turn) for turn in changes.pop("jog", ())]
        except (yaml.YAMLError, TypeError, ValueError):
            raise Rejected("Give the faults as a mapping, such as {stop: protective}.") from None
        with self._lock:
            faults = (HEALTHY if request["heal"] else self._twin.faults).changed(changes)
            if turns:
                self._front.check_jog(turns, faults)
            self._adopt(faults)
            if turns:
                self._front.jog(self._twin, turns)

    @contextlib.contextmanager
    def _holding(self) -> Iterator[Simulation]:
        with self._lock:
            yield self._twin

    def _score(self, request: Fields) -> Reply:
        with self._lock:
            self._follow_rollouts()
            if request["bag"] not in self._scores:
                raise Rejected("No such rollout was scored.")
            return {"truth_json": self._scores[request["bag"]]}
