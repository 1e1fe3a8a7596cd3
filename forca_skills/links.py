"""What passes between forca and each kind of robot's own software, as messages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from forca_core import vec
from forca_core.airframe import attitude
from forca_core.config import BodyName, CellConfig
from forca_core.observer import BASE_FRAME
from forca_core.state import Joints
from forca_core.vec import IDENTITY, ZERO
from forca_skills import flight_wire, frames, topics, wire
from forca_skills.topics import Topic
from forca_skills.wire import Transform

Send = Callable[[Topic, int, bytes], None]
"""Takes a topic, a stamp in nanoseconds, and a message."""


class Link(ABC):
    readings: tuple[Topic, ...]
    commands: tuple[Topic, ...]
    stamped: tuple[Topic, ...]
    """Those of both whose stamps are on the states' clock."""
    gives_frames: bool
    """Its own /tf holds the frames below. If not, a bag's are worked out from the states."""
    drifts: bool
    """It is never quite at rest, so a picture needs the pose of its own moment."""

    def __init__(self, config: CellConfig) -> None:
        self._config = config

    @abstractmethod
    def send_joints(self, send: Send, ns: int, joints: Joints, speeds: Joints) -> None: ...

    @abstractmethod
    def send_wrench(self, send: Send, ns: int, wrench: Sequence[float], frame: str) -> None: ...

    @abstractmethod
    def send_command(self, send: Send, ns: int, command: Joints) -> None: ...

    @abstractmethod
    def moving_frames(self, joints: Joints) -> list[Transform]: ...

    @abstractmethod
    def fixed_frames(self) -> list[Transform]:
        """Those that the robot's own drivers publish."""


class ArmLink(Link):
    """ur_robot_driver."""

    readings, commands = (topics.JOINTS, topics.RAW_WRENCH), (topics.COMMANDS,)
    stamped = readings
    gives_frames, drifts = True, False

    def send_joints(self, send: Send, ns: int, joints: Joints, speeds: Joints) -> None:
        send(topics.JOINTS, ns, wire.joint_state(ns, joints, speeds))

    def send_wrench(self, send: Send, ns: int, wrench: Sequence[float], frame: str) -> None:
        send(topics.RAW_WRENCH, ns, wire.raw_wrench(frame).pack(ns, *wrench))

    def send_command(self, send: Send, ns: int, command: Joints) -> None:
        send(topics.COMMANDS, ns, wire.command(command))

    def moving_frames(self, joints: Joints) -> list[Transform]:
        return frames.arm_links(joints, self._config.chain)

    def fixed_frames(self) -> list[Transform]:
        return frames.DRIVERS_STATIC + frames.wrist_driver_static(self._config)


class FlightLink(Link):
    """A flight stack, and the servos of its arm."""

    readings = (topics.ODOMETRY, topics.ARM_JOINTS, topics.THRUST, topics.THROTTLE)
    commands = (topics.POSE_SETPOINT, topics.ARM_COMMANDS)
    stamped = (topics.ODOMETRY, topics.POSE_SETPOINT)
    gives_frames, drifts = False, True

    def __init__(self, config: CellConfig) -> None:
        super().__init__(config)
        self._base = config.aerial.base_frame
        self.wire = flight_wire.FlightWire(config.aerial.world_frame, self._base)

    def send_joints(self, send: Send, ns: int, joints: Joints, speeds: Joints) -> None:
        send(topics.ODOMETRY, ns, self.wire.odometry(ns, joints, speeds))
        send(topics.ARM_JOINTS, ns, self.wire.arm_joints(ns, joints, speeds))

    def send_wrench(self, send: Send, ns: int, wrench: Sequence[float], frame: str) -> None:
        send(topics.THRUST, ns, self.thrust(ns, wrench, frame))
        send(topics.THROTTLE, ns, flight_wire.throttle(wrench[6]))

    def thrust(self, ns: int, wrench: Sequence[float], frame: str) -> bytes:
        return wire.raw_wrench(self._base if frame == BASE_FRAME else frame).pack(ns, *wrench[:6])

    def send_command(self, send: Send, ns: int, command: Joints) -> None:
        send(topics.ARM_COMMANDS, ns, flight_wire.arm_command(command))
        send(topics.POSE_SETPOINT, ns, self.wire.pose_setpoint(ns, command))

    def moving_frames(self, joints: Joints) -> list[Transform]:
        flight = self._config.aerial
        names = frames.FLYING_LINKS
        places = (flight.shoulder, *((length, 0.0, 0.0) for length in flight.links))
        turns = [*((0.0, angle, 0.0) for angle in joints[6:9]), (joints[9], 0.0, 0.0)]
        links = zip(names, names[1:], places, map(vec.from_rotvec, turns), strict=False)
        return [(wire.WORLD, names[0], vec.vec(joints[:3]), attitude(*joints[3:6])), *links]

    def fixed_frames(self) -> list[Transform]:
        _, y, z = IDENTITY
        R_tool = (vec.scale(y, -1), vec.scale(z, -1), IDENTITY[0])
        return [("twist_link", "tool0", ZERO, R_tool), *frames.wrist_driver_static(self._config)]


LINKS: dict[BodyName, Callable[[CellConfig], Link]] = {"arm": ArmLink, "aerial": FlightLink}
