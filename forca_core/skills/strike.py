"""One straight blow at a set speed."""

from forca_core import vec
from forca_core.config import PERIOD
from forca_core.control.drive import Drive
from forca_core.control.exemption import Exemption
from forca_core.control.guard import HARD_BRAKING, Guard
from forca_core.errors import Rejected
from forca_core.goals import Strike, Struck
from forca_core.skills.base import Rig
from forca_core.state import STILL, State, Twist

ACCELERATION = 6.0
CATCH_UP_SECONDS = 0.05
"""At full commanded speed, for the lagging arm to reach it too."""
LATEST = 0.045
OVERRUN = 0.01
SETTLE_TICKS = 100


def travel(goal: Strike, guard: Guard, drive: Drive) -> float:
    """How far the tool goes at most. Raises `Rejected` unless the cell allows this strike."""
    limits, speed = guard.strike_limits, goal.speed
    if not limits.allowed:
        raise Rejected("This cell does not allow strikes: only `strike.allowed` in its file can.")
    if guard.tightened:
        raise Rejected("A strike would break the limits that this program has tightened.")
    if speed > limits.speed:
        raise Rejected(f"A strike may have {limits.speed:g} m/s at most, not {speed:g}.")
    run_up = speed**2 / (2 * ACCELERATION) + speed * CATCH_UP_SECONDS
    if goal.distance < run_up:
        raise Rejected(f"To reach {speed:g} m/s, start at least {run_up:.3f} m from the object.")
    most = goal.distance + OVERRUN + speed * LATEST + speed**2 / (2 * HARD_BRAKING)
    if most > limits.travel:
        raise Rejected(
            f"With its braking this strike travels {most:.3f} m, and the cell allows "
            f"{limits.travel:g} m. Start nearer, or strike more slowly."
        )
    drive.line(vec.add_scaled(drive.position, vec.unit(goal.direction), most), drive.rotation)
    return most


class StrikeSkill:
    """Brakes at the first impact, or just past where the object should have been."""

    def __init__(self, goal: Strike, rig: Rig, state: State) -> None:
        self._travel = travel(goal, rig.guard, rig.drive)
        if state.in_contact:
            raise Rejected("A strike must start clear of everything.")
        self._goal, self._drive = goal, rig.drive
        self._direction, self._origin = vec.unit(goal.direction), rig.drive.position
        self.exemption = Exemption(rig.guard.strike_limits, goal.speed)
        self._sent = self._fastest = 0.0
        self._braking = False
        self._resting = 0

    def step(self, state: State) -> Twist | Struck:
        direction, impact = self._direction, self.exemption.impact
        speed = vec.dot(self._drive.linear, direction)
        if not impact:
            self._fastest = max(self._fastest, vec.dot(state.velocity, direction))
        left = self._travel - vec.dot(vec.sub(self._drive.position, self._origin), direction)
        self._braking |= (
            impact is not None
            or vec.dot(vec.sub(state.position, self._origin), direction)
            > self._goal.distance + OVERRUN
            or speed**2 / (2 * HARD_BRAKING) >= left - speed * PERIOD
            or speed < 0.9 * self._sent  # Something slowed it: a strike is never taken up again.
        )
        self.exemption.armed = not self._braking and self._fastest > 0.9 * self._goal.speed
        change = -HARD_BRAKING if self._braking else ACCELERATION
        self._sent = vec.clip(speed + change * PERIOD, 0.0, self._goal.speed)
        if self._sent:
            return Twist(vec.scale(direction, self._sent))
        self._resting += 1
        if self._resting < SETTLE_TICKS:
            return STILL
        return Struck(
            speed=self._fastest,
            hit=impact is not None,
            impulse=self.exemption.impulse,
            peak_force=self.exemption.peak_force,
        )
