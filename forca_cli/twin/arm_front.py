"""The twin in the place of ur_robot_driver."""

from collections.abc import Callable, Sequence

from rclpy.serialization import serialize_message
from std_msgs.msg import Float64

from forca_cli.twin import announcements
from forca_cli.twin.front import Front, Hold
from forca_core import vec
from forca_core.config import CellConfig
from forca_core.errors import Rejected
from forca_sim.faults import Faults, Stream
from forca_sim.readout import Reading
from forca_sim.simulation import Simulation
from forca_sim.twin import Twin
from forca_skills import topics, wire
from forca_skills.ros.driver_status import streaming_controller
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import GraphNode

STREAMS: dict[topics.Topic, Stream] = {
    topics.JOINTS: "joints",
    topics.RAW_WRENCH: "wrench",
    topics.TCP_POSE: "tcp_pose",
    topics.SPEED_SCALING: "speed_scaling",
    **dict.fromkeys(announcements.STATUS, "status"),
}


class ArmFront(Front):
    def __init__(self, node: GraphNode, cell: CellConfig) -> None:
        super().__init__(node, STREAMS)
        self._cell, self._commands = cell, node.inbox(topics.COMMANDS, raw=False)
        self._describe = node.publisher(topics.DESCRIPTION)
        self._pose_wanted, self._scaling = False, b""

    def report(self, twin: Simulation, ns: int, reading: Reading) -> None:
        readout, tick, send = twin.readout, twin.ticks, self._outlets.send
        if readout.sends("joints", tick):
            send(topics.JOINTS, wire.joint_state(ns, reading.joints, reading.speeds))
        if readout.sends("wrench", tick) and readout.sampled(tick):
            send(topics.RAW_WRENCH, wire.raw_wrench(readout.frame).pack(ns, *reading.wrench))
        if self._pose_wanted and readout.sends("tcp_pose", tick):
            position, rotation = _arm(twin).tcp_pose()
            pose = wire.POSE_IN_BASE.pack(ns, *position, *vec.to_quaternion(rotation))
            send(topics.TCP_POSE, pose)
        if tick % 5 == 2:
            send(topics.SPEED_SCALING, self._scaling)
        elif tick % 50 == 4:
            self._pose_wanted = self._outlets.wanted(topics.TCP_POSE)

    def obey(self, twin: Simulation) -> bool:
        if command := self._commands.latest():
            twin.command(command.data)
        return bool(command)

    def answered(self, seconds: float) -> bool:
        return self._commands.wait(seconds)

    def adopt(self, faults: Faults) -> None:
        super().adopt(faults)
        self._scaling = serialize_message(Float64(data=100 * (faults.status.speed_scale or 0.0)))
        for topic, data in announcements.statuses(self._cell, faults):
            self._outlets.send(topic, data)
        self._describe(wire.text(announcements.description(self._cell, faults)))

    def serve(self, hold: Hold, adopt: Callable[[Faults], None]) -> None:
        def zero(_: Fields) -> None:
            with hold() as twin:
                _arm(twin).zero_sensor()

        def switch(request: Fields) -> None:
            with hold() as twin:
                adopt(twin.faults.changed({"controller": self._switched(request, twin.faults)}))

        self._node.serve(topics.ZERO_SENSOR, zero)
        self._node.serve(topics.SWITCH_CONTROLLER, switch)

    def check_jog(self, turns: Sequence[float], faults: Faults) -> None:
        if len(turns) != 6 or faults.status.speed_scale:
            raise Rejected("A jog takes six angles, and an arm that is stopped.")

    def jog(self, twin: Simulation, turns: Sequence[float]) -> None:
        _arm(twin).jog(turns)

    def _switched(self, request: Fields, faults: Faults) -> str:
        ours = streaming_controller(self._cell)
        if ours in request["deactivate_controllers"]:
            return "inactive"
        if request["activate_controllers"] != [ours]:
            raise Rejected("The twin can switch only the streaming controller.")
        if faults.controller == "broken" or not faults.status.program_running:
            raise Rejected("The controller failed to activate.")
        if not faults.listening and announcements.RIVAL not in request["deactivate_controllers"]:
            raise Rejected(f"{announcements.RIVAL} already claims the joints.")
        return "active"


def _arm(twin: Simulation) -> Twin:
    assert isinstance(twin, Twin)
    return twin
