"""The 500 Hz step: one skill at a time, under the guard."""

import math

from forca_core.config import CellConfig
from forca_core.control.bodies import CONTROL
from forca_core.control.exemption import Exemption
from forca_core.control.relief import Relief
from forca_core.control.slider import Slider
from forca_core.errors import Halt, Overload, Rejected
from forca_core.goals import Load, Move, Probe, Servo, Setpoint, Strike, Travel
from forca_core.load import without_weight
from forca_core.pose import Array
from forca_core.skills.base import Outcome, Rig, Skill
from forca_core.skills.move import MoveSkill
from forca_core.skills.servo import ServoSkill
from forca_core.skills.strike import StrikeSkill
from forca_core.skills.travel import TravelSkill
from forca_core.state import SILENT_TOPICS, STANDING, Event, Joints, Problem, State, Twist
from forca_core.vec import ZERO

SkillGoal = Move | Travel | Probe | Strike | Servo
SETTLE_TICKS = 40
SHADOW_RAD = 0.0005
CLOCK_SLACK = 0.01


class Controller:
    """Turns each state into joint positions, from `engage` to `release`.

    Its clock is the states' own. The first halt stands until the next `engage`; a fault stands
    until `clear_fault`.
    """

    def __init__(self, config: CellConfig) -> None:
        self._config = config
        self._shares_clock = config.real and config.network == "loopback"
        self._parts = parts = CONTROL[config.body]
        self.guard, self.drive = parts.guard(config), parts.drive(config, config.kinematics.home)
        self.events: list[Event] = []
        self.rig = Rig(self.drive, self.guard, self._report, parts.press)
        self.engaged = False
        self.halt: Halt | None = None
        self.skill: Skill | None = None
        self.outcome: Outcome | None = None
        self._relief: Relief | None = None
        self._yielding = False
        self._load = Load()
        self._fault: Halt | None = None
        self._holding = self._cut_off = False
        self._shadow: Joints | None = None
        self._target_dropped = False
        self._slider = Slider(self._report)
        self._time = self._elapsed = self._time_limit = self._valid_at = 0.0
        self._still_ticks = SETTLE_TICKS

    @property
    def busy(self) -> bool:
        """A skill runs, or the arm has not yet come to rest."""
        return bool(self.skill or self._relief) or self._still_ticks < SETTLE_TICKS

    def engage(self, state: State, time_limit: float = math.inf) -> None:
        if self._fault:
            reason = f"{self._fault.reason} This fault stands until a person clears it."
            raise Halt("fault", reason)
        if state.problem:
            raise Halt("fault", state.problem.describe())
        if not state.speed_scale:  # Or the pendant's Play would set off a waiting move.
            raise Halt("fault", STANDING)
        self.drive.take_over(state)
        # Keeping a command that still holds keeps the load on whatever the tool touches.
        holds = not self._target_dropped and self.drive.holds(state)
        if not (holds and state.in_contact):
            self.drive.seat(state.joints)
        self.guard.restore()
        self.rig.stiffness, self._load = None, Load()
        self.engaged, self.halt = True, None
        self._holding = self._cut_off = self._target_dropped = False
        self._slider = Slider(self._report, state.speed_scale)
        self._time = self._valid_at = state.time
        self._elapsed, self._time_limit = 0.0, time_limit

    def release(self) -> None:
        self.engaged = False
        self.skill = self._relief = None
        self._still_ticks = SETTLE_TICKS
        self.drive.advance(ZERO, ZERO)

    def clear_fault(self) -> None:
        """This allows the next `engage`. It never lets the halted rollout command again."""
        self._fault = None

    def heed(self, obstacles: Array | None, load: Load, unseen: Array | None = None) -> None:
        """Skills feel the wrench without the load's weight. The guard's limits still count it."""
        self.guard.see(obstacles, load, unseen)
        self.drive.carry(load)
        self._load = load

    def _felt(self, state: State) -> State:
        return without_weight(state, self._load, self._config) if self._load.weight else state

    def prepare(self, goal: SkillGoal, state: State) -> Skill:
        """Plan a skill. This is the slow part of starting one, and changes nothing."""
        if self.halt:
            raise self.halt
        if self.skill:
            raise Rejected("Another skill is running. Wait for it, or cancel it.")
        state = self._felt(state)
        if isinstance(goal, Travel):
            return TravelSkill(goal, self.rig, state)
        if isinstance(goal, Move):
            return MoveSkill(goal, self.rig, state)
        if isinstance(goal, Probe):
            return self._parts.probe(goal, self.rig, state)
        if isinstance(goal, Strike):
            return StrikeSkill(goal, self.rig, state)
        return ServoSkill(goal, self.rig, state, self._config.timeouts)

    def start(self, skill: Skill) -> None:
        if self.halt:
            raise self.halt
        self.skill, self.outcome = skill, None

    def follow(self, setpoint: Setpoint) -> None:
        if isinstance(self.skill, ServoSkill):
            self.skill.follow(setpoint)

    def abandon(self) -> None:
        """End the running skill; the arm brakes and holds."""
        self.skill = None

    def stop(self, halt: Halt) -> None:
        self.skill = None
        if halt.status == "fault":
            self._fault, self._holding, self._relief = self._fault or halt, True, None
            self.drive.advance(ZERO, ZERO)
            self._still_ticks = SETTLE_TICKS
        if not halt.relieve:
            self._relief = None
        elif not (self.halt or self._holding):
            self._relief, self._yielding = (
                Relief(self._config.tool.length, self.drive.tracking),
                False,
            )
        if not self.halt:
            self.halt = halt
            self._report(halt.status, halt.reason)

    def step(
        self, state: State, *, paused: bool = False, waited: float = 0.0, age: float = 0.0
    ) -> Joints | None:
        """The command for this state, if any.

        While `paused` the arm brakes and the skill waits. `waited` is how long this state was in
        coming, on the wall clock: a late one still bears the stamp that it should have had.
        `age` counts from when the driver sent its wrench: a backlog has no gaps, and is all old.
        """
        if age > waited and self._shares_clock and not state.problem:
            waited = age
        if self.engaged and not self._holding:
            self._time = state.time
            try:
                if self._trusts(state, waited):
                    self._command(state, paused)
            except Halt as halt:
                self._halt_at(state, halt)
            if not (self._holding or state.problem):
                self._still_ticks = 0 if self.drive.moving else self._still_ticks + 1
                self._shadow = None
                return self.drive.command
        return self._shadowing(state)

    def _trusts(self, state: State, waited: float) -> bool:
        """A silence stops the arm. On the twin a short one passes; a real arm does not go on."""
        timeouts, problem = self._config.timeouts, state.problem
        unseen = max(state.time - self._valid_at, waited)
        if unseen > timeouts.pause:
            self._cut_off = self._cut_off or self._never_resumes
            self.drive.advance(ZERO, ZERO)  # With no commands the arm has stopped.
        if problem and (not problem.silence or self._cut_off or unseen > timeouts.sensor):
            self.stop(Halt("fault", self._explain(problem, unseen)))
        elif self._cut_off:
            self.miss("ft_monitor or the driver stalled", unseen)
        elif not problem and state.time < self._valid_at - CLOCK_SLACK:
            # Every timeout counts on this clock.
            back = self._valid_at - state.time
            self.stop(Halt("fault", f"The driver's stamps jumped back by {back:.3g} s."))
        if problem or self._holding:
            return False
        self._elapsed += (state.time - self._valid_at) * state.speed_scale
        self._valid_at = state.time
        return True

    @property
    def _never_resumes(self) -> bool:
        return self._config.real and self.engaged and self.busy

    def miss(self, what: str, seconds: float) -> None:
        """Ticks went by without a command, so a real arm that was at work has stopped for good."""
        if self._never_resumes or (self._cut_off and self.engaged):
            overloaded = "so the arm stopped. Is the machine overloaded?"
            self.stop(Halt("fault", f"{what} for {seconds * 1e3:.0f} ms, {overloaded}"))

    def _explain(self, problem: Problem, unseen: float) -> str:
        if not problem.silence:
            return problem.describe()
        topic = getattr(self._config.topics, SILENT_TOPICS[problem])
        return f"{problem.describe()} The last message on {topic} is {unseen * 1e3:.0f} ms old."

    def _shadowing(self, state: State) -> Joints | None:
        """While the robot follows nothing, its target is kept where the arm is.

        The driver repeats the last command for ever, and the robot would leap to it on resuming.
        """
        problem = state.problem
        standing = not state.speed_scale and (not problem or problem.of_wrench)
        if not (problem.robot_stopped or standing):
            self._shadow = None
        elif self._shadow is None or math.dist(state.joints, self._shadow) > SHADOW_RAD:
            self._shadow, self._target_dropped = state.joints, True
            return state.joints
        return None

    def _command(self, state: State, paused: bool) -> None:
        if not self._slider.follow(state, self.drive):
            self._relief = None  # A robot that stands cannot yield.
            self._check(state)
        elif self.halt:
            self._come_to_rest(state)
        else:
            self._work(state, paused)

    def _check(self, state: State) -> Exemption | None:
        exemption = self.skill.exemption if isinstance(self.skill, StrikeSkill) else None
        if not self.halt:
            self.guard.check(state, self.drive, exemption)
        if isinstance(self.skill, (ServoSkill, StrikeSkill)):
            self._slider.require_full_speed()
        return exemption

    def _work(self, state: State, paused: bool) -> None:
        drive, exemption = self.drive, self._check(state)
        if self._elapsed > self._time_limit:
            raise out_of_time(self._time_limit)
        drive.learn_lag(state)
        if self.skill and not paused:
            wish = self.skill.step(self._felt(state))
            if isinstance(wish, Twist):
                drive.advance(*self.guard.trim(wish, drive, exemption))
                return
            self.skill, self.outcome = None, wish
        drive.advance(*self.guard.brake(drive))

    def _halt_at(self, state: State, halt: Halt) -> None:
        if self.halt and halt.status != "fault":
            self._relief = None  # Not even yielding is possible here.
            self.drive.advance(ZERO, ZERO)
            return
        self.stop(halt)
        if isinstance(halt, Overload):
            self._drop_lead(state)

    def _drop_lead(self, state: State) -> None:
        """Take back the part of the command that the arm has not yet carried out."""
        if self.drive.moving:
            self.drive.seat(state.joints)

    def _come_to_rest(self, state: State) -> None:
        drive = self.drive
        self._yielding = self._yielding or not drive.moving
        if self._relief and self._yielding:
            if twist := self._relief.step(self._felt(state)):
                drive.advance(self.guard.along_the_edge(drive.position, twist[0]), twist[1])
                self.guard.watch(drive)
                return
            self._relief = None
        drive.advance(*self.guard.brake(drive))

    def _report(self, kind: str, text: str) -> None:
        self.events.append(Event(self._time, kind, text))


def out_of_time(limit: float) -> Halt:
    reason = (
        f"The program passed the task's time limit of {limit:g} s. Be quicker, and end every loop."
    )
    return Halt("failed", reason, relieve=True)
