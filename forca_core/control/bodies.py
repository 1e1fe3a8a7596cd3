"""The parts of the control loop that differ from one kind of robot to another."""

from collections.abc import Callable
from typing import NamedTuple

from forca_core.conditioning import Conditioner
from forca_core.config import BodyName, CellConfig
from forca_core.control.arm import Arm
from forca_core.control.drive import Drive
from forca_core.control.flight_guard import FlightGuard
from forca_core.control.flyer import Flyer
from forca_core.control.guard import Guard
from forca_core.goals import Probe
from forca_core.monitor import Monitor
from forca_core.observer import Observer
from forca_core.skills.base import Pressing, Rig, Skill
from forca_core.skills.press import Press
from forca_core.skills.probe import ProbeSkill
from forca_core.skills.soft import SoftPress, SoftProbe
from forca_core.state import State
from forca_core.vec import Vec


class Control(NamedTuple):
    monitor: Callable[[CellConfig], Conditioner]
    drive: type[Drive]
    guard: Callable[[CellConfig], Guard]
    probe: Callable[[Probe, Rig, State], Skill]
    press: Callable[[Vec, Rig, State], Pressing]


CONTROL: dict[BodyName, Control] = {
    "arm": Control(Monitor, Arm, Guard, ProbeSkill, Press),
    "aerial": Control(Observer, Flyer, FlightGuard, SoftProbe, SoftPress),
}
