"""The controller at 500 Hz, with an action server for each skill."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from pydantic import ValidationError

from forca_core.control.controller import Controller, SkillGoal
from forca_core.errors import STOPPED_BY_PERSON, Halt, Rejected, cancelled, shutting_down
from forca_core.goals import Load, Move, Probe, Servo, Strike, Tighten, Travel
from forca_core.skills.servo import ServoSkill
from forca_core.state import Event, Joints, State
from forca_skills import topics, wire
from forca_skills.links import LINKS
from forca_skills.ros.bodies import ATTACHMENTS
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import Goal, GraphNode, Reply
from forca_skills.settings import HEARTBEAT_SECONDS, Settings
from forca_skills.stopwatch import Stopwatch

FEEDBACK_SECONDS = 0.1
IDLE_SECONDS = 0.02
MONITOR_SILENT = "ft_monitor sends no state: it is dead or frozen."
CATCH_UP = 4
"""After a longer stall, old states are dropped: serving them all would make the arm jump."""


class SkillsNode(GraphNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("skills")
        cell = settings.cell
        self._timeouts, self._real = cell.timeouts, cell.real
        self._driver, self._link = ATTACHMENTS[cell.body].driver(self, cell), LINKS[cell.body](cell)
        self._controller, self._lock = Controller(settings.cell), threading.RLock()
        self._state: State | None = None
        self._state_heard = self._runner_heard = self._woke = 0.0
        self._needs_runner = False
        self._stopwatch = Stopwatch(0.0)
        self._one_goal = threading.Lock()
        self._skill_over = threading.Event()
        self._states = self.inbox(topics.STATE, 2 * CATCH_UP)
        self._setpoints, self._heartbeats = (
            self.inbox(topics.SETPOINT),
            self.inbox(topics.HEARTBEAT),
        )
        self._commands = {topic: self.publisher(topic) for topic in self._link.commands}
        self._publish_event, self._publish_halt = (
            self.publisher(topics.EVENTS),
            self.publisher(topics.HALTS),
        )
        for endpoint, kind in (
            (topics.MOVE, Move),
            (topics.TRAVEL, Travel),
            (topics.PROBE, Probe),
            (topics.STRIKE, Strike),
            (topics.SERVO, Servo),
        ):
            self.serve_action(endpoint, partial(self._perform, kind))
        self.serve(topics.ENGAGE, lambda request: self._engage(request["time_limit"], runner=True))
        self.serve(topics.RELEASE, self._release)
        self.serve(
            topics.TIGHTEN, lambda request: self._controller.guard.tighten(Tighten(**request))
        )
        self.serve(topics.SET_OBSTACLES, self._set_obstacles)
        self.serve(topics.STOP, self._stop)
        self.serve(topics.VERIFY, self._verify)
        self.serve(topics.CLEAR_FAULT, self._clear_fault)

    def run(self) -> None:
        controller, until = self._controller, math.inf
        while until == math.inf or (
            controller.engaged and controller.busy and time.monotonic() < until
        ):
            self._states.wait(IDLE_SECONDS)
            waiting = list(self._states)
            with self._lock:
                if until == math.inf and self.stopping.is_set():
                    until = time.monotonic() + 0.5
                    self._halt(shutting_down())
                now = self._awake()
                for data in waiting if len(waiting) <= CATCH_UP else waiting[-1:]:
                    now = self._awake()
                    self._tick(*wire.read_tool_state(data), now - self._state_heard)
                    self._state_heard = now
                if now - self._state_heard > self._timeouts.sensor:
                    self._halt(Halt("fault", MONITOR_SILENT))
                self._report()
        with self._lock:
            controller.release()
            self._report()
        self._driver.hand_back()

    def _awake(self) -> float:
        """The time. Asked before each tick, so that states taken before a stall are not served."""
        before, now = self._woke, time.monotonic()
        self._woke = now
        if now - before > self._timeouts.pause + IDLE_SECONDS:
            self._controller.miss("The skills node stalled", now - before)
        return now

    def _tick(self, state: State, sensed_at: float, waited: float) -> None:
        controller = self._controller
        self._state = state
        self._driver.follow(state.problem)
        if isinstance(controller.skill, ServoSkill) and (data := self._setpoints.latest()):
            try:
                controller.follow(wire.read_setpoint(data))
            except ValidationError:
                controller.stop(Halt("stopped", "A setpoint holds NaN or infinity.", relieve=True))
        age = time.time() - sensed_at
        paused = controller.engaged and self._runner_late(state.time)
        if command := controller.step(state, paused=paused, waited=waited, age=age):
            self._link.send_command(self._send, wire.to_ns(state.time), command)
            if controller.engaged:
                self._stopwatch.served(state.time, sensed_at)

    def _send(self, topic: topics.Topic, _: int, data: bytes) -> None:
        self._commands[topic](data)

    def _runner_late(self, now: float) -> bool:
        if not self._needs_runner or now - self._runner_heard < HEARTBEAT_SECONDS:
            return False
        if self._heartbeats.latest():
            self._runner_heard = now
        silent = now - self._runner_heard
        late = silent > self._timeouts.pause + HEARTBEAT_SECONDS
        # A real arm that has braked for this does not go on by itself.
        if silent > self._timeouts.runner or (late and self._real and self._controller.skill):
            self._controller.stop(
                Halt("fault", "The runner's heartbeat stopped: it is dead or frozen.")
            )
        return late

    def _report(self) -> None:
        controller = self._controller
        while controller.events:
            event = controller.events.pop(0)
            self._publish_event(data := wire.event(event))
            if controller.halt and event.kind == controller.halt.status:
                self._publish_halt(data)
        if not (controller.skill or controller.drive.moving or self._skill_over.is_set()):
            self._skill_over.set()

    def _halt(self, halt: Halt) -> None:
        with self._lock:
            if self._controller.engaged:
                self._controller.stop(halt)

    def _stop(self, _: Fields) -> None:
        with self._lock:
            first = self._controller.engaged and not self._controller.halt
            self._halt(Halt("stopped", STOPPED_BY_PERSON))
            now = self._state.time if self._state else time.time()
        if not first:  # No rollout reports this one, and it must still end the run.
            self._publish_halt(wire.event(Event(now, "stopped", STOPPED_BY_PERSON)))

    def _clear_fault(self, _: Fields) -> None:
        self._controller.clear_fault()
        if self._state:
            self._driver.recover(self._state.problem)

    def _verify(self, _: Fields) -> None:
        joints = self._sound_joints()
        if self._real:
            self._driver.verify(joints, at_reset=True)

    def _sound_joints(self) -> Joints:
        if (state := self._fresh_state()).problem:
            raise Halt("fault", state.problem.describe())
        return state.joints

    def _fresh_state(self) -> State:
        if self._state is None or time.monotonic() - self._state_heard > self._timeouts.sensor:
            raise Halt("fault", MONITOR_SILENT)
        return self._state

    def _engage(self, time_limit: float, *, runner: bool) -> None:
        self._driver.require_permit()
        if self._real and not self._controller.busy:
            self._driver.verify(self._sound_joints(), at_reset=False)
        with self._lock:
            if self.stopping.is_set():
                raise shutting_down()
            if self._controller.engaged and self._controller.busy:
                raise Halt("fault", "Someone else is moving the arm.")
            state = self._fresh_state()
            self._controller.engage(state, time_limit or math.inf)
            self._needs_runner, self._runner_heard = runner, state.time
            self._stopwatch = Stopwatch(state.time)

    def _release(self, request: Fields) -> Reply:
        controller = self._controller
        if request["status"] not in ("completed", ""):
            self._halt(Halt(request["status"], request["reason"], relieve=request["relieve"]))
        with self._lock:
            controller.abandon()
        while controller.engaged and controller.busy:
            time.sleep(0.01)
        with self._lock:
            controller.release()
            halt = (
                {"status": controller.halt.status, "reason": controller.halt.reason}
                if controller.halt
                else {}
            )
            return self._stopwatch.timing().model_dump() | halt

    def _set_obstacles(self, request: Fields) -> None:
        obstacles = np.frombuffer(request["obstacles"], np.float32)
        unseen = np.frombuffer(request["unseen"], np.float32)
        if len(obstacles) % 6 or len(unseen) % 3 or not np.isfinite(obstacles.sum() + unseen.sum()):
            raise Rejected("Obstacles need six finite values a point, and unseen space three.")
        spheres = np.reshape(request["spheres"], (-1, 4)).tolist()
        load = Load(spheres=spheres, weight=request["weight"], centre=request["centre"])
        with self._lock:
            self._controller.heed(obstacles.reshape(-1, 6), load, unseen.reshape(-1, 3))

    def _perform(self, kind: type[SkillGoal], goal: Goal) -> Reply:
        controller, wish = self._controller, kind(**goal.fields)
        with self._holding_the_arm():
            skill = controller.prepare(wish, self._fresh_state())
            with self._lock:
                self._setpoints.latest()
                controller.start(skill)
                self._skill_over.clear()
                goal.on_cancel = partial(self._abandon, skill)
                if goal.cancel.is_set():
                    controller.abandon()
            while self._state:
                goal.feedback(position=self._state.position, force=self._state.force)
                if self._skill_over.wait(FEEDBACK_SECONDS):
                    break
            if controller.halt:
                raise controller.halt
            if controller.outcome is None and kind is not Servo:
                raise cancelled()
            return controller.outcome.model_dump() if controller.outcome else None

    def _abandon(self, skill: object) -> None:
        with self._lock:
            if self._controller.skill is skill:
                self._controller.abandon()

    @contextmanager
    def _holding_the_arm(self) -> Iterator[None]:
        """A goal from outside a rollout holds the arm just for itself."""
        if not self._controller.engaged:
            self._driver.admit_lone_goal()
        if not self._one_goal.acquire(timeout=0.2):
            raise Rejected("Another skill is running. Wait for it, or cancel it.")
        alone = not self._controller.engaged
        try:
            if alone:
                self._engage(0.0, runner=False)
                # What the camera saw for the last rollout may no longer be so.
                self._controller.heed(None, Load())
            yield
        finally:
            if alone:
                self._release({"status": "completed"})
            self._one_goal.release()
