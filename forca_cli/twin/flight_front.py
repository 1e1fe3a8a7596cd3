"""The twin in the place of a flight stack."""

import math

from forca_cli.twin.front import Front
from forca_core import vec
from forca_core.airframe import JOINT_NAMES, angles
from forca_core.config import PERIOD, CellConfig
from forca_core.state import Joints
from forca_sim.air.twin import REPORT_EVERY
from forca_sim.faults import Stream
from forca_sim.readout import Reading
from forca_sim.simulation import Simulation
from forca_skills import flight_wire, topics
from forca_skills.links import FlightLink
from forca_skills.ros.node import GraphNode
from forca_skills.sample import seconds_of

STREAMS: dict[topics.Topic, Stream] = {
    topics.ODOMETRY: "odometry",
    topics.ARM_JOINTS: "joints",
    topics.THRUST: "wrench",
    topics.THROTTLE: "throttle",
}
THROTTLE_EVERY = 3 * REPORT_EVERY


class FlightFront(Front):
    """The base and the arm each hold their last command."""

    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        super().__init__(node, STREAMS)
        self._link, self._frame = FlightLink(cell), cell.aerial.world_frame
        self._setpoints = node.inbox(topics.POSE_SETPOINT, raw=False)
        self._arm_commands = node.inbox(topics.ARM_COMMANDS, raw=False)
        self._episode: tuple[Simulation, int] | None = None
        self._base: Joints = ()
        self._arm: Joints = ()
        self._asked = self._answered = 0.0
        self._fresh = False

    def report(self, twin: Simulation, ns: int, reading: Reading) -> None:
        (joints, speeds, wrench), link, send = reading, self._link, self._outlets.send
        sends, tick = twin.readout.sends, twin.ticks
        ns -= tick % REPORT_EVERY * 2_000_000  # When the reading was taken.
        if self._episode != (twin, twin.episode):
            self._episode, self._base, self._arm = (twin, twin.episode), joints[:6], joints[6:]
        if sends("joints", tick, REPORT_EVERY):
            send(topics.ARM_JOINTS, link.wire.arm_joints(ns, joints, speeds))
        if sends("wrench", tick, REPORT_EVERY):
            send(topics.THRUST, link.thrust(ns, wrench, twin.readout.frame))
        if sends("throttle", tick, THROTTLE_EVERY):
            send(topics.THROTTLE, flight_wire.throttle(wrench[6]))
        if sends("odometry", tick, REPORT_EVERY):
            send(topics.ODOMETRY, link.wire.odometry(ns, joints, speeds))
            self._asked = ns * 1e-9

    def obey(self, twin: Simulation) -> bool:
        self._take()
        fresh, self._fresh = self._fresh, False
        if fresh and self._episode == (twin, twin.episode):
            twin.command(self._base + self._arm)
        return fresh

    def answered(self, seconds: float) -> bool:
        """A setpoint bears the stamp of the state that it answers."""
        if self._behind and self._setpoints.wait(seconds):
            self._take()
        return not self._behind

    @property
    def _behind(self) -> bool:
        return self._answered < self._asked - PERIOD / 2

    def _take(self) -> None:
        if (setpoint := self._setpoints.latest()) and setpoint.header.frame_id == self._frame:
            p, q = setpoint.pose.position, setpoint.pose.orientation
            self._answered = seconds_of(setpoint)
            if math.isfinite(p.x + p.y + p.z) and 0.99 < math.hypot(q.x, q.y, q.z, q.w) < 1.01:
                turn = angles(vec.from_quaternion((q.x, q.y, q.z, q.w)))
                self._base, self._fresh = (p.x, p.y, p.z, *turn), True
        command = self._arm_commands.latest()
        if command and len(command.data) == len(JOINT_NAMES) and math.isfinite(sum(command.data)):
            self._arm, self._fresh = tuple(command.data), True
