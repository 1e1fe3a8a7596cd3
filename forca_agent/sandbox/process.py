"""The runner's end of a sandboxed process."""

import importlib.util
import math
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError
from pydantic_core import to_json

from forca_agent.sandbox.requests import REQUEST, AnyRequest, Text
from forca_core.errors import Halt, explain
from forca_core.pose import Array
from forca_skills.program.channel import LENGTH, MAX_MESSAGE, pack

START_SECONDS = 60.0
SEND_SECONDS = 10.0
NEEDED = (
    "forca_agent",
    "forca_core",
    "forca_skills",
    "numpy",
    "scipy",
    "matplotlib",
    "landlock",
    "pyseccomp",
)
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
BOOT = "import sys, runpy; sys.path += sys.argv[3:]; runpy.run_module(sys.argv[2], run_name='__main__')"


class Sandbox:
    """It starts at once, beside its caller's own work, and dies with the thread that made it."""

    def __init__(
        self,
        module: str = "inmate",
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._link, far = socket.socketpair()
        self._link.settimeout(SEND_SECONDS)
        self._poll = select.poll()
        self._poll.register(self._link, select.POLLIN)
        self._buffer = bytearray()
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        arguments = [
            str(far.fileno()),
            f"{__package__}.{module}",
            *_search_path(),
        ]
        with far:
            self._process = subprocess.Popen(
                [sys.executable, "-S", "-P", "-B", "-c", BOOT, *arguments],
                env=ENVIRONMENT | dict(environment or {}),
                cwd="/",
                pass_fds=[far.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._complaints,
                process_group=0,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._link.close()
        self._complaints.close()

    def wait_until_confined(self, cpu_seconds: float) -> None:
        """Only then may it be sent its work."""
        try:
            hello = self.receive(START_SECONDS)
        except Halt:
            hello = None
        if hello is None or hello.call != "ready":
            self._complaints.seek(0)
            cause = (
                hello.text if isinstance(hello, Text) else self._complaints.read()[-500:].decode()
            )
            raise Halt(
                "fault",
                f"The sandbox could not be set up, so no program is run ({cause.strip()}). It needs "
                "Linux 5.13 or later with Landlock enabled, and libseccomp2.",
            )
        most, inherited = math.ceil(cpu_seconds), resource.getrlimit(resource.RLIMIT_CPU)[1]
        if inherited != resource.RLIM_INFINITY:
            most = min(most, inherited)
        try:
            resource.prlimit(self._process.pid, resource.RLIMIT_CPU, (most, most))
        except ProcessLookupError:
            raise self._died() from None

    def send(self, message: Mapping[str, Any], arrays: Mapping[str, Array] | None = None) -> None:
        try:
            self._link.sendall(pack(message, arrays, to_json))
        except TimeoutError:
            raise _broke("it does not read its replies") from None
        except OSError:
            raise self._died() from None

    def receive(self, seconds: float) -> AnyRequest | None:
        """The next request, or None if there is none in time."""
        deadline, buffer = time.monotonic() + seconds, self._buffer
        while (request := take_request(buffer)) is None:
            left = deadline - time.monotonic()
            if left < 0 or not self._poll.poll(left * 1000):
                return None
            try:
                data = os.read(self._link.fileno(), 65536)
            except ConnectionError:
                data = b""
            if not data:
                raise self._died()
            buffer += data
        return request

    def death(self) -> Halt | None:
        return None if self._process.poll() is None else self._died()

    def starved(self) -> float:
        """Seconds that the process has waited for a processor, which are not its fault."""
        try:
            return int(Path(f"/proc/{self._process.pid}/schedstat").read_text().split()[1]) * 1e-9
        except OSError:
            return 0.0

    def _died(self) -> Halt:
        try:
            code = self._process.wait(0.02)
        except subprocess.TimeoutExpired:
            return _broke("it closed its connection")
        how = f"by {signal.strsignal(-code)}" if code < 0 else f"with exit status {code}"
        return Halt("failed", f"The program's process ended {how}.", relieve=True)


def take_request(buffer: bytearray) -> AnyRequest | None:
    """Remove the first request from what a program has sent, once all of it is there."""
    if len(buffer) < LENGTH.size:
        return None
    end = LENGTH.size + LENGTH.unpack_from(buffer)[0]
    if end > MAX_MESSAGE:
        raise _broke(f"a message is larger than {MAX_MESSAGE} bytes")
    if len(buffer) < end:
        return None
    data = bytes(buffer[LENGTH.size : end])
    del buffer[:end]
    try:
        return REQUEST.validate_json(data)
    except ValidationError as error:
        raise _broke(explain(error)[:300]) from None


def _broke(cause: str) -> Halt:
    return Halt("failed", f"The program broke the runner's protocol: {cause}.", relieve=True)


def _search_path() -> list[str]:
    specs = [importlib.util.find_spec(name) for name in NEEDED]
    files = [Path(spec.origin) for spec in specs if spec and spec.origin]
    folders = [file.parents[1] if file.name == "__init__.py" else file.parent for file in files]
    # Of two copies of a package, the sandbox must find the one that this process would.
    rank = {folder: index for index, folder in reversed(list(enumerate(sys.path)))}
    return sorted({str(folder) for folder in folders}, key=lambda f: rank.get(f, len(sys.path)))
