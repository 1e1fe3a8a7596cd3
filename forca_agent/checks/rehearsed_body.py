"""A body that only works out where it would be, in a scene rebuilt from the camera's data."""

import json
import threading
from functools import cached_property

from forca_agent.checks.rebuilt_scene import RebuiltScene
from forca_agent.person import PlannedMove
from forca_core import vec
from forca_core.config import PERIOD, CameraName, CellConfig
from forca_core.control.bodies import CONTROL
from forca_core.control.controller import out_of_time
from forca_core.errors import Halt, LoopCut, OutOfBounds, Rejected, cancelled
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
    Tighten,
    Touch,
    Travel,
)
from forca_core.pose import Array
from forca_core.skills.move import destination
from forca_core.skills.strike import travel
from forca_core.skills.travel import waypoints
from forca_core.state import State
from forca_core.vec import ZERO, Rot, Vec
from forca_core.vision.observation import Observation
from forca_core.vision.perceiver import camera_pose

GUESSED_STIFFNESS = 5000.0
GUESSED_WIDTH = 0.012
CAMERA_ERROR = 0.015
MAX_LOOP_SECONDS = 15.0
MAX_LOOP_TICKS = 2000
MAX_CALLS = 8000
MAX_SAID = 20
MAX_SAID_LENGTH = 2000


class Unforeseeable(Halt):
    """The rehearsal cannot go on, through no fault of the program."""

    def __init__(self, reason: str) -> None:
        super().__init__("stopped", reason)


class Collision(Halt):
    def __init__(self, reason: str) -> None:
        super().__init__("stopped", reason)


class RehearsedBody:
    """Moves are planned by the arm's own code. Contact is guessed, and the doubt is kept count of."""

    def __init__(
        self,
        config: CellConfig,
        state: State,
        fingers: Grasp,
        seen: Observation,
        time_limit: float,
        cancel: threading.Event,
    ) -> None:
        parts = CONTROL[config.body]
        self._arm, self._guard = parts.drive(config, state.joints), parts.guard(config)
        self._thrust = state.thrust
        self._start = self._arm.position
        self._config, self._obstacles = config, seen.obstacles
        self._fingers, self._seen, self._time_limit, self._cancel = (
            fingers,
            seen,
            time_limit,
            cancel,
        )
        self._time = self._period = 0.0
        self._force = self._velocity = ZERO
        self._calls = self._loop_ticks = self._line = 0
        self._doubt = 0.0
        """How far the real tool could be from this one."""
        self._disturbed = False
        """Things may have moved, or the program has been told of a touch that no picture shows."""
        self.guessing = False
        self.moves: list[PlannedMove] = []
        self.said: list[tuple[int, str]] = []
        """The first things that the program printed or noted, with their lines."""
        self._too_strong: Rejected | None = None
        self.remarks: dict[str, int] = {}
        """What could not be checked, and the line at which that first came up."""

    def is_certain(self, refusal: Rejected) -> bool:
        """No guess can have caused it."""
        if isinstance(refusal, OutOfBounds):
            return refusal.excess > self._doubt + 0.05
        return refusal is self._too_strong

    def sense(self) -> State:
        self._pass(PERIOD)
        arm, force = self._arm, self._force
        touching = vec.norm(force) > 1.5
        return State(
            self._time,
            arm.joints,
            arm.position,
            arm.rotation,
            self._velocity,
            force,
            ZERO,
            force,
            touching,
            thrust=self._thrust,
        )

    def observe(self, camera: CameraName) -> Observation:
        self._pass(PERIOD)
        camera_pose(self._config, camera, self._arm.joints)
        if self._arm.position != self._start or camera != self._config.cameras[0]:
            self._guess("A later look was answered with the first picture.")
        return self._seen

    def heed(self, obstacles: Array, load: Load, unseen: Array | None = None) -> None:
        self._obstacles = obstacles
        self._disturbed |= bool(load.spheres)
        vars(self).pop("_scene", None)

    @cached_property
    def _scene(self) -> RebuiltScene:
        return RebuiltScene(self._obstacles, self._config.tool)

    def travel(self, goal: Travel) -> Arrived:
        for frame in waypoints(goal)[::-3][::-1]:
            self._calls -= 1
            self._go(*frame, goal.speed or self._guard.limits.speed)
        self._force = ZERO
        return Arrived(position=self._arm.position)

    def move(self, goal: Move) -> Arrived:
        self._allow_force("max_force", goal.max_force)
        start, end = (self._arm.position, self._arm.rotation), destination(goal, self._arm)
        depth, where = self._scene.crossing(start, end, self._fingers.width)
        if goal.max_force:
            self._guess("What a move with max_force feels was guessed.")
            self._disturbed |= depth > 0 or self._fingers.holding
        elif depth > 0:
            what = (
                f"{depth * 1e3:.0f} mm through a surface that the camera sees at {vec.show(where)}"
            )
            if depth > CAMERA_ERROR + self._doubt and not self._disturbed:
                raise Collision(
                    f"This move takes the tool {what}. Go round by waypoints; to touch or push it, "
                    "use probe or max_force."
                )
            self.remarks.setdefault(
                f"This move may take the tool {what}; that is within the doubt.", self._line
            )
        self._go(*end, goal.speed or self._guard.limits.speed)
        pushes = goal.max_force and not self._fingers.holding
        self._force = self._scene.push(end[0]) if pushes else ZERO
        return Arrived(position=self._arm.position)

    def probe(self, goal: Probe) -> Touch:
        self._allow_force("The probe", goal.force)
        direction = vec.unit(goal.direction)
        self._plan(direction, goal.distance, f"at most, probing with {goal.force:g} N")
        self._guess("Where a probe touches was guessed from the camera's points.")
        self._land(direction, goal.distance, goal.distance / 2)
        self._force = vec.scale(direction, goal.force)
        return Touch(
            touched=True,
            position=self._arm.position,
            stiffness=GUESSED_STIFFNESS,
            force=self._force,
        )

    def strike(self, goal: Strike) -> Struck:
        distance = travel(goal, self._guard, self._arm)
        start, direction = (self._arm.position, self._arm.rotation), vec.unit(goal.direction)
        end = (vec.add_scaled(start[0], direction, distance), start[1])
        depth, where = self._scene.crossing(start, end, self._fingers.width)
        if depth > 0 and direction[2] < -0.5:
            raise Collision(
                f"This strike goes down into the surface at {vec.show(where)}, which cannot slide away."
            )
        self._plan(direction, distance, f"STRIKING at {goal.speed:g} m/s")
        self._guess("What a strike does was not foreseen.")
        self._doubt, self._disturbed = self._doubt + distance, True
        self._slide(vec.unit(goal.direction), (goal.distance + distance) / 2, goal.speed)
        return Struck(speed=goal.speed, hit=True, impulse=0.1, peak_force=20.0)

    def start_servo(self, goal: Servo) -> State:
        self._period, self._loop_ticks = 1 / goal.rate, 0
        return self.sense()

    def servo(self, setpoint: Setpoint) -> State:
        self._allow_force("press", vec.norm(setpoint.press))
        self._guess(
            "Forces in servo loops were guessed, and their paths not checked for collisions."
        )
        self._loop_ticks += 1
        if self._loop_ticks > min(MAX_LOOP_TICKS, MAX_LOOP_SECONDS / self._period):
            raise self._cut("did not end")
        limits, arm = self._guard.limits, self._arm
        velocity = vec.capped(setpoint.velocity, limits.speed)
        turn = vec.scale(vec.capped(setpoint.angular, limits.angular_speed), self._period)
        try:
            if setpoint.press != ZERO:
                along = vec.unit(setpoint.press)
                velocity = vec.across(velocity, along)
                if self._force == ZERO:
                    self._land(along, 0.06, 0.0)
            position = vec.add_scaled(arm.position, velocity, self._period)
            self._go(position, vec.compose(vec.from_rotvec(turn), arm.rotation), float("inf"))
        except OutOfBounds:
            raise self._cut("ran out of the workspace or the arm's reach") from None
        self._force = setpoint.press if setpoint.press != ZERO else self._scene.push(position)
        self._velocity, self._disturbed = velocity, self._disturbed or self._fingers.holding
        self._doubt += max(vec.norm(velocity), limits.approach_speed) * self._period
        self._time += self._period - 2 * PERIOD
        return self.sense()

    def tick_sent(self) -> None:
        """Here a setpoint takes no time."""

    def end_servo(self) -> None:
        self._velocity = ZERO

    def grip(self, goal: Grip) -> Grasp:
        if closing := goal.width == 0:
            self._guess("What the fingers close on was guessed.")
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
        self._line = line
        if kind == "path":
            self.moves.append(
                PlannedMove(line, list(map(vec.vec, json.loads(text))), self.guessing)
            )
        if kind in ("print", "note") and len(self.said) < MAX_SAID:
            self.said.append((line, text.strip()[:MAX_SAID_LENGTH]))

    def raise_if_halted(self) -> None:
        if self._cancel.is_set():
            raise cancelled()

    def _plan(self, direction: Vec, distance: float, how: str) -> None:
        ends = [self._arm.position, vec.add_scaled(self._arm.position, direction, distance)]
        self.moves.append(PlannedMove(self._line, ends, self.guessing, how))

    def _guess(self, remark: str) -> None:
        self.guessing = True
        self.remarks.setdefault(remark, self._line)

    def _cut(self, what: str) -> LoopCut:
        self.remarks.setdefault(
            f"On guessed forces this loop {what}, so it was cut short.", self._line
        )
        self._doubt += 1.0
        self._time -= self._loop_ticks * self._period
        return LoopCut()

    def _allow_force(self, name: str, force: float) -> None:
        try:
            self._guard.allow_force(name, force)
        except Rejected as refusal:
            self._too_strong = refusal
            raise

    def _land(self, direction: Vec, distance: float, if_unseen: float) -> None:
        gap = self._scene.gap(
            (self._arm.position, self._arm.rotation), self._fingers.width, direction, distance
        )
        self._disturbed |= gap is None  # The program may now take a branch that it never will.
        self._doubt += distance if gap is None else min(distance, CAMERA_ERROR)
        self._slide(direction, if_unseen if gap is None else gap, self._guard.limits.approach_speed)

    def _slide(self, direction: Vec, distance: float, speed: float) -> None:
        self._go(vec.add_scaled(self._arm.position, direction, distance), self._arm.rotation, speed)

    def _go(self, position: Vec, rotation: Rot, speed: float) -> None:
        joints = self._arm.line(position, rotation)[-1]
        self._pass(max(PERIOD, vec.norm(vec.sub(position, self._arm.position)) / speed))
        self._arm.seat(joints)

    def _pass(self, seconds: float) -> None:
        self._time += seconds
        self._calls += 1
        if self._time > self._time_limit:
            raise out_of_time(self._time_limit)
        if self._calls > MAX_CALLS:
            raise Unforeseeable("the program makes too many calls to follow")
