"""The WSG-50 over TCP: an action, the services that recover it, and its faults as halts."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable

from forca_core.errors import cancelled
from forca_core.goals import Grip
from forca_core.state import Event
from forca_skills import topics, wire
from forca_skills.gripper import GripperDriver
from forca_skills.gripper_connection import longest_gap
from forca_skills.ros.node import Goal, GraphNode, Reply
from forca_skills.settings import Settings

POLL_SECONDS = 0.05
READ_SECONDS = 0.01
CONNECT_SECONDS = 1.0
SERVICE_SECONDS = 4.0
LEAVE_SECONDS = 0.3
GIVE_UP = 10
"""After this many sensor timeouts a silent connection is dropped, or a missing gripper reported."""


class GripperNode(GraphNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("gripper")
        self._address = settings.gripper_address
        self._where = "{}:{}".format(*self._address)
        self._patience, self._gap = settings.cell.timeouts.sensor, longest_gap(settings.cell)
        self._driver, self._changed = GripperDriver(), threading.Condition()
        self._driver.lose(f"The gripper at {self._where} has not answered yet.")
        self._link: socket.socket | None = None
        self._expected_by = time.monotonic() + GIVE_UP * self._patience
        self._reported, self._reported_at, self._updates = "", 0.0, 0
        self._own_halts: set[str] = set()
        self._publish, self._publish_halt = (
            self.publisher(topics.FINGERS),
            self.publisher(topics.HALTS),
        )
        self.listen(topics.HALTS, self._hear_halt)
        self.serve_action(topics.GRIP, self._grip)
        self.serve(topics.HOME_GRIPPER, lambda _: self._serve(self._driver.home, "Homing"))
        self.serve(
            topics.ACKNOWLEDGE_GRIPPER,
            lambda _: self._serve(self._driver.acknowledge, "Acknowledging"),
        )

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with socket.create_connection(self._address, CONNECT_SECONDS) as link:
                    self._converse(link)
            except OSError as error:
                with self._changed:
                    self._driver.lose(
                        f"The gripper at {self._where} has no connection: {error.strerror or error}. "
                        "Check its power, its cable and its address, and that nothing else uses it."
                    )
                    self._report()
                self.stopping.wait(POLL_SECONDS)

    def _converse(self, link: socket.socket) -> None:
        driver, silence = self._driver, 0.0
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.settimeout(READ_SECONDS)
        try:
            with self._changed:
                self._link = link
                driver.connect()
                self._flush()
            while not self.stopping.is_set() and silence < GIVE_UP * self._patience:
                began = time.monotonic()
                data = _read(link)
                # A stall of this process, after an empty read, is not the gripper's silence.
                now = time.monotonic() if data else began + READ_SECONDS
                with self._changed:
                    driver.receive(data)
                    silence = driver.watch(now, self._patience, self._gap)
                    self._flush()
                    self._report()
            with self._changed:
                driver.stop()
                driver.leave()
                self._flush()
        finally:
            with self._changed:
                self._link = None
        # Closing on unread updates would reset the connection, and might discard our leave.
        with contextlib.suppress(OSError):
            link.shutdown(socket.SHUT_WR)
            until = time.monotonic() + LEAVE_SECONDS
            while time.monotonic() < until:
                _read(link)

    def _flush(self) -> None:
        if (data := self._driver.transmit()) and self._link:
            with contextlib.suppress(OSError):  # The reader finds a dead link, and says so.
                self._link.sendall(data)

    def _report(self) -> None:
        """A fault is repeated while it stands, so that a rollout which begins later ends too."""
        driver, now = self._driver, time.monotonic()
        self._changed.notify_all()
        if not driver.updates and now < self._expected_by:
            return
        reason = driver.fault.reason if driver.fault else ""
        due = reason != self._reported or (reason and now - self._reported_at > POLL_SECONDS)
        if due and reason:
            self._own_halts.add(reason)
            self._publish_halt(wire.event(Event(time.time(), "fault", reason)))
            self._reported_at = now
        if due or driver.updates != self._updates:
            self._publish(wire.fingers(time.time(), driver.grasp))
        if reason != self._reported:
            self.log.warning(reason or "The gripper is ready again.")
        self._reported, self._updates = reason, driver.updates

    def _hear_halt(self, data: bytes) -> None:
        if wire.read_event(data).text not in self._own_halts:
            self._stop()

    def _stop(self) -> None:
        with self._changed:
            self._driver.stop()
            self._flush()

    def _serve(self, start: Callable[[], None], what: str) -> Reply:
        driver = self._driver
        with self._changed:
            start()
            self._flush()
            if not self._changed.wait_for(lambda: not driver.moving, SERVICE_SECONDS):
                return {"reason": f"{what} has begun, and is still under way."}
            if driver.failure:
                raise driver.failure
        return None

    def _grip(self, goal: Goal) -> Reply:
        driver, wish = self._driver, Grip(**goal.fields)
        with self._changed:
            driver.start(wish)
            self._flush()
            goal.on_cancel = self._stop
            while not self._changed.wait_for(lambda: not driver.moving, 2 * POLL_SECONDS):
                if self.stopping.is_set():
                    break
                if goal.cancel.is_set():
                    self._stop()
                goal.feedback(width=driver.grasp.width)
            if driver.failure:
                raise driver.failure
            if goal.cancel.is_set() or self.stopping.is_set() or driver.stopped:
                raise cancelled()
            return driver.grasp.model_dump()


def _read(link: socket.socket) -> bytes:
    """What has come, if anything."""
    try:
        data = link.recv(65536)
    except TimeoutError:
        return b""
    if not data:
        raise ConnectionError("the other end closed it")
    return data
