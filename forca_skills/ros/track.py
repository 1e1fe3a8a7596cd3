"""Where the robot has lately been, so that a picture gets the pose of its own moment."""

import bisect
import threading
from collections import deque

from forca_core.errors import Halt
from forca_core.state import Joints
from forca_skills import topics, wire
from forca_skills.ros.node import GraphNode

TRACK_SECONDS = 0.05
"""How often to `take`."""
KEPT_STATES = 30_000
NEAR_NS = 10_000_000


class Track:
    def __init__(self, node: GraphNode) -> None:
        self._inbox = node.inbox(topics.STATE, 2500)
        self._states: deque[bytes] = deque(maxlen=KEPT_STATES)
        self._grown = threading.Condition()

    def take(self) -> None:
        fresh = list(self._inbox)
        with self._grown:
            self._states += fresh
            self._grown.notify_all()

    def joints_at(self, time: float, patience: float) -> Joints:
        ns, states = wire.to_ns(time), self._states
        with self._grown:
            self._grown.wait_for(lambda: states and wire.stamp_ns(states[-1]) >= ns, patience)
            after = bisect.bisect_left(states, ns, key=wire.stamp_ns)
            around = [states[index] for index in (after - 1, after) if 0 <= index < len(states)]
        for data in sorted(around, key=lambda data: abs(wire.stamp_ns(data) - ns)):
            state = wire.read_tool_state(data)[0]
            if abs(wire.stamp_ns(data) - ns) <= NEAR_NS and not state.problem:
                return state.joints
        raise Halt(
            "fault",
            "There is no valid odometry from the moment of the camera's frame, so nobody knows "
            "from where it was taken. Stamp both by one clock.",
        )
