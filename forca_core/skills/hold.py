"""Holding a force on a surface that the tool has touched."""

import math
from collections import deque

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.errors import Halt
from forca_core.skills.base import Rig
from forca_core.skills.ringing import Ringing
from forca_core.skills.stiffness import ARM_STIFFNESS, Stiffness
from forca_core.skills.surface import Surface
from forca_core.state import State
from forca_core.vec import ZERO, Vec

MAX_SPEED = 0.1
SLIDING_SPEED = 0.003
GENTLE_FORCE = 5.0
"""The most that is asked for until a lost surface is found again."""
LOST_TRAVEL = 0.02
BOUNCE_TICKS = 25
LOST_TICKS = 100
RETURN_SHARE = 0.5
SEARCH_ACCELERATION = 0.012
SEARCH_SPEED = 0.005
NOISE_BOUND = 1.0
RAMP_RATE = 12.0
SAG_RATE = 1.5
ERROR_RATE = 3.0
UPRIGHT_RATE = 2.0
SKEW = 0.002
"""Seconds by which the force is taken to trail the position."""
SMOOTHING = 0.004
"""Seconds, on 10 kN/m. On softer things the tool's own inertia weighs more in the force."""
DRAG_BLEND = 0.2
SINK_TIME = 2.0
"""In response times: followed faster, a slope's effect on the sinking would ring."""


class Hold:
    """Aims where the surface will be when the arm gets there, plus the depth that the force needs.

    The surface is estimated from the measured position, which the arm's lag does not disturb. So
    the lag is outside the feedback loop, as in a Smith predictor, and only sets how far to look.
    """

    def __init__(self, rig: Rig, depth: float, force: float, stiffness: float) -> None:
        self._rig = rig
        self._stiffness = Stiffness(stiffness)
        self._surface = Surface(depth, force, self._stiffness.value)
        self._ringing = Ringing()
        self._reference = force
        self._touching_depth = depth
        self._heading = ZERO
        self._commands: deque[float] = deque(maxlen=40)
        self._sag = self._drag = self._error = 0.0
        self._sink = self._upright = 1.0
        self._lost_ticks = 0

    def step(self, target: float, along: Vec, depth: float, command: float, state: State) -> float:
        """The speed along `along`, given the tool's measured and commanded depths."""
        self._steer(along)
        pace = vec.dot(state.velocity, self._heading)
        force = vec.dot(state.force, along)
        drag = vec.dot(state.unfiltered_force, self._heading)
        self._drag += DRAG_BLEND * (drag - self._drag)
        self._surface.advance(pace, target)
        self._ringing.watch(force, target, state.time)
        self._learn_sag(command, depth + force / ARM_STIFFNESS)
        depth -= SKEW * vec.dot(state.velocity, along)
        unfiltered = vec.dot(state.unfiltered_force, along)
        # One reading is noisy, but tells sooner that a hard surface was met or left.
        felt = vec.clip(force, unfiltered - NOISE_BOUND, unfiltered + NOISE_BOUND)
        if felt > vec.clip(target / 4, 0.5, 1.5):
            self._feel(depth, pace, force, unfiltered, drag, state)
            extra, fastest = self._stiffness.wiggle(target), MAX_SPEED
        else:
            extra, target = self._search(depth, pace, state), min(target, GENTLE_FORCE)
            approach = self._rig.guard.limits.approach_speed
            fastest = approach + vec.clip(self._surface.receding(pace), 0.0, approach)
        self._reference += RAMP_RATE * PERIOD * (target - self._reference)
        response = PERIOD + SMOOTHING * math.sqrt(1e4 / self._stiffness.value)
        aim = self._aim(SKEW + response, pace, force, state) + extra
        return vec.clip((aim - command) / response, -MAX_SPEED, fastest)

    def _steer(self, along: Vec) -> None:
        linear = self._rig.drive.linear
        sliding = vec.across(linear, along)
        if vec.norm(sliding) > SLIDING_SPEED:
            heading = vec.unit(sliding)
            if (cosine := vec.dot(heading, self._heading)) < 0.99999:
                self._surface.veer(cosine)
                self._drag *= cosine
        else:
            heading = vec.across(self._heading, along)
        self._heading = heading

    def _feel(
        self, depth: float, pace: float, force: float, unfiltered: float, drag: float, state: State
    ) -> None:
        surface, stiffness = self._surface, self._stiffness
        # A slope turns the force, and leaves its size to the spring.
        self._upright += UPRIGHT_RATE * PERIOD * (force / vec.norm(state.force) - self._upright)
        sliding = pace > SLIDING_SPEED
        spring = self._upright * vec.norm(state.unfiltered_force) if sliding else unfiltered
        stiffness.feel(depth, spring, sliding=sliding)
        if stiffness.shaking:
            surface.calm()
        if stiffness.value != surface.stiffness:
            surface.restiffen(stiffness.value, force)
        surface.feel(depth, unfiltered, self._drag)
        if sliding and force > 1.0:
            surface.lean(math.atan2(drag, unfiltered), math.hypot(force, self._drag))
        self._rig.stiffness, self._touching_depth, self._lost_ticks = stiffness.value, depth, 0
        # A lasting error may mean that the surface has turned softer.
        error = abs(force - self._reference) / (0.35 + 0.06 * self._reference)
        self._error += ERROR_RATE * PERIOD * (min(error, 2.0) - self._error)
        if self._error > 1.0:
            stiffness.doubt()

    def _search(self, depth: float, pace: float, state: State) -> float:
        """How much further to reach, while nothing is felt."""
        self._stiffness.lose()
        self._surface.miss(depth, pace, briefly=self._lost_ticks < BOUNCE_TICKS)
        self._lost_ticks += 1
        if self._lost_ticks == LOST_TICKS:
            self._rig.report("press", f"lost the surface at {vec.show(state.position)}")
        if depth - self._touching_depth > LOST_TRAVEL:
            raise Halt(
                "stopped",
                f"press lost the surface, and found none within {LOST_TRAVEL * 1e3:.0f} mm.",
            )
        # A tool that was thrown off comes back quickly, and slows towards where it last touched.
        thrown = RETURN_SHARE * (self._touching_depth - depth)
        speed = min(SEARCH_ACCELERATION * PERIOD * self._lost_ticks, SEARCH_SPEED)
        return max(thrown, speed * self._rig.drive.lag)

    def _learn_sag(self, command: float, unloaded_depth: float) -> None:
        """How far the arm stays behind its command, beyond its lag and its nominal give."""
        commands = self._commands
        commands.appendleft(command)
        ticks, share = divmod(self._rig.drive.lag / PERIOD, 1)
        if len(commands) > ticks + 1:
            then = (1 - share) * commands[int(ticks)] + share * commands[int(ticks) + 1]
            self._sag += SAG_RATE * PERIOD * (then - unloaded_depth - self._sag)

    def _aim(self, delay: float, pace: float, force: float, state: State) -> float:
        drive = self._rig.drive
        lead = vec.beyond(drive.position, state.position, self._heading)
        distance = lead - self._drag / ARM_STIFFNESS + pace * delay
        depth, slope = self._surface.ahead(distance, drive.lag + delay)
        # Uphill, the drag presses into the surface too, so the same force sinks deeper.
        sink = 1 - slope * vec.clip(self._drag / max(force, 1.0), -2.0, 2.0)
        self._sink += PERIOD / (PERIOD + SINK_TIME * delay) * (sink - self._sink)
        softness = self._sink / self._stiffness.value + 1 / ARM_STIFFNESS
        return depth + self._reference * softness + self._sag
