"""The ways in which the twin can be made to fail, or be set up wrongly, as real cells are.

In lockstep, call `cell.inject(stop="protective")`. On the graph, call the service `/twin/inject`
with `faults: "{stop: protective}"`, or give `forca stand-in` a `--fault`. A fault stands until it
is set back to its default, also across resets.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from forca_core.arms import ArmModel
from forca_core.config import CameraName, Strict
from forca_core.robot_status import RobotMode, RobotStatus, SafetyMode
from forca_core.vec import ZERO, Vec

Paced = Literal["joints", "wrench", "tcp_pose", "odometry", "throttle"]
"""The last two are a flight stack's, and have faults of their own only on the graph."""
Stream = Paced | Literal["speed_scaling", "status", "fixed", "wrist"]
"""What the drivers publish. `status` is the modes and the program's state; the last two are cameras."""
_SAFETY_MODES = {
    "none": SafetyMode.NORMAL,
    "protective": SafetyMode.PROTECTIVE_STOP,
    "safeguard": SafetyMode.SAFEGUARD_STOP,
    "emergency": SafetyMode.ROBOT_EMERGENCY_STOP,
}


class Faults(Strict):
    """The defaults are a healthy cell."""

    wrench_axes: Literal["sensor", "base"] = "sensor"
    wrench_label: Annotated[str, Field(max_length=100)] = ""
    """The frame_id, if it is not the honest one."""
    wrench_sign: Literal[1, -1] = 1
    wrench_noise: Annotated[float, Field(ge=0)] = 0.0
    """N, beyond the sensor's own."""
    wrench_drift: float = 0.0
    """N a minute along x, beyond the sensor's own."""
    wrench_offset: Vec = ZERO
    zero_does_nothing: bool = False
    """The robot's zero answers success, and changes nothing."""
    payload_error: float = 0.0
    """By how many kg the tool is heavier than declared."""

    silent: frozenset[Stream] = frozenset()
    frozen: frozenset[Literal["joints", "wrench", "fixed", "wrist"]] = frozenset()
    """The arm repeats its last values under new stamps; a camera repeats its last stamp."""
    not_finite: frozenset[Literal["joints", "wrench"]] = frozenset()
    rates: dict[Paced, Annotated[float, Field(gt=0)]] = {}
    """Hz, in place of the driver's usual rate."""
    best_effort: frozenset[Stream] = frozenset()
    """On the graph, these are published best effort and volatile. Only `status` needs better."""
    clock_offset: Annotated[float, Field(ge=-1e6, le=1e6)] = 0.0
    """Seconds by which the arm's stamps are ahead, on the graph."""
    camera_clock_offset: Annotated[float, Field(ge=-1e6, le=1e6)] = 0.0

    tcp_offset: Vec = ZERO
    """The pendant's TCP. The robot's tool pose and its torques are then about that point."""
    calibration_error: Annotated[float, Field(ge=-0.02, le=0.02)] = 0.0
    """Radians by which each joint's zero differs from the cell's kinematics. 0.002 is usual."""
    described_as: ArmModel | None = None
    """/robot_description is this nominal arm's, and not the cell's."""

    speed_slider: Annotated[float, Field(ge=0, le=1)] = 1.0
    stop: Literal["none", "protective", "safeguard", "emergency"] = "none"
    """It only pauses the program: once it is lifted, the arm goes for the driver's last target."""
    powered: bool = True
    program_running: bool = True
    """Starting the program again zeroes the sensor, as on the robot."""
    controller: Literal["active", "inactive", "broken"] = "active"
    """An inactive one can be activated by the controller manager; a broken one cannot."""

    gust: Vec = ZERO
    """Newtons of wind on an aerial body."""
    thrust_loss: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of their thrust that its rotors lack, as on a flat battery."""

    unaligned: frozenset[CameraName] = frozenset()
    """`align_depth` is off: colour arrives, and no aligned depth."""
    camera_shift: dict[CameraName, Vec] = {}
    """Metres by which a camera lies off its calibration, in its parent's axes."""
    camera_turn: dict[CameraName, Vec] = {}
    """The same, as a rotation vector."""

    gripper: Literal["none", "fast_stop", "overheated", "unhomed", "silent", "unplugged"] = "none"
    """Back at `none`, a fast stop still needs its acknowledgement, and the fingers their homing."""

    def changed(self, changes: dict[str, Any]) -> "Faults":
        return Faults.model_validate(dict(self) | changes)

    @property
    def listening(self) -> bool:
        """The driver passes commands on, if only to a paused program."""
        return self.powered and self.program_running and self.controller == "active"

    @property
    def status(self) -> RobotStatus:
        running = self.powered and self.program_running
        mode = RobotMode.IDLE if self.stop == "emergency" else RobotMode.RUNNING
        return RobotStatus(
            mode if self.powered else RobotMode.POWER_OFF,
            _SAFETY_MODES[self.stop],
            running,
            self.listening,
            self.speed_slider if running and self.stop == "none" else 0.0,
        )


HEALTHY = Faults()
