"""The limits on force, speed and place."""

import math

from forca_core import vec
from forca_core.config import PERIOD, CellConfig
from forca_core.control.drive import Drive
from forca_core.control.exemption import Exemption
from forca_core.control.governor import Governor
from forca_core.control.shadows import with_hidden_parts
from forca_core.errors import Halt, Overload, Rejected
from forca_core.goals import Load, Tighten
from forca_core.pose import Array
from forca_core.state import State, Twist
from forca_core.vec import ZERO, Vec

BRAKING = 3.0
HARD_BRAKING = 10.0
"""From the speed of a strike."""
ANGULAR_BRAKING = 12.0
LONGEST_LAG = 0.08
NOT_FOLLOWING = "from where it was sent: it is blocked, paused, or not listening."
SPEED_SHARE = 0.98
"""Of a speed limit that is commanded, since the arm overshoots a little as it catches up."""
EDGE = 0.001
"""The command stays this far inside the workspace: a turning or loaded tip strays from it."""
PRESSING_SPEED = 0.135
SLOW_PRESSING = 0.75
"""The share of the force limit at which that speed has run out: the arm's lag adds the rest."""
LOADED_TURN = 0.2
"""The share of the angular speed that is left at the force limit."""


class Guard:
    """Checks every state, and trims every command, against the cell's limits."""

    def __init__(self, config: CellConfig) -> None:
        self._config = config
        self.limits = config.limits
        self.strike_limits = config.strike
        self._governor = Governor(config)
        self._pace = 0.0
        self._exempt = False
        self._force, self._load = ZERO, 0.0

    @property
    def tightened(self) -> bool:
        return self.limits != self._config.limits

    def see(self, obstacles: Array | None, load: Load, unseen: Array | None = None) -> None:
        """`unseen` are points on the border of the space that no camera has seen into."""
        whole = None if obstacles is None else with_hidden_parts(obstacles)
        self._governor.see(whole, load.spheres)

    @property
    def acceleration(self) -> float:
        """What a motion that starts now may use."""
        return self.limits.acceleration

    def restore(self) -> None:
        self.limits = self._config.limits

    def tighten(self, wish: Tighten) -> None:
        changes = {name: value for name, value in wish if value}
        for name, value in changes.items():
            if value > (present := getattr(self.limits, name)):
                raise Rejected(
                    f"A program can only tighten a limit: {name} is {present:g}, not {value:g}. "
                    "Only the cell's file raises one."
                )
        self.limits = self.limits.model_copy(update=changes)

    def allow_force(self, name: str, force: float) -> None:
        """`max_force` only says when to stop, so a limit that the program has tightened may undercut it."""
        limit = (self._config.limits if name == "max_force" else self.limits).force
        if force > limit:
            raise Rejected(
                f"{name} asks for {force:.1f} N, past the force limit of {limit:g} N. Ask for less."
            )

    def check(self, state: State, drive: Drive, exemption: Exemption | None) -> None:
        limits, self._force, self._load = self.limits, state.force, vec.norm(state.force)
        if not (exemption and exemption.covers(state)):
            if not self._load <= limits.force:
                raise Overload(f"The force passed its limit of {limits.force:g} N", state)
            if not (torque := vec.norm(state.torque)) <= limits.torque:
                what = f"The torque reached {torque:.2f} N·m, past its limit of {limits.torque:g}"
                raise Overload(what, state)
        behind = math.dist(state.position, drive.position)
        self._pace = max(vec.norm(drive.linear), 0.98 * self._pace, self._config.limits.speed)
        if behind > drive.tracking.behind + LONGEST_LAG * self._pace:
            raise Halt("fault", f"The arm is {behind * 1e3:.0f} mm {NOT_FOLLOWING}")
        # A turn about the tip leaves the tip where it is.
        askew = max(map(math.dist, state.rotation, drive.rotation))
        if askew > drive.tracking.askew + LONGEST_LAG * self._config.limits.angular_speed:
            raise Halt("fault", f"The tool is turned {math.degrees(askew):.0f}° {NOT_FOLLOWING}")

    def watch(self, drive: Drive) -> None:
        """Halts a robot whose own body, as it moves now, would come too near something."""

    def brake(self, drive: Drive) -> tuple[Vec, Vec]:
        braking = HARD_BRAKING if self._exempt else BRAKING
        return (
            vec.towards(drive.linear, ZERO, braking * PERIOD),
            vec.towards(drive.angular, ZERO, ANGULAR_BRAKING * PERIOD),
        )

    def trim(self, wish: Twist, drive: Drive, exemption: Exemption | None) -> tuple[Vec, Vec]:
        """The linear and angular velocity that may be sent."""
        linear, angular, regulated = wish
        self._exempt = exemption is not None
        limits = self.limits
        if exemption:
            linear, angular = vec.capped(linear, exemption.speed), ZERO
        elif linear != ZERO or angular != ZERO:
            excess = max(vec.norm(linear) / limits.speed, vec.norm(angular) / limits.angular_speed)
            if not excess < math.inf:
                raise Halt("stopped", "A skill asked for a velocity that is not a number.")
            share = self._governor.share(drive.position, drive.rotation, linear, angular)
            share = min(share, SPEED_SHARE / max(SPEED_SHARE, excess), self._eased(linear, angular))
            if share != 1:
                linear, angular = vec.scale(linear, share), vec.scale(angular, share)
        if regulated != ZERO:
            linear = vec.add_scaled(linear, regulated, self._tempered(regulated))
            linear = vec.capped(linear, SPEED_SHARE * limits.speed)
        space = self._config.workspace
        braking = HARD_BRAKING if exemption else BRAKING
        rest = vec.add_scaled(drive.position, linear, PERIOD + vec.norm(linear) / (2 * braking))
        if not space.excess(rest) <= -0.9 * EDGE and not space.excess(rest) <= space.excess(
            drive.position
        ):
            raise Halt(
                "stopped",
                f"The tool reached the edge of the workspace at {vec.show(rest)}.",
                relieve=True,
            )
        return linear, angular

    def off_the_edge(self, position: Vec) -> Vec:
        """Where a move ends that is aimed at `position`."""
        space = self._config.workspace
        if space.excess(position) > 0:
            return position
        bounds = zip(position, space.low, space.high, strict=True)
        return vec.vec([vec.clip(value, low + EDGE, high - EDGE) for value, low, high in bounds])

    def along_the_edge(self, position: Vec, linear: Vec) -> Vec:
        """`linear`, without the parts that would leave the workspace."""
        space = self._config.workspace
        axes = zip(linear, position, space.low, space.high, strict=True)
        return vec.vec(
            [v * (at < high - EDGE if v > 0 else at > low + EDGE) for v, at, low, high in axes]
        )

    def _tempered(self, regulated: Vec) -> float:
        """The share of a force loop's velocity that the room left to the limit can take.

        A loop that rushes to a high target would otherwise be stopped far past the limit.
        """
        limits, force = self._config.limits, self._load
        room = 1 - force / (SLOW_PRESSING * limits.force)
        inwards = max(limits.approach_speed, PRESSING_SPEED * room)
        return 1 / max(1.0, vec.dot(regulated, self._force) / (force * inwards + 1e-12))

    def _eased(self, linear: Vec, angular: Vec) -> float:
        """The share of this velocity from which a stop at the force limit adds little to the load.

        From half the limit on, motion into the load slows, and so does turning: an arm that is
        stopped in a fast turn dips its tip.
        """
        limits, force = self._config.limits, vec.norm(self._force)
        if force <= limits.force / 2:
            return 1.0
        room = max(0.0, 2 - 2 * force / limits.force) ** 2
        inwards = limits.approach_speed + room * max(0.0, limits.speed - limits.approach_speed)
        turning = limits.angular_speed * (LOADED_TURN + room * (1 - LOADED_TURN))
        along = vec.dot(linear, self._force) / force
        return 1 / max(1.0, along / inwards, vec.norm(angular) / turning)
