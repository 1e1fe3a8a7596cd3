"""Serves one sandboxed program from a body, until either ends it."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError

from forca_agent.hands import GraspQuery, Hands, Held
from forca_agent.jobs import Job
from forca_agent.motion import Motion
from forca_agent.sandbox.conduct import Patience, Speech, as_fields
from forca_agent.sandbox.confine import MEMORY
from forca_agent.sandbox.process import Sandbox
from forca_agent.sandbox.requests import AnyRequest, Done, Text, Wait, WithGoal
from forca_agent.senses import Answer, Look, Pointer, Senses
from forca_core import vec
from forca_core.cell import Body
from forca_core.config import CellConfig, Strict
from forca_core.control.bodies import CONTROL
from forca_core.errors import Halt, LoopCut, Rejected, explain
from forca_core.goals import Grip, Move, Probe, Servo, Setpoint, Strike, Tighten
from forca_core.state import State
from forca_core.vision.observation import Observation
from forca_core.vision.surroundings import Surroundings
from forca_skills.program.readings import NO_FORCE, NOT_BASIC

MAX_VIEWS = 6
QUESTION_SECONDS = 0.02
LAST_WORDS_SECONDS = 0.5
FELT = {"hit", "impulse", "peak_force"}
REMEDIES = {
    "PermissionError": "The sandbox allows no files, network or processes; use robot.memory.",
    "MemoryError": f"A program may use {MEMORY / 1024**3:g} GiB.",
}

Goal = TypeVar("Goal", bound=Strict)
Reply = dict[str, Any]


class Session:
    def __init__(
        self,
        job: Job,
        config: CellConfig,
        body: Body,
        sandbox: Sandbox,
        surroundings: Surroundings,
        first_look: Observation,
        announce: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._job, self._config, self._body, self._sandbox = job, config, body, sandbox
        self._first_look: Observation | None = first_look
        self._announce = announce
        self._senses = Senses(config, body, surroundings)
        self._motion = Motion(config, body, surroundings, self._senses)
        self._hands = Hands(config, body, surroundings, self._senses, self._motion)
        if job.diagnostic:
            body.tighten(
                Tighten(
                    **{
                        name: min(value, getattr(config.limits, name))
                        for name, value in config.diagnostics
                    }
                )
            )
        self._started = body.sense().time
        self._servo: Servo | None = None
        self._views = 0
        self._patience, self._speech = Patience(body, sandbox, config.timeouts), Speech(body)
        self._awaited = False
        self.line = 0
        self.late_ticks = 0
        self.done: Done | None = None
        self.refusal: Rejected | None = None
        """The last that the program was given."""

    @property
    def score(self) -> float | None:
        return self._speech.score

    def serve(self) -> Halt | None:
        """None if the program returned; else why it did not."""
        try:
            self._sandbox.send(
                {
                    "source": self._job.source,
                    "memory": self._job.memory,
                    "modules": self._job.modules,
                }
            )
            while not isinstance(
                request := self._patience.next_request(in_loop=bool(self._servo)), Done
            ):
                self._awaited = not isinstance(request, Text) and request.call != "end_servo"
                self._handle(request)
            self.done = request
            if not request.error:
                return None
            self.line = request.line
            remedy = REMEDIES.get(request.error, "")
            reason = " ".join(
                filter(None, (f"{request.error}: {request.text}".strip(": "), remedy))
            )
            return Halt("failed", reason, relieve=True)
        except Halt as halt:
            return halt
        finally:
            self._speech.flush(self.line)

    def abandoned(self) -> Halt | None:
        """Why the program no longer waits for the call that is under way, if so. Safe from any thread."""
        return death if (death := self._sandbox.death()) and self._awaited else None

    def take_last_words(self) -> None:
        """After a halt, let the program unwind, so that its memory is kept."""
        deadline = time.monotonic() + LAST_WORDS_SECONDS
        try:
            self._sandbox.send({"stopped": "The rollout was stopped."})
            while not self.done and (left := deadline - time.monotonic()) > 0:
                request = self._sandbox.receive(left)
                self.done = request if isinstance(request, Done) else None
        except Halt:
            return

    def _handle(self, request: AnyRequest) -> None:
        if request.call != "print":
            self._speech.flush(self.line)
        self.line = request.line or self.line
        if isinstance(request, Text):
            self._speech.hear(request, self.line)
            return
        if request.call == "end_servo":
            self._end_servo()
            return
        arrays = None
        try:
            if isinstance(request, WithGoal) and request.call == "observe":
                reply, arrays = self._observe(_valid(Look, request.goal))
            elif isinstance(request, WithGoal) and request.call == "segment":
                self._begin_question()
                reply, arrays = self._senses.segment(_valid(Pointer, request.goal))
            else:
                reply = self._answer(request)
        except LoopCut:
            self._end_servo()
            reply = {"cut": True}
        except Rejected as refusal:
            self._body.log("rejected", str(refusal), self.line)
            reply, self.refusal = {"rejected": str(refusal)}, refusal.with_traceback(None)
        self._awaited = False
        self._sandbox.send(reply, arrays)
        if self._servo and request.call == "servo":
            self._body.tick_sent()
        # Inside a servo loop, only a tick shows that the program is alive.
        if not self._servo or request.call == "servo":
            self._patience.renew()

    def _answer(self, request: AnyRequest) -> Reply:
        body, motion = self._body, self._motion
        motion.disturbed |= request.call in ("servo", "probe", "strike")
        match request:
            case WithGoal(call="servo"):
                return self._state(self._tick(request))
            case WithGoal(call="move"):
                return self._skill(
                    "move", _valid(Move, request.goal), partial(motion.move, line=self.line)
                )
            case WithGoal(call="probe"):
                self._need_force("probe")
                return self._skill("probe", _valid(Probe, request.goal), body.probe)
            case WithGoal(call="strike"):
                if self._job.diagnostic:
                    raise Rejected("A diagnostic cannot strike.")
                return self._skill("strike", _valid(Strike, request.goal), body.strike)
            case WithGoal(call="grip"):
                return self._skill("grip", _valid(Grip, request.goal), self._hands.grip)
            case WithGoal(call="tighten"):
                return self._skill("limit", _valid(Tighten, request.goal), body.tighten)
            case WithGoal(call="carry"):
                self._begin_call("carry")
                self._hands.carry(_valid(Held, request.goal))
                return {}
            case WithGoal(call="grasps"):
                self._begin_question()
                return self._hands.grasps(_valid(GraspQuery, request.goal))
            case WithGoal(call="clearance"):
                self._begin_question()
                return motion.clearance(_valid(Move, request.goal))
            case Wait(seconds=seconds):
                if not 0 <= seconds < math.inf:
                    raise Rejected(f"wait needs a number of seconds from 0 up, not {seconds}.")
                self._begin_call(f"wait {seconds:g} s")
                body.wait(seconds)
                return {}
        match request.call:
            case "sense":
                return self._state(body.sense())
            case "fingers":
                return body.fingers().model_dump()
            case "wrist_camera":
                mount, tip = self._config.wrist_camera, (0.0, 0.0, self._config.tool.length)
                return {"pose": mount and (vec.sub(mount.position, tip), mount.quaternion)}
            case "base":
                position, rotation = self._config.kinematics.base(body.sense().joints)
                return {"position": position, "quaternion": vec.to_quaternion(rotation)}
            case "precision":
                return {"precision": CONTROL[self._config.body].drive.tracking.arrived}
            case "weigh":
                self._need_force("weigh")
                self._begin_call("weigh")
                body.log("result", as_fields(reply := self._hands.weigh()), self.line)
                return reply
            case "zero":
                self._need_force("zero")
                self._begin_call("zero")
                try:
                    body.zero()
                except Rejected as refusal:
                    hint = (
                        " For a thing that hangs in the fingers, use robot.weigh()."
                        * body.fingers().holding
                    )
                    raise Rejected(f"{refusal}{hint}") from None
                return {}
        raise Rejected(f"There is no call {request.call!r}.")

    def _skill(self, name: str, goal: Goal, skill: Callable[[Goal], Strict | None]) -> Reply:
        self._begin_call(f"{name} {as_fields(goal.model_dump(exclude_defaults=True))}")
        outcome = skill(goal)
        reply = outcome.model_dump(exclude=None if self._job.force else FELT) if outcome else {}
        self._body.log("result", as_fields(reply), self.line)
        return reply

    def _tick(self, request: WithGoal) -> State:
        setpoint = None if request.setpoint is None else _valid(Setpoint, request.setpoint)
        if setpoint and setpoint.press != vec.ZERO:
            self._need_force("press")
            if self._job.basic:
                raise Rejected(NOT_BASIC.format("press"))
        if self._servo is None or setpoint is None:
            goal = _valid(Servo, request.goal)
            self._begin_call(f"servo rate={goal.rate:g}")
            state = self._body.start_servo(goal)
            self._servo = goal
            self._body.log("stroke", "", self.line)
            if setpoint is None:
                return state
        elif self._patience.waited > 1 / self._servo.rate:
            self.late_ticks += 1
        return self._body.servo(setpoint)

    def _observe(self, look: Look) -> Answer:
        if look.question and not self._job.diagnostic:
            raise Rejected("`view` is for diagnostic programs. In a task's program, use `observe`.")
        usual = self._config.cameras[0]
        camera = look.camera or usual
        seen = self._first_look if camera == usual and not look.question else None
        self._begin_call("observe" if camera == usual else f"observe camera={camera}")
        if look.question:
            if (views := self._views + 1) > MAX_VIEWS:
                raise Rejected(f"A diagnostic may take {MAX_VIEWS} views.")
            self._views = views
            self._body.log("view", f"{camera}: {look.question}", self.line)
        self._motion.disturbed &= camera != usual
        return self._senses.show(seen or self._senses.look(camera))

    def _begin_question(self) -> None:
        """Nothing moves meanwhile, and it costs the program as much of its time as a short wait."""
        self._end_servo()
        self._body.wait(QUESTION_SECONDS)

    def _begin_call(self, text: str) -> None:
        """Any call that takes time ends a servo loop, and outdates the rollout's first look."""
        self._end_servo()
        self._first_look = None
        self._body.log("call", text, self.line)
        self._announce(f"line {self.line}: {text}")

    def _end_servo(self) -> None:
        if self._servo:
            self._servo = None
            self._body.log("stroke_end", f"at {vec.show(self._body.sense().position)}", self.line)
            self._body.end_servo()
            self._patience.renew()

    def _state(self, state: State) -> Reply:
        state = self._motion.felt(state)
        reply = {
            "time": round(state.time - self._started, 6),
            "position": state.position,
            "quaternion": vec.to_quaternion(state.rotation),
            "velocity": state.velocity,
        }
        if self._job.force:
            reply |= {"force": state.force, "torque": state.torque, "in_contact": state.in_contact}
            reply["thrust"] = state.thrust
        return reply

    def _need_force(self, what: str) -> None:
        if not self._job.force:
            raise Rejected(NO_FORCE.format(what))


def _valid(kind: type[Goal], fields: dict[str, Any]) -> Goal:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise Rejected(f"{explain(error)}.") from None
