"""The twin gripper's TCP port. Like the real one, it takes one client."""

import contextlib
import socket

from forca_core.errors import BadInput
from forca_sim.gripper import Wsg50


class GripperPort:
    def __init__(self, address: tuple[str, int], device: Wsg50) -> None:
        self._device = device
        self._client: socket.socket | None = None
        self._listener: socket.socket | None = None
        self.address = address
        self.plug_in()

    def plug_in(self) -> None:
        if self._listener:
            return
        try:
            self._listener = socket.create_server(self.address)
        except OSError as error:
            raise BadInput(
                f"The twin's gripper cannot listen on port {self.address[1]}: {error.strerror}."
            ) from None
        self._listener.setblocking(False)
        self.address = self._listener.getsockname()

    def unplug(self) -> None:
        """Drop the client, and take no other until `plug_in`."""
        self.hang_up()
        if self._listener:
            self._listener.close()
        self._listener = None

    def serve(self) -> None:
        """Pass on what is waiting in either direction, without blocking."""
        if self._listener is None:
            return
        try:
            if self._client is None:
                self._client = self._listener.accept()[0]
                self._client.setblocking(False)
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._device.connect()
            with contextlib.suppress(BlockingIOError):
                if not (data := self._client.recv(4096)):
                    raise ConnectionError
                self._device.receive(data)
            if data := self._device.transmit():
                self._client.sendall(data)
        except BlockingIOError:
            return
        except ConnectionError:
            self.hang_up()

    def close(self) -> None:
        self.unplug()

    def hang_up(self) -> None:
        """Drop the client. Unless it took its leave, the gripper goes into fast stop."""
        if self._client:
            self._client.close()
            self._device.disconnect()
        self._client = None
