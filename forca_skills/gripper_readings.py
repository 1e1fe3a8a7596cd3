"""What the WSG-50's periodic updates say: its faults, and whether the fingers hold something."""

import struct

from forca_core.goals import Grasp
from forca_core.wsg import FAULTS, LATCHED, Command, Flag, Limits
from forca_skills import topics

READINGS = (Command.SYSTEM_STATE, Command.FORCE, Command.WIDTH)
TOUCHING_EACH_OTHER = 0.0008
LARGEST_READING = 1000.0
"""In millimetres or newtons: beyond any WSG."""
SAME_PART = 0.002
"""Fingers this near to the width at which they held a part may still have it between them."""
GRIPPING_SHARE = 0.25
"""Of the force that was asked for. Fingers that have lost their part run on with less."""
UNHOMED = (
    f"The gripper has not been homed. Clear its fingers, then call {topics.HOME_GRIPPER.name}."
)


class Readings:
    def __init__(self) -> None:
        self.flags = Flag(0)
        self.width = 0.0
        self.asked_force = Limits().min_force
        self.slack = False
        """A fault has let the grip go. The flag that says "blocked" may outlive that."""
        self._force = 0.0
        self._held_at: float | None = None

    def take(self, command: int, value: bytes) -> bool:
        """False for a value that cannot be one."""
        if len(value) != 4:
            return False
        if command == Command.SYSTEM_STATE:
            self.flags = Flag(int.from_bytes(value, "little"))
            self.slack |= bool(self.flags & LATCHED)
            return True
        (number,) = struct.unpack("<f", value)
        if not abs(number) < LARGEST_READING:
            return False
        if command == Command.FORCE:
            self._force = abs(number)
            return True
        self.width = round(number / 1000, 5)
        if self._holding:
            self._held_at = self.width
        elif self.homed and abs(self.width - (self._held_at or 0.0)) > SAME_PART:
            self._held_at = None
        return True

    def grasp(self, *, trusted: bool) -> Grasp:
        return Grasp(width=self.width, holding=trusted and self._holding)

    @property
    def homed(self) -> bool:
        return Flag.REFERENCED in self.flags

    @property
    def may_hold(self) -> bool:
        """They held a part and have not moved since, whatever has become of the grip."""
        return self._held_at is not None

    def forget_part(self) -> None:
        self._held_at = None

    @property
    def latched(self) -> str:
        """The state that awaits an acknowledgement, with its remedy; or nothing."""
        if not self.flags & LATCHED:
            return ""
        names = [str(flag.name).lower().replace("_", " ") for flag in self.flags & FAULTS]
        state = f"has a {' and a '.join(names)}" if names else "is in fast stop"
        return (
            f"The gripper {state}, and does not grip. "
            f"Remove the cause, then call {topics.ACKNOWLEDGE_GRIPPER.name}."
        )

    @property
    def _holding(self) -> bool:
        return (
            Flag.BLOCKED_CLOSING in self.flags
            and not self.slack
            and self.width > TOUCHING_EACH_OTHER
            and self._force > GRIPPING_SHARE * self.asked_force
        )
