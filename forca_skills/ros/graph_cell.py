"""The graph as a cell: each call goes to another node, by an action, a service or a topic."""

import contextlib
import json
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from forca_core.bias import SETTLE_SECONDS, describe_zero
from forca_core.config import PERIOD, CameraName, CellConfig
from forca_core.errors import Halt, Rejected, shutting_down
from forca_core.goals import (
    Arrived,
    Grasp,
    Grip,
    Load,
    Move,
    Probe,
    Servo,
    Setpoint,
    Strike,
    Struck,
    Summary,
    Tighten,
    Timing,
    Touch,
    Travel,
)
from forca_core.pose import Array
from forca_core.state import Event, State
from forca_core.vision.observation import Frame, Observation
from forca_core.vision.perceiver import camera_pose
from forca_skills import images, topics, wire
from forca_skills.ros.calls import Action, Call
from forca_skills.ros.messages import Fields, checked
from forca_skills.ros.node import GraphNode
from forca_skills.settings import EVENT_DEPTH, HEARTBEAT_SECONDS

RELEASE_SECONDS = 4.0


class GraphCell:
    def __init__(self, node: GraphNode, config: CellConfig) -> None:
        self._node, self._config = node, config
        self._patience = 3 * config.timeouts.runner
        self._states, self._finger_states = node.inbox(topics.STATE), node.inbox(topics.FINGERS)
        self._setpoint, self._event = (
            node.publisher(topics.SETPOINT),
            node.publisher(topics.EVENTS, EVENT_DEPTH),
        )
        self._actions = {
            e: node.action(e)
            for e in (
                topics.MOVE,
                topics.TRAVEL,
                topics.PROBE,
                topics.STRIKE,
                topics.SERVO,
                topics.GRIP,
            )
        }
        self._services = {
            endpoint: node.service(endpoint)
            for endpoint in (
                topics.RESET, topics.ZERO, topics.OBSERVE, topics.SET_OBSTACLES,
                topics.ENGAGE, topics.RELEASE, topics.TIGHTEN, topics.RECORD, topics.VERIFY,
            )
            if not (config.real and endpoint == topics.RESET)
        }  # fmt: skip
        self._state: State | None = None
        self._state_heard = 0.0
        self._grasp: Grasp | None = None
        self._halt: Halt | None = None
        self._engaged = threading.Event()
        self._servo: Call | None = None
        self._look_under_way: Call | None = None
        self._period = self._due = 0.0
        self._load, self._tare = Load(), ""
        node.listen(topics.HALTS, self._hear_halt)
        threading.Thread(
            target=self._beat, args=[node.publisher(topics.HEARTBEAT)], daemon=True
        ).start()

    def await_graph(self) -> bool:
        """False if the node is told to stop first."""
        if not self._node.await_peers([*self._actions.values(), *self._services.values()]):
            return False
        while not (self._state and not self._state.problem and self._grasp):
            self._take_state()
            self._take_fingers()
            if self._node.stopping.wait(0.02):
                return False
        return True

    def reset(self) -> None:
        """On a real cell a person has done the resetting."""
        self._ask(topics.VERIFY if self._config.real else topics.RESET)
        self._load = Load()
        self.wait(SETTLE_SECONDS)
        # The look that follows every reset needs only stillness too, so the two share it.
        look = self._start_look(self._config.cameras[0])
        try:
            self._take_zero(known_free=True)
        except Rejected as refusal:
            raise Halt("fault", str(refusal)) from None
        self._look_under_way = look

    def open_bag(self, folder: Path, source: str, look: float | None = None) -> None:
        self._ask(topics.RECORD, folder=folder, source=source, look=look or 0.0)

    def begin(self, time_limit: float) -> None:
        self._halt = None
        self._engaged.set()
        try:
            self._ask(topics.ENGAGE, time_limit=time_limit)
        except Halt:
            self._engaged.clear()
            raise
        if self._tare:
            self.log("zero", self._tare)

    def interrupt(self, halt: Halt) -> None:
        if self._engaged.is_set():
            self._halt = self._halt or (shutting_down() if self._node.stopping.is_set() else halt)
            self._release(self._halt)

    def end(self, halt: Halt | None) -> tuple[Halt | None, Timing]:
        self._servo = None
        if not self._engaged.is_set():
            return halt, Timing()
        halt, timing = self._halt or halt, Timing()
        try:
            patience = 1.0 if self._node.stopping.is_set() else RELEASE_SECONDS + self._patience
            reply = self._release(halt).wait(patience)
            timing = Timing(**{name: reply[name] for name in Timing.model_fields})
            checked(reply)
        except Halt as first:
            halt = first if timing.ticks else halt or first
        self._engaged.clear()
        return halt, timing

    def close_bag(self) -> Summary:
        reply = self._services[topics.RECORD].start().result(self._patience)
        return Summary(**reply)

    def sense(self) -> State:
        self._take_state()
        if self._state is None or time.monotonic() - self._state_heard > self._patience:
            raise Halt("fault", "ft_monitor sends no state: it is dead or frozen.")
        return self._state

    def _start_look(self, camera: CameraName) -> Call:
        state = self.sense()
        camera_pose(self._config, camera, state.joints)  # Refuses a camera that is not there.
        request = {
            "camera": camera,
            "after": state.time,
            "joints": state.joints,
            "finger_width": self.fingers().width,
            "spheres": self._load.spheres,
        }
        return self._services[topics.OBSERVE].start(request)

    def observe(self, camera: CameraName) -> Observation:
        call, self._look_under_way = self._look_under_way or self._start_look(camera), None
        reply = call.result(self._config.timeouts.camera + self._patience, self.raise_if_halted)
        obstacles = np.frombuffer(reply["obstacles"], np.float32).reshape(-1, 6)
        color, depth, labels = (
            images.to_array(reply[name].tobytes())
            for name in ("color_jpeg", "depth_png", "labels_png")
        )
        frame = Frame(reply["time"], color, depth, tuple(reply["intrinsics"].tolist()))
        segments = json.loads(reply["segments_json"])
        pose, error = camera_pose(self._config, camera, tuple(reply["joints"].tolist()))
        return Observation(frame, pose, labels, segments, obstacles, error)

    def heed(self, obstacles: Array, load: Load, unseen: Array | None = None) -> None:
        self._load = load
        border = obstacles[:0] if unseen is None else unseen
        self._ask(topics.SET_OBSTACLES, obstacles=obstacles, unseen=border, **load.model_dump())

    def travel(self, goal: Travel) -> Arrived:
        return Arrived(**self._perform(self._actions[topics.TRAVEL], goal.model_dump()))

    def move(self, goal: Move) -> Arrived:
        return Arrived(**self._perform(self._actions[topics.MOVE], goal.model_dump()))

    def probe(self, goal: Probe) -> Touch:
        return Touch(**self._perform(self._actions[topics.PROBE], goal.model_dump()))

    def strike(self, goal: Strike) -> Struck:
        return Struck(**self._perform(self._actions[topics.STRIKE], goal.model_dump()))

    def grip(self, goal: Grip) -> Grasp:
        grasp = Grasp(**self._perform(self._actions[topics.GRIP], goal.model_dump()))
        self._take_fingers()
        self._grasp = grasp
        return grasp

    def start_servo(self, goal: Servo) -> State:
        self._servo = call = self._actions[topics.SERVO].start(goal.model_dump())
        while not call.started.wait(0.02):
            self.raise_if_halted()
            call.check_alive(self._patience)
        if call.done.is_set():
            checked(call.fields)
        state = self.sense()
        self._period, self._due = round(1 / goal.rate / PERIOD) * PERIOD, state.time
        return state

    def servo(self, setpoint: Setpoint) -> State:
        assert self._servo
        self._setpoint(wire.setpoint(setpoint))
        self._servo.check_alive(self._patience)
        # A late program gets the newest state at once, and no burst of old ticks.
        self._due = max(self._due + self._period, self.sense().time)
        return self._state_at(self._due)

    def tick_sent(self) -> None:
        """The graph runs on by itself."""

    def end_servo(self) -> None:
        call, self._servo = self._servo, None
        if call:
            self._setpoint(wire.setpoint(Setpoint()))
            call.cancel()
            call.result(self._patience, self.raise_if_halted)

    def fingers(self) -> Grasp:
        self._take_fingers()
        assert self._grasp
        return self._grasp

    def wait(self, seconds: float) -> None:
        self._state_at(self.sense().time + seconds)

    def zero(self) -> None:
        self.wait(SETTLE_SECONDS)
        self._take_zero(known_free=False)

    def _take_zero(self, *, known_free: bool) -> None:
        self._tare = describe_zero(self._ask(topics.ZERO, known_free=known_free)["bias"])
        if self._engaged.is_set():
            self.log("zero", self._tare)

    def tighten(self, limits: Tighten) -> None:
        self._ask(topics.TIGHTEN, **limits.model_dump())

    def log(self, kind: str, text: str, line: int = 0) -> None:
        self._take_state()
        self._event(wire.event(Event(self._state.time if self._state else 0.0, kind, text, line)))

    def raise_if_halted(self) -> None:
        if self._engaged.is_set() and self._halt:
            raise self._halt
        if self._node.stopping.is_set():
            raise shutting_down()

    def _ask(self, endpoint: topics.Endpoint, **fields: object) -> Fields:
        return self._services[endpoint].start(fields).result(self._patience, self.raise_if_halted)

    def _perform(self, action: Action, fields: Fields) -> Fields:
        self.raise_if_halted()
        call = action.start(fields)
        try:
            return call.result(self._patience, self.raise_if_halted)
        finally:
            if not call.done.is_set():
                call.cancel()

    def _release(self, halt: Halt | None) -> Call:
        fields = (
            {"status": halt.status, "reason": halt.reason, "relieve": halt.relieve} if halt else {}
        )
        return self._services[topics.RELEASE].start(fields)

    def _state_at(self, due: float) -> State:
        while (left := due - PERIOD / 2 - (state := self.sense()).time) > 0:
            self.raise_if_halted()
            if left > 1.5 * PERIOD:
                time.sleep(min(left - PERIOD, 0.02))
            else:
                self._states.wait(0.02)
        self.raise_if_halted()
        return state

    def _take_state(self) -> None:
        if data := self._states.latest():
            self._state, self._state_heard = wire.read_tool_state(data)[0], time.monotonic()

    def _take_fingers(self) -> None:
        if data := self._finger_states.latest():
            self._grasp = wire.read_fingers(data)

    def _hear_halt(self, data: bytes) -> None:
        event = wire.read_event(data)
        # Handed back at the end, this halt must not cut short a yield that is under way.
        self._halt = self._halt or Halt(event.kind, event.text, relieve=True)  # type: ignore[arg-type]
        # After a fault of the gripper's the arm is still moving, and must not wait for us.
        if event.kind == "fault":
            self.interrupt(self._halt)

    def _beat(self, publish: Callable[[bytes], None]) -> None:
        with contextlib.suppress(Exception):  # The node is closing.
            while self._engaged.wait() and not self._node.stopping.is_set():
                publish(wire.EMPTY)
                time.sleep(HEARTBEAT_SECONDS)
