"""The twin gripper's TCP port. Like the real one, it takes one client."""

import contextlib
import socket

from forca_core.errors import BadInput
from forca_sim.gripper import Wsg50


class GripperPort:
    def __init__(self, address: tuple[str, int], device: Wsg50) -> None:
        try:
            self._listener = socket.create_server(address)
        except OSError as error:
            raise BadInput(
                f"The twin's gripper cannot listen on port {address[1]}: {error.strerror}."
            ) from None
        self._listener.setblocking(False)
        self._device = device
        self._client: socket.socket | None = None

    def serve(self) -> None:
        """Pass on what is waiting in either direction, without blocking."""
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
            self._hang_up()

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
            self._device.disconnect()
        self._client = None
