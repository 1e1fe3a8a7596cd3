"""The guard's only exemption: a strike may be fast, and for 50 ms it may be hard."""

from forca_core import vec
from forca_core.config import PERIOD, StrikeLimits
from forca_core.errors import Overload
from forca_core.state import State

IMPACT_FORCE = 5.0
WINDOW = 0.05


class Exemption:
    """One strike gets one window, which opens at its first impact."""

    def __init__(self, limits: StrikeLimits, speed: float) -> None:
        self.speed = speed
        self._cap = limits.impulse
        self._ticks = 0
        self._before = 0.0
        """The last tick's force: the flanks of a short blow count towards its impulse."""
        self.armed = False
        """Only at speed: while that changes, what is left of the inertia can pass for a blow."""
        self.impact: State | None = None
        self.impulse = self.peak_force = 0.0

    def covers(self, state: State) -> bool:
        """Whether this tick is free of the force and torque limits."""
        force = vec.norm(state.unfiltered_force)
        if self.impact is None and self.armed and force > IMPACT_FORCE:
            self.impact = state
            self.impulse = self._before * PERIOD
        if self.impact is None:
            self._before = force
            return False
        # Ticks and time both count, so that neither a stall nor odd stamps can widen the window.
        self._ticks += 1
        if max(self._ticks * PERIOD, state.time - self.impact.time) > WINDOW + 1e-6:
            return False
        self.impulse += (
            force * PERIOD if force > IMPACT_FORCE or self._before > IMPACT_FORCE else 0.0
        )
        self._before = force
        self.peak_force = max(self.peak_force, force)
        if self.impulse > self._cap:
            raise Overload(f"The strike passed its impulse limit of {self._cap:g} N·s", state)
        return True
