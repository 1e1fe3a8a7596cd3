"""The twin as a cell in one process: the graph's own parts, stepped in turn, without DDS."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from forca_cli.twin.recorder import BATCH, Recorder
from forca_cli.twin.window import FRAME_EVERY, Window
from forca_core.agreement import pose_disagreement
from forca_core.bias import SETTLE_SECONDS, describe_zero
from forca_core.conditioning import silence
from forca_core.config import PERIOD, CameraName
from forca_core.control.bodies import CONTROL
from forca_core.control.controller import Controller, SkillGoal
from forca_core.errors import Halt, Rejected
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
from forca_core.robot_status import UNHEARD
from forca_core.state import Event, State
from forca_core.vision.observation import Frame, Observation
from forca_core.vision.perceiver import Perceiver, camera_pose
from forca_sim.camera import Camera, snapshot
from forca_sim.simulation import Simulation
from forca_sim.twin import Twin
from forca_sim.twins import TWINS
from forca_sim.world import World
from forca_skills import topics, wire
from forca_skills.gripper import GripperDriver
from forca_skills.gripper_connection import longest_gap

# The graph's delays, in ticks.
CALL = 2
SETPOINT = 1
FRAME = 150

GRIPPER_EVERY = 5
PICTURE_GAP = 0.5


class LockstepCell:
    def __init__(
        self, world: World, twin: Simulation | None = None, camera: Camera | None = None
    ) -> None:
        """Another simulator can take the place of the world's own `twin` and `camera`."""
        self._config = config = world.config
        self.twin, self._camera = twin or TWINS[config.body](world, None), camera or Camera(world)
        self._monitor, self._controller = CONTROL[config.body].monitor(config), Controller(config)
        self._overview = config.cameras[0]
        self._perceiver = Perceiver(world.config)
        self._gripper, self._load = GripperDriver(), Load()
        self.twin.gripper.connect()
        self._recorder: Recorder | None = None
        self._last_look: tuple[Frame, CameraName] | None = None
        self._folder = Path()
        self._interrupt: Halt | None = None
        self._ticks = self._served = self._servo_ticks = self._head_start = self._finger_updates = 0
        self._pictured = -PICTURE_GAP
        self._state = self._monitor.state
        self._tare = ""
        self.window: Window | None = None
        self.truths: dict[Path, dict[str, Any]] = {}

    def close(self) -> None:
        self._camera.close()

    def inject(self, **changes: Any) -> None:
        """Change these fields of the twin's `forca_sim.faults.Faults`, from the next tick on."""
        faults = self.twin.faults.changed(changes)
        self.twin.inject(faults)
        self._camera.misplace(faults)
        unheard = faults.silent & {"status", "speed_scaling"}
        self._monitor.hear(UNHEARD if unheard else faults.status)

    def clear_fault(self) -> None:
        self._controller.clear_fault()

    def reset(self) -> None:
        self.twin.reset()
        self._load = Load()
        try:
            self.zero(known_free=True)
        except Rejected as refusal:
            raise Halt("fault", str(refusal)) from None
        self._run(CALL)

    def open_bag(self, folder: Path, source: str, look: float | None = None) -> None:
        self._recorder = Recorder(folder, source, self._state.time, self._config)
        self._folder = folder
        if look is not None and self._last_look:
            self._recorder.look(*self._last_look)

    def begin(self, time_limit: float) -> None:
        self._interrupt = None
        state = self._state
        if self._config.real and isinstance(self.twin, Twin) and not state.problem:
            tcp = self.twin.tcp_pose()
            if reason := pose_disagreement(self._config.chain, state.joints, tcp):
                raise Halt("fault", reason)
        self._controller.engage(state, time_limit)
        if self._tare:
            self.log("zero", self._tare)
        self._ticks, self._served = self.twin.ticks, 0
        self.twin.begin_scoring()

    def interrupt(self, halt: Halt) -> None:
        self._interrupt = halt

    def end(self, halt: Halt | None) -> tuple[Halt | None, Timing]:
        controller = self._controller
        if not controller.engaged:
            return halt, Timing()
        self._gripper.stop()
        if halt:
            controller.stop(halt)
        controller.abandon()
        self._run(CALL)
        while controller.busy:
            self._tick()
        controller.release()
        self._picture()
        self.truths[self._folder] = self.twin.end_scoring()
        return controller.halt, Timing(
            ticks=self.twin.ticks - self._ticks, served=self._served, worst_gap=PERIOD
        )

    def close_bag(self) -> Summary:
        recorder, self._recorder = self._recorder, None
        return recorder.close(self.twin.readout.frame) if recorder else Summary()

    def sense(self) -> State:
        # Asking takes time, or a program that polls the clock would never see it move.
        if not self._controller.skill:
            self._tick()
        return self._state

    def observe(self, camera: CameraName | None = None) -> Observation:
        camera = camera or self._overview
        now, joints = self._state.time, self._state.joints
        camera_pose(self._config, camera, joints)  # Refuses a camera that is not there.
        faults = self.twin.faults
        if camera in faults.silent | faults.frozen | faults.unaligned:
            feed = topics.CAMERAS[camera]
            raise Halt("fault", f"No new frame on {feed.color.name} and {feed.depth.name}.")
        color, depth = self._camera.color_and_depth(
            snapshot(self.twin.model, self.twin.data), camera
        )
        frame = Frame(now, color, depth, self._camera.intrinsics)
        self._last_look = frame, camera
        if self._recorder:
            self._recorder.look(frame, camera)
            self._pictured = now if camera == self._overview else self._pictured
        width = self._gripper.grasp.width
        seen = self._perceiver.perceive(frame, camera, joints, width, self._load.spheres)
        self._run(FRAME)
        return seen

    def heed(self, obstacles: Array, load: Load, unseen: Array | None = None) -> None:
        self._load = load
        self._controller.heed(obstacles, load, unseen)

    def travel(self, goal: Travel) -> Arrived:
        return self._perform(goal)

    def move(self, goal: Move) -> Arrived:
        return self._perform(goal)

    def probe(self, goal: Probe) -> Touch:
        return self._perform(goal)

    def strike(self, goal: Strike) -> Struck:
        return self._perform(goal)

    def start_servo(self, goal: Servo) -> State:
        self._start(goal)
        self._servo_ticks = round(1 / goal.rate / PERIOD)
        self._head_start = 0
        return self._state

    def servo(self, setpoint: Setpoint) -> State:
        self._record(topics.SETPOINT, wire.setpoint(setpoint))
        self._controller.follow(setpoint)
        self._run(self._servo_ticks - self._head_start)
        self._head_start = 0
        self.raise_if_halted()
        return self._state

    def tick_sent(self) -> None:
        # These ticks run while the program thinks, on the other core.
        self._head_start = min(SETPOINT, self._servo_ticks - 1)
        self._run(self._head_start)

    def end_servo(self) -> None:
        self._controller.abandon()
        self._run_while(lambda: self._controller.drive.moving)

    def grip(self, goal: Grip) -> Grasp:
        self._run(CALL)
        self._gripper.start(goal)
        self._run_while(lambda: self._gripper.moving)
        if self._gripper.failure:
            raise self._gripper.failure
        return self._gripper.grasp

    def fingers(self) -> Grasp:
        self.sense()
        return self._gripper.grasp

    def wait(self, seconds: float) -> None:
        until = self._state.time + max(seconds, PERIOD) - PERIOD / 2
        self._run_while(lambda: self._state.time < until)

    def zero(self, *, known_free: bool = False) -> None:
        self.wait(SETTLE_SECONDS)
        self._monitor.start_sampling()
        until = self._state.time + 2 * self._config.timeouts.runner
        self._run_while(lambda: not self._monitor.sampled and self._state.time < until)
        self._tare = describe_zero(self._monitor.zero(known_free=known_free))
        if self._controller.engaged:
            self.log("zero", self._tare)

    def tighten(self, limits: Tighten) -> None:
        self._run(CALL)
        self._controller.guard.tighten(limits)

    def log(self, kind: str, text: str, line: int = 0) -> None:
        if self._recorder:
            self._recorder.bag.event(Event(self._state.time, kind, text, line))

    def raise_if_halted(self) -> None:
        if self._controller.engaged and (halt := self._controller.halt or self._interrupt):
            raise halt

    def _start(self, goal: SkillGoal) -> None:
        self._run(CALL)
        self._controller.start(self._controller.prepare(goal, self._state))

    def _perform(self, goal: SkillGoal) -> Any:
        self._start(goal)
        self._run_while(lambda: self._controller.skill is not None)
        return self._controller.outcome

    def _run(self, ticks: int) -> None:
        for _ in range(ticks):
            self._tick()

    def _run_while(self, going: Callable[[], bool]) -> None:
        controller = self._controller
        while going() and not (controller.engaged and (controller.halt or self._interrupt)):
            self._tick()
        self.raise_if_halted()

    def _tick(self) -> None:
        twin = self.twin
        reading, readout = twin.step(), twin.readout
        ticks = twin.ticks
        if not readout.plain and (
            problem := silence(
                joints=readout.sends("joints", ticks), wrench=readout.sends("wrench", ticks)
            )
        ):
            state = self._monitor.invalid(
                ticks * PERIOD, problem, reading.joints if problem.of_wrench else None
            )
        else:
            state = self._monitor.step(ticks * PERIOD, *reading, readout.frame)
        self._state = state
        if command := self._controller.step(state):
            twin.command(command)
            self._served += 1
        if ticks % GRIPPER_EVERY == 0:
            self._talk_to_gripper()
            if self.window and ticks % FRAME_EVERY == 0:
                self.window.show(twin, pace=True)
        if recorder := self._recorder:
            recorder.ticks.append((ticks, reading, state, command))
            if len(recorder.ticks) == BATCH and (failure := recorder.write_ticks(readout.frame)):
                self.interrupt(failure)
        if self._monitor.events or self._controller.events:
            self._pass_on_events()

    def _talk_to_gripper(self) -> None:
        device, driver = self.twin.gripper, self._gripper
        if data := driver.transmit():
            device.receive(data)
        if data := device.transmit():
            driver.receive(data)
        driver.watch(self._state.time, self._config.timeouts.sensor, longest_gap(self._config))
        if driver.fault and self._controller.engaged and not self._controller.halt:
            self._controller.stop(driver.fault)
        if driver.updates != self._finger_updates:
            self._finger_updates = driver.updates
            self._record(topics.FINGERS, wire.fingers(self._state.time, driver.grasp))

    def _pass_on_events(self) -> None:
        for events in (self._monitor.events, self._controller.events):
            for event in events:
                self.log(event.kind, event.text)
            events.clear()
        if self._state.time - self._pictured > PICTURE_GAP:
            self._picture()

    def _picture(self) -> None:
        if self._recorder:
            color = self._camera.color(snapshot(self.twin.model, self.twin.data))
            self._pictured = now = self._state.time
            self._recorder.picture(now, color, self._camera.intrinsics, self._overview)

    def _record(self, topic: topics.Topic, data: bytes) -> None:
        if self._recorder:
            self._recorder.write(topic, self._state.time, data)
