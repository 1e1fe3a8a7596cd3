"""What a cell's file says. `config/cells/twin.yaml` and `air.yaml` hold the defaults, explained."""

import re
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from forca_core import vec
from forca_core.airframe import Airframe
from forca_core.arms import ARMS, ArmModel
from forca_core.kinematics import Capsule, Chain, Kinematics, Origin
from forca_core.vec import Quat, Vec

PERIOD = 0.002
"""Seconds between two states of the arm, and between two commands to it."""
MAX_MAP_CELLS = 600_000
"""Of a flying robot's map of free space."""


def _not_zero(values: tuple[float, ...]) -> tuple[float, ...]:
    if not 1e-9 < max(map(abs, values)) < 1e9:
        raise ValueError("must not be all zeros, nor huge")
    return values


def _like(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {what}")
        return text

    return AfterValidator(check)


Positive = Annotated[float, Field(gt=0)]
Direction = Annotated[Vec, AfterValidator(_not_zero)]
Orientation = Annotated[Quat, AfterValidator(_not_zero)]
Sphere = tuple[float, float, float, Positive]
"""x, y, z from the tool's tip, and radius."""
BodyName = Literal["arm", "aerial"]
CameraName = Literal["fixed", "wrist"]
Host = Annotated[str, _like(r"([A-Za-z0-9][A-Za-z0-9.-]*)?", "an address, without a port")]
RosName = Annotated[
    str, _like(r"(/[A-Za-z_][A-Za-z0-9_]*)+", "a full ROS name, such as /ft/wrench")
]
FrameName = Annotated[str, _like(r"[A-Za-z0-9_/-]{1,100}", "a frame_id, such as odom")]
Serial = Annotated[str, Field(coerce_numbers_to_str=True), _like(r"[0-9]*", "digits")]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Robot(Strict):
    """`origins` are read from the file that `kinematics` names, so a run keeps its own copy."""

    model: ArmModel
    address: Host
    headless: bool
    kinematics: str
    origins: tuple[()] | tuple[Origin, Origin, Origin, Origin, Origin, Origin] = ()


class GripperLink(Strict):
    driver: Literal["wsg50", "own"]
    address: Host
    port: Annotated[int, Field(ge=1, le=65535)]


class TopicNames(Strict):
    joints: RosName
    wrench: RosName
    tcp_pose: RosName
    speed_scaling: RosName
    description: RosName
    controller: RosName
    controller_manager: RosName
    status: RosName
    camera: RosName
    wrist_camera: RosName
    odometry: RosName
    throttle: RosName
    setpoint: RosName
    joint_commands: RosName


class Limits(Strict):
    force: Positive
    torque: Positive
    speed: Positive
    angular_speed: Positive
    free_force: Positive
    approach_speed: Positive
    acceleration: Positive
    joint_speed: Positive


class DiagnosticLimits(Strict):
    force: Positive
    torque: Positive
    speed: Positive


class StrikeLimits(Strict):
    allowed: bool
    speed: Positive
    travel: Positive
    impulse: Positive


class Workspace(Strict):
    low: Vec
    high: Vec

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("each coordinate of `low` must be below that of `high`")
        return self

    def excess(self, position: Vec) -> float:
        """How far outside `position` lies along the worst axis; negative inside."""
        (x, y, z), low, high = position, self.low, self.high
        return max(low[0] - x, low[1] - y, low[2] - z, x - high[0], y - high[1], z - high[2])


class Tool(Strict):
    description: str
    length: Positive
    mass: Positive
    centre_of_mass: Vec
    spheres: list[Sphere] = Field(min_length=1)
    fingers: tuple[float, float, Positive]
    solids: list[tuple[Vec, tuple[Positive, Positive, Positive]]] = []

    def finger_capsules(self, width: float) -> list[Capsule]:
        """From root to end, in the tip's frame, with the fingers `width` apart."""
        root, end, radius = self.fingers
        sides = (-(width + radius) / 2, (width + radius) / 2)
        return [((x, 0.0, root), (x, 0.0, end), radius) for x in sides]


class Sensor(Strict):
    includes_weight: bool
    max_bias: Positive
    cutoff: Positive
    touch_force: Positive
    separate: bool
    frame: str
    rate: Annotated[float, Field(ge=100, le=10_000)]
    sign: Literal["on_tool", "by_tool"]
    position: Vec
    quaternion: Orientation


class CameraPose(Strict):
    position: Vec
    quaternion: Orientation
    calibration_error: Positive


class MountedCamera(CameraPose):
    """The pose is that of `child` in `parent`."""

    parent: str
    child: str
    serial: Serial


class WristCamera(MountedCamera):
    housing: tuple[Positive, Positive, Positive]


class Camera(MountedCamera):
    frame_rate: Annotated[float, Field(gt=0, le=30)]


class Flight(Strict):
    """An aerial manipulator, in its base's axes. `config/cells/air.yaml` explains each key."""

    mass: Positive
    centre_of_mass: Vec
    inertia: tuple[Positive, Positive, Positive]
    rotor_circle: Positive
    rotor_radius: Positive
    shoulder: Vec
    links: tuple[Positive, Positive, Positive]
    link_masses: tuple[Positive, Positive, Positive]
    link_radius: Positive
    stiffness: Positive
    clearance: Positive
    tilt: Annotated[float, Field(gt=0, le=0.7)]
    thrust: Annotated[float, Field(gt=0, le=0.98)]
    free_at_start: Positive
    world_frame: FrameName
    base_frame: FrameName

    def fence_gap(self, fence: Workspace, base: Vec) -> float:
        """From the rotors to the nearest side of the fence; negative outside."""
        (x, y, z), low, high = base, fence.low, fence.high
        aside = min(x - low[0], y - low[1], high[0] - x, high[1] - y) - self.rotor_circle
        return min(aside, z - low[2], high[2] - z) - self.rotor_radius


class Timeouts(Strict):
    pause: Positive
    sensor: Positive
    runner: Positive
    tick: Positive
    thinking: Positive
    camera: Positive
    person: Positive
    link: Positive


class CellConfig(Strict):
    kind: Literal["twin", "real"]
    body: BodyName
    flight: Flight | None = None
    drivers: Literal["start", "attach"]
    arm: Robot
    gripper: GripperLink
    topics: TopicNames
    network: Literal["loopback", "open"]
    paced: bool
    ask_person: bool
    limits: Limits
    diagnostics: DiagnosticLimits
    strike: StrikeLimits
    workspace: Workspace
    tools: dict[str, Tool]
    mounted: str
    sensor: Sensor
    camera: Camera
    wrist_camera: WristCamera | None
    fit_range: Positive
    segmenter: str
    planner: Literal["ompl", "moveit"]
    timeouts: Timeouts

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.mounted not in self.tools:
            raise ValueError(f"there is no tool {self.mounted!r}; use {' or '.join(self.tools)}")
        if (self.body == "aerial") != (self.flight is not None):
            raise ValueError("`flight` goes with `body: aerial`")
        if self.flight and (not self.wrist_camera or self.strike.allowed or self.planner != "ompl"):
            raise ValueError("an aerial body needs its wrist camera and `ompl`, and cannot strike")
        return self

    @property
    def aerial(self) -> Flight:
        """For the parts that only a flying robot has."""
        assert self.flight
        return self.flight

    @property
    def cameras(self) -> tuple[CameraName, ...]:
        """The first is the one that a plain look uses."""
        if self.flight:
            return ("wrist",)
        return ("fixed", "wrist") if self.wrist_camera else ("fixed",)

    @property
    def kinematics(self) -> Kinematics:
        return Airframe(self.flight, self.tool) if self.flight else self.chain

    @property
    def tool(self) -> Tool:
        return self.tools[self.mounted]

    @property
    def real(self) -> bool:
        return self.kind == "real"

    @property
    def supervised(self) -> bool:
        """A person resets the scene, approves each program and judges the result."""
        return self.ask_person or self.real

    @property
    def chain(self) -> Chain:
        """For the parts that only a six-joint arm has."""
        return _chain(self.tool.length, self.arm)

    @property
    def spheres(self) -> list[Sphere]:
        """They enclose all that the flange carries, but for the fingers."""
        if (camera := self.wrist_camera) is None:
            return self.tool.spheres
        width, height, depth = camera.housing
        right, _, ahead = vec.from_quaternion(camera.quaternion)
        middle = vec.add_scaled(
            vec.sub(camera.position, (0, 0, self.tool.length)), ahead, -depth / 2
        )
        radius = vec.norm((width / 3, height, depth)) / 2
        along = [(*vec.add_scaled(middle, right, k * width / 3), radius) for k in (-1, 0, 1)]
        return [*self.tool.spheres, *along]

    @property
    def solids(self) -> list[tuple[Vec, vec.Rot, Vec]]:
        """The tool's boxes and the wrist camera's: middle, axes and size, in the flange's frame."""
        boxes = [(middle, vec.IDENTITY, size) for middle, size in self.tool.solids]
        if camera := self.wrist_camera:
            R_FC = vec.from_quaternion(camera.quaternion)
            middle = vec.add_scaled(camera.position, R_FC[2], -camera.housing[2] / 2)
            boxes.append((middle, R_FC, camera.housing))
        return boxes

    @property
    def envelope(self) -> list[Sphere]:
        """The `spheres`, and the fingers as everywhere that they could be."""
        _, ends, _ = self.tool.fingers
        sweep = [(x, 0.0, ends - 0.015, 0.02) for x in (-0.048, -0.016, 0.016, 0.048)]
        return [*self.spheres, *sweep]


@cache
def _chain(tool_length: float, arm: Robot) -> Chain:
    return Chain(tool_length, ARMS[arm.model], arm.origins)


class Brief(Strict):
    """The part of a task that the agent may know."""

    name: str
    instruction: Annotated[str, Field(min_length=1, max_length=20_000)]
    time_limit: Annotated[float, Field(gt=0, le=3600)]
