"""Runs a program, in its sandbox, against a body that only works out where it would be.

Contact cannot be foreseen, so it is guessed. From the first guess on, a program is refused only
for errors that no guess could have caused; the rest is reported as unchecked.
"""

import threading

import numpy as np

from forca_agent.jobs import Finding, Job
from forca_agent.sandbox.process import Sandbox
from forca_agent.session import Session
from forca_core import vec
from forca_core.config import PERIOD, CellConfig
from forca_core.control.arm import Arm
from forca_core.control.controller import out_of_time
from forca_core.control.guard import Guard
from forca_core.errors import Halt, OutOfBounds, cancelled
from forca_core.goals import (
    Arrived,
    Grasp,
    Grip,
    Move,
    Probe,
    Servo,
    Setpoint,
    Strike,
    Struck,
    Tighten,
    Touch,
)
from forca_core.skills.move import destination
from forca_core.skills.strike import travel
from forca_core.state import State
from forca_core.vec import ZERO, Rot, Vec
from forca_core.vision.observation import Observation

GUESSED_STIFFNESS = 5000.0
GUESSED_WIDTH = 0.012
MAX_LOOP_TICKS = 1500
MAX_CALLS = 8000
ALWAYS_WRONG = (
    "NameError",
    "AttributeError",
    "TypeError",
    "ImportError",
    "ModuleNotFoundError",
    "PermissionError",
)


class Unforeseeable(Halt):
    """The dry run cannot go on, through no fault of the program."""

    def __init__(self, reason: str) -> None:
        super().__init__("stopped", reason)


class DryBody:
    def __init__(
        self,
        config: CellConfig,
        state: State,
        fingers: Grasp,
        seen: Observation,
        time_limit: float,
        cancel: threading.Event,
    ) -> None:
        self._cancel = cancel
        self._arm, self._guard = Arm(config, state.joints), Guard(config)
        self._fingers, self._seen, self._time_limit = fingers, seen, time_limit
        self._time = 0.0
        self._force = self._velocity = ZERO
        self._period = 0.0
        self._calls = self._loop_ticks = 0
        self._doubt = 0.0
        """How far the real tool could be from this one."""
        self.guessing = False
        self.certain_refusal = False

    def sense(self) -> State:
        self._pass(PERIOD)
        arm, force = self._arm, self._force
        return State(
            self._time,
            arm.joints,
            arm.position,
            arm.rotation,
            self._velocity,
            force,
            ZERO,
            force,
            force != ZERO,
        )

    def observe(self) -> Observation:
        self._pass(PERIOD)
        self.guessing = True
        return self._seen

    def move(self, goal: Move) -> Arrived:
        self._guard.allow_force("max_force", goal.max_force)
        self._go(*destination(goal, self._arm), goal.speed or self._guard.limits.speed)
        self._force = ZERO
        return Arrived(position=self._arm.position)

    def probe(self, goal: Probe) -> Touch:
        self._guard.allow_force("The probe", goal.force)
        direction = vec.unit(goal.direction)
        offsets = self._seen.obstacles[:, :3] - self._arm.position
        ahead = offsets @ direction
        in_line = (np.linalg.norm(np.cross(offsets, direction), axis=1) < 0.012) & (ahead > 0)
        gap = float(ahead[in_line & (ahead < goal.distance)].min(initial=np.inf))
        self.guessing = True
        self._doubt += goal.distance
        self._slide(
            direction,
            gap if gap < np.inf else goal.distance / 2,
            self._guard.limits.approach_speed,
        )
        self._force = vec.scale(direction, goal.force)
        return Touch(
            touched=True,
            position=self._arm.position,
            stiffness=GUESSED_STIFFNESS,
            force=self._force,
        )

    def strike(self, goal: Strike) -> Struck:
        distance = travel(goal, self._guard, self._arm)
        self.guessing = True
        self._doubt += distance
        self._slide(vec.unit(goal.direction), (goal.distance + distance) / 2, goal.speed)
        return Struck(speed=goal.speed, hit=True, impulse=0.1, peak_force=20.0)

    def start_servo(self, goal: Servo) -> State:
        self._period, self._loop_ticks = 1 / goal.rate, 0
        return self.sense()

    def servo(self, setpoint: Setpoint) -> State:
        self._guard.allow_force("press", vec.norm(setpoint.press))
        self.guessing = True
        self._loop_ticks += 1
        if self._loop_ticks > MAX_LOOP_TICKS:
            raise Unforeseeable("this loop did not end on guessed forces")
        limits = self._guard.limits
        self._force, self._velocity = setpoint.press, vec.capped(setpoint.velocity, limits.speed)
        if self._force != ZERO:
            along = vec.unit(self._force)
            self._velocity = vec.add_scaled(self._velocity, along, -vec.dot(self._velocity, along))
        self._doubt += limits.speed * self._period
        turn = vec.scale(vec.capped(setpoint.angular, limits.angular_speed), self._period)
        position = vec.add_scaled(self._arm.position, self._velocity, self._period)
        self._go(position, vec.compose(vec.from_rotvec(turn), self._arm.rotation), np.inf)
        self._time += self._period - 2 * PERIOD
        return self.sense()

    def end_servo(self) -> None:
        self._velocity = ZERO

    def grip(self, goal: Grip) -> Grasp:
        closing = goal.width == 0
        self.guessing |= closing
        self._fingers = Grasp(width=GUESSED_WIDTH if closing else goal.width, holding=closing)
        return self.fingers()

    def fingers(self) -> Grasp:
        self._pass(PERIOD)
        return self._fingers

    def wait(self, seconds: float) -> None:
        self._pass(seconds)

    def zero(self) -> None:
        self._pass(PERIOD)

    def tighten(self, limits: Tighten) -> None:
        self._pass(PERIOD)
        self._guard.tighten(limits)

    def log(self, kind: str, text: str, line: int = 0) -> None:
        """A dry run has no timeline."""

    def raise_if_halted(self) -> None:
        if self._cancel.is_set():
            raise cancelled()

    def _slide(self, direction: Vec, distance: float, speed: float) -> None:
        self._go(vec.add_scaled(self._arm.position, direction, distance), self._arm.rotation, speed)

    def _go(self, position: Vec, rotation: Rot, speed: float) -> None:
        self.certain_refusal = False
        try:
            joints = self._arm.plan(position, rotation)
        except OutOfBounds as refusal:
            self.certain_refusal = refusal.excess > self._doubt + 0.05
            raise
        self._pass(max(PERIOD, vec.norm(vec.sub(position, self._arm.position)) / speed))
        self._arm.seat(joints)

    def _pass(self, seconds: float) -> None:
        self._time += seconds
        self._calls += 1
        if self._time > self._time_limit:
            raise out_of_time(self._time_limit)
        if self._calls > MAX_CALLS:
            raise Unforeseeable("the program makes too many calls to follow")


def dry_findings(
    job: Job, config: CellConfig, body: DryBody, sandbox: Sandbox, seen: Observation
) -> list[Finding]:
    session = Session(job, config, body, sandbox, seen)
    if (halt := session.serve()) is None:
        return []
    error = session.done.error if session.done else ""
    certain = not isinstance(halt, Unforeseeable) and (
        not body.guessing
        or (error == "Rejected" and body.certain_refusal)
        # A value that stayed None may only mean that a guessed contact never came.
        or (error in ALWAYS_WRONG and "NoneType" not in halt.reason)
    )
    if certain:
        return [Finding(line=session.line, message=halt.reason.removeprefix("Rejected: "))]
    message = (
        f"Not checked from here on, since contact had to be guessed ({halt.reason.rstrip('.')})."
    )
    return [Finding(line=session.line, message=message, error=False)]
