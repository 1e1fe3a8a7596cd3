"""The WSG-50 over TCP, as an action."""

import contextlib
import socket
import threading
import time

from forca_core.errors import Halt, cancelled
from forca_core.goals import Grip
from forca_skills import topics, wire
from forca_skills.gripper import GripperDriver
from forca_skills.ros.node import Goal, GraphNode, Reply
from forca_skills.settings import Settings

FEEDBACK_SECONDS = 0.1


class GripperNode(GraphNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("gripper")
        self._address = settings.gripper_address
        self._patience = 2 * settings.cell.timeouts.sensor
        self._driver, self._lock = GripperDriver(), threading.Lock()
        self._link = socket.socket()
        self._at_rest = threading.Event()
        self._heard = time.monotonic()
        self._publish = self.publisher(topics.FINGERS)
        self.listen(topics.HALTS, lambda _: self._stop())

    def run(self) -> None:
        while self._link.connect_ex(self._address):
            self._link.close()
            self._link = socket.socket()
            if self.stopping.wait(0.05):
                return
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._link.settimeout(0.1)
        self._link.sendall(self._driver.transmit())
        self.serve_action(topics.GRIP, self._grip)
        with self._link, contextlib.suppress(ConnectionError):
            while not self.stopping.is_set():
                with contextlib.suppress(TimeoutError):
                    self._receive(self._link.recv(4096))
            with self._lock:
                self._driver.stop()
                self._driver.leave()
                self._link.sendall(self._driver.transmit())
        if not self.stopping.is_set():
            raise Halt("fault", "The gripper closed its connection.")

    def _receive(self, data: bytes) -> None:
        if not data:
            raise ConnectionError
        with self._lock:
            driver, updates = self._driver, self._driver.updates
            driver.receive(data)
            self._heard = time.monotonic()
            if driver.updates != updates:
                self._publish(wire.fingers(time.time(), driver.grasp))
            if not driver.moving:
                self._at_rest.set()

    def _stop(self) -> None:
        with self._lock:
            if self._driver.moving:
                self._driver.stop()
                self._link.sendall(self._driver.transmit())

    def _grip(self, goal: Goal) -> Reply:
        wish = Grip(**goal.fields)
        with self._lock:
            self._driver.start(wish)
            self._at_rest.clear()
            self._link.sendall(self._driver.transmit())
            goal.on_cancel = self._stop
        while not self._at_rest.wait(FEEDBACK_SECONDS) and not self.stopping.is_set():
            if goal.cancel.is_set():
                self._stop()
            if time.monotonic() - self._heard > self._patience:
                raise Halt("fault", "The gripper has stopped answering.")
            goal.feedback(width=self._driver.grasp.width)
        if self._driver.failure:
            raise self._driver.failure
        if goal.cancel.is_set() or self.stopping.is_set():
            raise cancelled()
        return self._driver.grasp.model_dump()
