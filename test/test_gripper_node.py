"""The gripper's node, in its own process, against the twin's firmware on a loopback socket."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from unittest import mock

import pytest
from gripper_rig import Fingers

from forca_cli.graph import interfaces
from forca_cli.graph.network import Domain, join
from forca_cli.graph.plan import plan
from forca_cli.options import prepare
from forca_cli.twin.gripper_port import GripperPort
from forca_core.errors import Halt
from forca_core.wsg import Command, Flag
from forca_skills import topics, wire

pytestmark = pytest.mark.xdist_group("graph")
PATIENCE = 60


class Cell(Fingers):
    """Holding `lock` stops the firmware's clock."""

    def __init__(self, node, port_number):
        super().__init__()
        self.port = GripperPort(("127.0.0.1", port_number), self.device)
        self.port.unplug()
        self.node, self.lock = node, threading.Lock()
        self.halts, self.grasps = [], []
        node.listen(topics.HALTS, lambda data: self.halts.append(wire.read_event(data)))
        node.listen(topics.FINGERS, lambda data: self.grasps.append(wire.read_fingers(data)))
        self.action = node.action(topics.GRIP)
        self.services = {
            name: node.service(name) for name in (topics.HOME_GRIPPER, topics.ACKNOWLEDGE_GRIPPER)
        }

    def spin(self):
        while not self.node.stopping.wait(0.004):
            with self.lock:
                self.step(5)
                self.port.serve()
        self.port.close()

    def grip(self, width, speed=0.2):
        return self.action.start({"width": width, "force": 20, "speed": speed})

    def call(self, endpoint):
        return self.services[endpoint].start().result(PATIENCE)

    def await_fault(self, words):
        self.halts.clear()
        until(lambda: any(halt.kind == "fault" and words in halt.text for halt in self.halts))

    def await_grasp(self, *, holding):
        self.grasps.clear()
        until(lambda: self.grasps and self.grasps[-1].holding == holding)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def cell(tmp_path):
    interfaces.activate(threading.Event())
    from forca_skills.ros.node import GraphNode  # noqa: PLC0415

    (tmp_path / "cell.yaml").write_text("kind: twin\ntimeouts: {sensor: 1.0}")
    setup = prepare("drawer", str(tmp_path / "cell.yaml"), out=tmp_path)
    with mock.patch.dict(os.environ), contextlib.ExitStack() as stack:
        domain = Domain(private=True)
        stack.callback(domain.release)
        (planned,) = (process for process in plan(setup, domain) if process.name == "gripper")
        join(os.environ, setup.cell, domain)
        process = stack.enter_context(subprocess.Popen(planned.argv, env=planned.environment))
        stack.callback(process.kill)
        node = GraphNode("test")
        stack.callback(node.close)
        cell = Cell(node, domain.gripper_port)
        cell.process = process
        (firmware := threading.Thread(target=cell.spin)).start()
        stack.callback(firmware.join)
        stack.callback(node.stopping.set)
        until(lambda: all(peer.ready() for peer in (cell.action, *cell.services.values())))
        yield cell


def test_one_node_lives_through_everything_that_a_gripper_does(cell):
    device, port = cell.device, cell.port
    with pytest.raises(Halt, match=f"127.0.0.1:{port.address[1]}"):
        cell.grip(0).result(PATIENCE)

    with cell.lock:  # It is switched on late, and on a bad line.
        device.power_cycle()
        device.line.splitting = True
        device.line.corrupt_requests(Command.WIDTH)
        device.line.corrupt_requests(Command.MOVE)
        port.plug_in()
    cell.await_grasp(holding=False)
    until(lambda: cell.grasps[-1].width > 0)
    with pytest.raises(Halt, match="not been homed"):
        cell.grip(0).result(PATIENCE)
    cell.call(topics.HOME_GRIPPER)
    cell.put_part(0.03)
    assert cell.width == pytest.approx(0.11, abs=0.001)
    assert cell.grip(0).result(PATIENCE)["holding"]
    with pytest.raises(Halt, match="hold something"):
        cell.call(topics.HOME_GRIPPER)

    with cell.lock:  # The connection drops while it idles, which latches a fast stop.
        port.unplug()
    cell.await_fault("no connection")
    cell.await_grasp(holding=False)
    with cell.lock:
        port.plug_in()
    cell.await_fault("fast stop")
    with pytest.raises(Halt, match="fast stop"):
        cell.grip(0.08).result(PATIENCE)
    cell.call(topics.ACKNOWLEDGE_GRIPPER)
    cell.await_grasp(holding=False)
    assert cell.width == pytest.approx(0.03, abs=0.001)
    assert cell.grip(0).result(PATIENCE)["holding"]

    device.line.silent = True
    cell.await_fault("stopped answering")
    device.line.silent = False
    cell.await_grasp(holding=True)

    opening = cell.grip(0.11, speed=0.005)
    until(lambda: cell.width > 0.031)
    with cell.lock:
        device.raise_fault(Flag.TEMPERATURE_FAULT)
    with pytest.raises(Halt, match="temperature fault"):
        opening.result(PATIENCE)
    device.remove_causes()
    cell.call(topics.ACKNOWLEDGE_GRIPPER)

    assert cell.grip(0).result(PATIENCE)["holding"]
    cell.process.send_signal(signal.SIGINT)
    assert cell.process.wait(PATIENCE) == 0
    assert cell.force == pytest.approx(20, abs=0.5)  # It took its leave, so there is no fast stop.
